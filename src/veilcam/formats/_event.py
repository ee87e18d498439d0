"""What `watch` gives out and keeps: events, scores, and the references from set-up."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, Field

from veilcam.formats._stored import Stored

Kind = Literal["alarm", "activity", "health", "test"]


class Event(Stored):
    """The start or the end of something that `watch` has noticed. Every output gets this JSON."""

    type: Literal["start", "end"] = Field(description="An open alarm can start again with no end.")
    label: str = Field(description="What happened, such as fall, person-down or stream-lost.")
    score: float = Field(ge=0, le=1, description="The model's score, rounded to two places.")
    time: float = Field(description="The seconds into a file, or for a camera since 1970.")
    camera: str = Field(description='The name of the camera, or "monitor" for its own faults.')
    kind: Kind = Field(
        description="An alarm asks for help, an activity informs, and health means a fault."
    )
    detail: str = Field(default="", description="Further words, for people to read.")
    id: str = Field(
        default_factory=lambda: uuid4().hex, description="The same in every repeated delivery."
    )
    at: AwareDatetime = Field(
        default_factory=lambda: datetime.now(UTC),
        description="When it was raised, which after an outage may be long ago.",
    )
    refers_to: str | None = Field(
        default=None, description="For an end, the id of its start. For an undo, that of the end."
    )
    occupied: bool = Field(
        default=False, description="Whether a health event started while someone was present."
    )
    monitor: str = Field(default="", description="The id of the monitor, as in its MQTT topics.")
    false_alarm: bool = Field(
        default=False, description="For the end of an alarm, whether it was cleared as false."
    )


class Scores(Stored):
    """Given out only on request, since they tell more about a person than events do."""

    type: Literal["scores"] = "scores"
    camera: str
    time: float  # as in an event
    scores: dict[str, float]  # by event, rounded to three places


class Identity(Stored):
    """What tells a monitor from every other, unless its user has named it."""

    id: str = Field(pattern=r"^[a-z0-9-]+$")  # the monitor's id, as in its events
    hardware: str = ""  # a digest of the machine's serial number, where it has one
    settings_file: str = ""  # the absolute path of its settings; empty if it has no file
    contents: str = ""  # a digest of its cameras and receivers


class ClearedAlarm(BaseModel):
    """What a person said of an alarm, with what it takes to adapt a threshold to that.

    It is kept in the state's cleared.json, until Undo or until its event is deleted.
    """

    id: str = Field(description="The id of the alarm's start.")
    label: str
    camera: str
    at: AwareDatetime = Field(description="When it was raised.")
    model: str = Field(description="The checksum of the network that raised it, if it has one.")
    peak: float = Field(
        gt=0, le=1, description="The lowest threshold at which it would not have started."
    )
    false_alarm: bool = Field(
        default=False, description="Whether it was marked false. If not, it may still have been."
    )


class ClearedAlarms(Stored):
    alarms: list[ClearedAlarm] = Field(default_factory=list)  # the oldest first


class References(Stored):
    sharpness: dict[str, float] = Field(default_factory=dict)  # by camera, as measured at set-up
