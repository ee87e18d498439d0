"""The settings of one camera."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import pairwise, product
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from veilcam.core.addresses import is_live, keep_secret
from veilcam.formats._live import Rule
from veilcam.formats._options import Several, option
from veilcam.formats.watch._fields import (
    File,
    Name,
    Place,
    Seconds,
    Section,
    beside_the_file,
)

STDIN = "-"

_MOST_COVERED = 0.9  # of the picture, by all zones together


class Zone(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def _zone(given: Any) -> Zone:
    with suppress(TypeError, ValueError):
        zone = Zone(*map(float, given.split(",") if isinstance(given, str) else given))
        if 0 <= zone.left < zone.right <= 1 and 0 <= zone.top < zone.bottom <= 1:
            return zone
    raise ValueError("give left, top, right and bottom as fractions of the frame, from 0 to 1")


def _covered(zones: Sequence[Zone]) -> float:
    """Return the area of the zones' union."""
    columns = pairwise(sorted({x for zone in zones for x in (zone.left, zone.right)}))
    rows = pairwise(sorted({y for zone in zones for y in (zone.top, zone.bottom)}))
    return sum(
        (right - left) * (bottom - top)
        for (left, right), (top, bottom) in product(columns, rows)
        if any(zone.contains((left + right) / 2, (top + bottom) / 2) for zone in zones)
    )


def _start_and_end(hours: str) -> tuple[time, time]:
    if found := re.fullmatch(r"\s*(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d)\s*", hours):
        with suppress(ValueError):
            start, end = (
                time(0) if clock == (24, 0) else time(*clock)
                for clock in ((int(found[at]), int(found[at + 1])) for at in (1, 3))
            )
            if start != end:
                return start, end
    raise ValueError("give two different times of day, such as 22:00-07:00")


def _hours(given: str) -> str:
    return "{:%H:%M}-{:%H:%M}".format(*_start_and_end(given))


class RuleChanges(Rule):
    """Changes to one event's rule. A key that is left out keeps the model's value."""

    model_config = ConfigDict(extra="forbid")


class CameraSettings(Section):
    """One camera. Every key but `name` and `source` may also stand at the top, for all cameras.

    A picture may have up to 4096 x 4096 pixels, and a snapshot is asked for up to 15 times a
    second. RTSP goes over TCP, or over UDP if an unencrypted camera refuses that. An HTTP camera
    gets its password only when it asks, and no other host ever does. A redirect may not drop TLS.
    If analysis falls more than 4 s behind, the oldest frames are dropped.

    `simulate` delays a live source by about 2 s, and its sensor's noise hides a frozen one.
    After `--set-up`, the limit on sharpness is at most 1.6 times what that recorded, plus 0.06.
    """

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
        "Resting places, such as a bed, where lying is normal: left, top, right and bottom "
        "in 0..1, such as 0,0.5,0.4,1.",
        metavar="L,T,R,B",
    )
    mask: tuple[Annotated[Zone, BeforeValidator(_zone)], ...] = option(
        (), "Zones, such as a television, whose motion is taken out.", metavar="L,T,R,B"
    )
    dark_hours: Several[Annotated[str, AfterValidator(_hours)]] = option(
        (), "Local hours in which darkness is expected, such as 22:00-07:00.", metavar="FROM-TO"
    )
    ca_file: File | None = option(
        None, "The certificate to trust for an rtsps:// or https:// camera.", metavar="FILE"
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

    @model_validator(mode="after")
    def _leaves_something_to_watch(self) -> Self:
        if (covered := round(_covered([*self.ignore, *self.mask]), 6)) >= _MOST_COVERED:
            raise ValueError(
                f"the ignore and mask zones cover {covered:.0%} of the picture, so hardly any fall "
                "could raise an alarm; draw them around the bed or the screen alone"
            )
        return self

    def expects_darkness(self, at: datetime) -> bool:
        """Return whether `at`, on this machine's local clock, lies within `dark_hours`."""
        now = at.astimezone().time()
        return any(
            start <= now < end if start < end else not end <= now < start
            for start, end in map(_start_and_end, self.dark_hours)
        )

    @property
    def live(self) -> bool:
        return self.source == STDIN or is_live(self.source)
