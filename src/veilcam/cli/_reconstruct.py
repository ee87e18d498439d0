"""The command that attacks a recording."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import Seed, Spec, given

_METHODS = (
    "Blind: blind-wiener, restormer:weights=FILE. With the optic known: deglare, average, "
    "wiener:k=K, richardson-lucy:iterations=N, tv:weight=W,iterations=N. For single-pixel: "
    "tikhonov:weight=W or tv. Every key is optional."
)
_INPUT = "A video, image, frame folder or .npy; readings as .npy, .csv, .mat or FILE.mat:VARIABLE."
_CODING = "srgb or linear. [default: linear for a capture of more than 8 bits, otherwise srgb]"


def reconstruct(
    measurement: Annotated[Path, Argument(help=_INPUT)],
    output: Annotated[Path, Argument(help="A video, image or .npy; no suffix makes a folder.")],
    optic: Spec,
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)],
    seed: Seed = None,
    coding: Annotated[str | None, Option(help=_CODING)] = None,
) -> None:
    """Rebuild the scene from a recording, as an attacker would."""
    veilcam.reconstruct(measurement, output, optic, method, **given(seed=seed, coding=coding))
    print(output)
