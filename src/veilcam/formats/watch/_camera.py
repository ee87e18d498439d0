"""The settings of one camera."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BeforeValidator,
    ConfigDict,
    StrictBool,
    ValidationInfo,
    field_validator,
)

from veilcam.core.addresses import is_live, keep_secret
from veilcam.formats._live import Rule
from veilcam.formats._options import option
from veilcam.formats.watch._fields import (
    Name,
    Place,
    Seconds,
    Section,
    beside_the_file,
)

STDIN = "-"


class Zone(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _zone(given: Any) -> Zone:
    with suppress(TypeError, ValueError):
        zone = Zone(*map(float, given.split(",") if isinstance(given, str) else given))
        if 0 <= zone.left < zone.right <= 1 and 0 <= zone.top < zone.bottom <= 1:
            return zone
    raise ValueError("give left, top, right and bottom as fractions of the frame, from 0 to 1")


class RuleChanges(Rule):
    """Only the keys that are set count."""

    model_config = ConfigDict(extra="forbid")


class CameraSettings(Section):
    name: Name = option("camera", "Names the camera in its events.")
    source: str = option(..., "A webcam, an address, a video or -.", min_length=1, repr=False)
    model: Place | None = option(
        None, "A folder from train, study, export or tune. By default, the starter.", metavar="DIR"
    )
    simulate: str | None = option(
        None, "The footage is clear: pass it through this optic first.", metavar="SPEC"
    )
    ignore: tuple[Annotated[Zone, BeforeValidator(_zone)], ...] = option(
        (),
        "Zones without alarms: left, top, right and bottom in 0..1, such as 0,0.5,0.4,1.",
        metavar="L,T,R,B",
    )
    no_movement_minutes: float | None = option(
        None, "Raise an alarm when someone has not moved for so long.", metavar="MINUTES", gt=0
    )
    events: dict[str, RuleChanges] = option(
        {}, f"Changes to the model's rules, by event. The keys are {', '.join(Rule.model_fields)}."
    )
    policy: StrictBool = option(False, "Give out activities only through the output policy.")
    timeout_s: Seconds = option(10, "The seconds of silence after which the stream is lost.")
    frozen_s: Seconds = option(10, "The seconds of identical frames after which it is frozen.")
    sharpest: float | None = option(
        None, "The sharpness above which the film counts as removed. By default, the model's.", gt=0
    )
    fps: float = option(30, "The rate of single-pixel readings that come without times.", gt=0)

    @field_validator("source", mode="before")
    @classmethod
    def _located(cls, source: object, info: ValidationInfo) -> object:
        source = str(source) if type(source) is int else source
        if not isinstance(source, str) or source in ("", STDIN):
            return source
        if is_live(source):
            return keep_secret(source) if "://" in source else source
        if re.match(r"\w{2,}:/", source):
            raise ValueError("an address starts with rtsp://, rtsps://, http:// or https://")
        return str(beside_the_file(Path(source), info))

    @property
    def live(self) -> bool:
        return self.source == STDIN or is_live(self.source)
