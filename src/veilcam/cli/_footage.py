"""Commands that make, rebuild, summarise or keep footage."""

import re
from inspect import signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import Data, Json, Seed, Spec, given

_METHODS = (
    "Blind: blind-wiener, restormer:weights=FILE. With the optic known: deglare, average, "
    "wiener:k=K, richardson-lucy:iterations=N, tv:weight=W,iterations=N. For single-pixel: "
    "tikhonov:weight=W or tv. Every key is optional. See `veilcam list methods`."
)
_INPUT = "A video, image, frame folder or .npy; readings as .npy, .csv, .mat or FILE.mat:VARIABLE."
_CODING = "srgb or linear. [default: linear for a capture of more than 8 bits, otherwise srgb]"


def simulate(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A video, image, frame folder or .npy.")
    ],
    output: Annotated[Path, Argument(help="A video, image or .npy; no suffix makes a folder.")],
    optic: Spec,
    seed: Seed = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Resize the recording, which is far quicker.")
    ] = None,
) -> None:
    """Pass footage through an optic."""
    sides = None if size is None else re.fullmatch(r"(\d+)x(\d+)", size.strip().lower())
    if size is not None and not sides:
        raise veilcam.InputError(f"--size is {size!r}. Give a width and a height, as 224x224.")
    pair = sides and tuple(map(int, sides.groups()))
    veilcam.simulate(source, output, optic, **given(seed=seed, size=pair))
    print(output)


def synth(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new folder, or an earlier run's.")],
    task: Annotated[str, Option(help="action, gaze or describe.")] = "action",
    people: Annotated[int | None, Option(help="Figures in the cast. [default: 12]")] = None,
    takes: Annotated[int | None, Option(help="Clips per person and action. [default: 1]")] = None,
    actions: Annotated[str | None, Option(help="Such as walk,fall. [default: all]")] = None,
    motions: Annotated[
        Path | None, Option(metavar="DIR", help="BVH files for the cast to perform.")
    ] = None,
    seconds: Annotated[float | None, Option(help="Length of a clip. [default: 3]")] = None,
    fps: Annotated[int | None, Option(help="Frames a second. [default: 15]")] = None,
    width: Annotated[int | None, Option(help="Pixels. [default: 160]")] = None,
    height: Annotated[int | None, Option(help="Pixels. [default: 120]")] = None,
    rooms: Annotated[int | None, Option(help="Rooms to share. [default: one per clip]")] = None,
    images: Annotated[int | None, Option(help="Stills, for describe. [default: 2000]")] = None,
    seed: Seed = None,
) -> None:
    """Render labelled clips of mannequins, sequences of their eyes, or stills to describe.

    With --motions, --actions picks among their labels, and by default a clip is a whole take.
    For gaze the defaults are 6 takes of 5 seconds, at 10 frames a second and 60 x 36 pixels.
    For describe they are 40 people and 320 x 320 pixels.
    """
    from veilcam.synth import SCENE_KINDS

    if task not in SCENE_KINDS:
        raise veilcam.InputError(f"task {task!r} is unknown. Use {', '.join(SCENE_KINDS)}.")
    names = None if actions is None else [name.strip() for name in actions.split(",")]
    options = given(people=people, takes=takes, actions=names, seconds=seconds, fps=fps)
    options |= given(width=width, height=height, rooms=rooms, images=images, seed=seed)
    options |= given(motions=motions)
    keywords = {name: signature(kind.render).parameters for name, kind in SCENE_KINDS.items()}
    if unused := [name for name in options if name not in keywords[task]]:
        tasks = " or ".join(other for other in keywords if unused[0] in keywords[other])
        raise veilcam.InputError(
            f"--{unused[0]} is for --task {tasks}. Leave out --{', --'.join(unused)}."
        )
    print(SCENE_KINDS[task].render(directory, **options))


def cache(clear: Annotated[bool, Option("--clear", help="Remove every frame.")] = False) -> None:
    """Show or remove the cache of decoded frames.

    Frames are kept only while a run lasts, unless VEILCAM_CACHE names a folder for them.
    """
    from veilcam.core.cache_folder import cache_folder
    from veilcam.data import cache_size

    if clear:
        veilcam.clear_cache()
    print(f"{cache_folder()}\t{cache_size() / 1e6:.0f} MB")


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


def data(
    data: Data,
    split: Annotated[
        str | None, Option(metavar="NAME", help="One of a public data set's splits, or none.")
    ] = None,
    table: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Gets the rows, as a label table.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets the summary and a plot.")] = None,
    as_json: Json = False,
) -> None:
    """Check and summarise a data set, or write one of its official splits as a table."""
    from veilcam.report import print_overview

    found = veilcam.summarise_data(data, split=split, table=table, out=out)
    if as_json:
        print(found.model_dump_json())
    else:
        print_overview(found)
