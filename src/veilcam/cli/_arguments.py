"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veilcam.core.errors import InputError

SPEC_HELP = (
    "clean, captured, film:layers=10,age_days=0, blur:sigma=10, lowres:factor=8, coded-aperture, "
    "diffuser, dypp, psf:file=PATH, profile:file=PATH or "
    "single-pixel:patterns=2000,basis=speckle,size=320. Chain them with +. Before one may stand "
    "low-light, backlight, moving-background, shake or objects. See `veilcam list optics`."
)

Data = Annotated[
    Path,
    Argument(help="A folder with labels.csv, a table, a folder per class, or a public layout."),
]
ModelFolder = Annotated[Path, Argument(help="A folder made by train or study.")]
LiveFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="From train, study, export or tune. [default: the starter]"),
]
SimulatedOptic = Annotated[
    str | None,
    Option(metavar="SPEC", help="The footage is clear: pass it through this optic first."),
]
Spec = Annotated[str, Option(metavar="SPEC", help=SPEC_HELP)]
Seed = Annotated[int | None, Option(help="Fixes everything random. [default: 0]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Simulate = Annotated[
    bool, Option("--simulate", help="The input is clear: pass it through the model's optic first.")
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user typed; the library holds the defaults."""
    return {name: value for name, value in options.items() if value is not None}


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or []:
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value) or name in found:
            raise InputError(f"{option} {text}: give EVENT=VALUE, once for each event.")
        found[name] = value
    return found
