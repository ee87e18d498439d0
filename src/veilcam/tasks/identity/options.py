"""The options of the identity task."""

from typing import Annotated

from pydantic import Field

from veilcam.formats import Several, option
from veilcam.tasks import SizeOptions
from veilcam.tasks.action.options import VideoAttackerOptions


class IdentityOptions(VideoAttackerOptions, SizeOptions):
    galleries: Several[Annotated[int, Field(ge=2)]] = option(
        (),
        "Also enrol one picture of each person, in galleries of so many people.",
        flag="--gallery",
        metavar="PEOPLE",
    )
