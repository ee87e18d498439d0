"""What tells one version of an optic's code from another."""

import hashlib
import inspect
import marshal
import sys
from contextlib import suppress
from pathlib import Path

from veilcam.core.keys import file_digest

_NOT_PLUGINS = {"veilcam", "pydantic", *sys.stdlib_module_names} - {"__main__"}


def plugin_digests(kind: type) -> list[str]:
    """Digests of the code behind a plugin's class. A built-in optic has none: see `code_key`."""
    own = [base for base in kind.__mro__ if _package(base) not in _NOT_PLUGINS]
    files = {file for base in own for file in _source_files(_package(base))}
    # A class from a notebook has no file.
    methods = (method for base in own for method in vars(base).values())
    compiled = [
        marshal.dumps(m.__code__, 2) for m in methods if inspect.isfunction(m) and not files
    ]
    return sorted([*map(file_digest, files), *(hashlib.sha256(c).hexdigest() for c in compiled)])


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _source_files(name: str) -> list[Path]:
    """A whole package; or a lone module, with the modules beside it that it imports from."""
    module = sys.modules.get(name)
    if folders := getattr(module, "__path__", None):
        return [file for folder in folders for file in Path(folder).rglob("*.py")]
    if not (file := getattr(module, "__file__", None)) or not Path(file).is_file():
        return []
    files = [Path(file)]
    for value in list(vars(module).values()):
        with suppress(TypeError, OSError):  # built in, or no code at all
            files.append(Path(inspect.getfile(value)))
    return [found for found in files if found.parent == files[0].parent and found.is_file()]
