"""What `watch` gives out and keeps: events, scores, and the references from set-up."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, Field

from veilcam.formats._stored import Stored

# An alarm asks for help, an activity only informs, and health says that a camera cannot see.
Kind = Literal["alarm", "activity", "health", "test"]


class Event(Stored):
    type: Literal["start", "end"]
    label: str
    score: float = Field(ge=0, le=1)
    time: float  # seconds into a file; for a live source, since 1970
    camera: str
    kind: Kind
    detail: str = ""  # for people to read
    id: str = Field(default_factory=lambda: uuid4().hex)  # the same in every repeated delivery
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))  # when it was raised
    refers_to: str | None = None  # for an end, its start's id; for an undo, the end's
    occupied: bool = False  # a health event that started while someone was present
    monitor: str = ""  # the id of the `watch` that raised it, as in its MQTT topics
    false_alarm: bool = False  # an alarm's end, if whoever cleared it said so


class Scores(Stored):
    """Given out only on request, since they tell more about a person than events do."""

    type: Literal["scores"] = "scores"
    camera: str
    time: float
    scores: dict[str, float]


class Identity(Stored):
    """What tells a monitor from every other, unless its user has named it."""

    id: str = Field(pattern=r"^[a-z0-9-]+$")
    hardware: str = ""  # a digest of the machine's serial number, where it has one
    settings_file: str = ""
    contents: str = ""  # a digest of its cameras and receivers


class ClearedAlarm(BaseModel):
    """What a person said of an alarm, with what it takes to adapt a threshold to that."""

    id: str  # of its `start`
    label: str
    camera: str
    at: AwareDatetime  # when it was raised
    model: str  # the checksum of the network that raised it; empty if its export has none
    peak: float = Field(gt=0, le=1)  # the lowest threshold at which it would not have started
    false_alarm: bool = False  # or else it was plainly cleared, which does not prove it true


class ClearedAlarms(Stored):
    alarms: list[ClearedAlarm] = Field(default_factory=list)  # the oldest first


class References(Stored):
    sharpness: dict[str, float] = Field(default_factory=dict)  # by camera
