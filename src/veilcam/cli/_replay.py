"""Commands that take a data set through a real screen and camera."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import veilcam
from veilcam.cli._arguments import Data

replay = Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Record a data set through a real camera."
)


@replay.command()
def join(
    data: Data,
    video: Annotated[Path, Argument(help="Such as show.mp4; its manifest is then show.json.")],
) -> None:
    """Join the clips into one video to play, with flashing marks between them."""
    veilcam.join_clips(data, video)
    print(video)


@replay.command()
def cut(
    recording: Annotated[Path, Argument(help="What the camera recorded of the joined video.")],
    manifest: Annotated[Path, Option(metavar="FILE", help="The .json beside the joined video.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or an earlier run's.")],
) -> None:
    """Cut a recording into labelled clips, for study --optic captured."""
    veilcam.cut_recording(recording, manifest, out=out)
    print(out)
