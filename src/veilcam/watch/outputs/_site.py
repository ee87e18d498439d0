"""What the outputs know of the installation that they speak for."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from veilcam.formats import Kind
from veilcam.watch.outputs._outbox import Outbox


class Site(NamedTuple):
    name: str
    labels: Mapping[str, Mapping[str, Kind]]  # what each camera can raise
    outbox: Outbox
    clear: Callable[[str, str | None], None]  # a camera's alarm, or all its alarms
    notices: tuple[str, ...] = ()
