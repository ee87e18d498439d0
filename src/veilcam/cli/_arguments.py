"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

SPEC_HELP = "clean, captured, or film:layers=10,age_days=0."

Data = Annotated[Path, Argument(help="A folder with labels.csv, a table, or a folder per class.")]
ModelFolder = Annotated[Path, Argument(help="A folder made by train or study.")]
Spec = Annotated[str, Option(metavar="SPEC", help=SPEC_HELP)]
Seed = Annotated[int | None, Option(help="Fixes everything random. [default: 0]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Simulate = Annotated[
    bool, Option("--simulate", help="The input is clear: pass it through the model's optic first.")
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user typed; the library holds the defaults."""
    return {name: value for name, value in options.items() if value is not None}
