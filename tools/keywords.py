"""Write the TypedDicts that give type checkers the keywords of the Python API.

Run `make keywords` after changing an option. An option works without that, but a test fails.
"""

import subprocess
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from veilcam.formats import AuditOptions, HardenOptions
from veilcam.formats.watch import WATCH_FIELDS, Zone
from veilcam.tasks import option_fields

TARGET = Path(__file__).parents[1] / "src" / "veilcam" / "formats" / "_keywords.py"
HEADER = '''"""The options as keywords, for type checkers. `make keywords` writes this file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict


class Classifier(Protocol):
    def fit(self, *arguments: Any) -> Any: ...
'''
# These also take objects, which a flag or a study file cannot give.
PYTHON_ONLY = {
    "attackers": "str | Classifier | Sequence[str | Classifier] | Mapping[str, Classifier]"
}
ZONE = "str | Sequence[float]"


def spelled(annotation):
    """Return the source of the type that a caller may pass for a field."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return spelled(arguments[0])
    if origin is Literal:
        return "bool" if arguments == (False,) else f"Literal{list(arguments)}"
    if origin in (Union, UnionType):
        return " | ".join(map(spelled, arguments))
    if origin is dict:
        return f"Mapping[str, {spelled(arguments[1])}]"
    if origin in (tuple, list):
        item = spelled(arguments[0])
        return f"Sequence[{item}]" if item == ZONE else f"{item} | Sequence[{item}]"
    if annotation is Zone:
        return ZONE
    if annotation is Path:
        return "str | Path"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return "str | " * ("url" in annotation.model_fields) + "Mapping[str, Any]"
    return "None" if annotation is NoneType else annotation.__name__


def shared(first, second):
    return {option: field for option, field in first.items() if option in second}


def source():
    audit = AuditOptions.fields_for("audit")
    train, table = option_fields("train"), option_fields("table")
    harden = option_fields("harden") | HardenOptions.model_fields
    # A class inherits from the earlier ones that it contains. The private ones are only bases.
    keywords = {
        "_Leakage": shared(audit, harden),
        "_Training": shared(shared(train, table), harden),
        "Audit": audit,
        "_Model": shared(train, table),
        "Harden": harden,
        "Train": train,
        "Table": table,
        "Study": option_fields("study"),
        "Watch": WATCH_FIELDS,
    }
    text, written = HEADER, {}
    for name, fields in keywords.items():
        subsets = {other: keys for other, keys in written.items() if keys < fields.keys()}
        bases = [
            f"{other}Keywords"
            for other, keys in subsets.items()
            if not any(keys < larger for larger in subsets.values())
        ]
        text += f"class {name}Keywords({', '.join(bases) or 'TypedDict'}, total=False):\n"
        for option, field in fields.items():
            if not any(option in keys for keys in subsets.values()):
                text += f"    {option}: {PYTHON_ONLY.get(option) or spelled(field.annotation)}\n"
        written[name] = fields.keys()
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", TARGET]
    return subprocess.run(formatter, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(source())
