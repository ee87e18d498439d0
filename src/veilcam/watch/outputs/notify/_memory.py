"""What a contact has been told. It outlasts a restart, so that nothing is said twice or never."""

import time
from datetime import UTC, datetime

from pydantic import BaseModel

from veilcam.formats import Event


class Alarm(BaseModel):
    """The latest alarm of one camera and label."""

    id: str
    counted_from_s: float  # for the reminders
    started_s: float
    said_s: float = 0
    reminders: int = 0
    in_a_row: int = 1
    escalates: bool = False  # a second contact holds it back for now
    known: bool = False  # to the contact: this start, or one that it superseded
    delivered: bool = False  # this very start, or left to a reminder on purpose
    held_back: bool = False
    closed: bool = False
    calmed: bool = False  # a fall, after which the contact knows that someone is up again


class Problems(BaseModel):
    """The health problems of one camera."""

    last: Event | None = None  # told, and not yet told to be over
    ended: bool = False  # it was over already when it was told
    told_s: dict[str, float] = {}  # since the last all-clear, by sort of problem
    told_ids: list[str] = []
    notices_s: list[float] = []  # of the last day


class Memory(BaseModel):
    format: int = 1
    steady_s: float = 0
    wall_s: float = 0
    alarms: dict[str, dict[str, Alarm]] = {}  # by camera and label
    problems: dict[str, Problems] = {}


class Clock:
    def monotonic_s(self) -> float:
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.now(UTC)


class SteadyClock:
    """Monotonic, and carried across a restart, for whose length alone it trusts the date."""

    def __init__(self, clock: Clock, memory: Memory) -> None:
        down_s = max(0.0, clock.now().timestamp() - memory.wall_s) if memory.wall_s else 0
        self.started_s = memory.steady_s + down_s
        self._clock, self._offset_s = clock, self.started_s - clock.monotonic_s()
        self.now = clock.now

    @property
    def now_s(self) -> float:
        return self._clock.monotonic_s() + self._offset_s
