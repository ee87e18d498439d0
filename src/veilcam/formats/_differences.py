"""How settings are compared, and the figures that an answer quotes."""

from typing import Literal

from pydantic import BaseModel

from veilcam.formats._estimate import Estimate

IdentityFigure = Literal["person_only", "value"]


class Difference(BaseModel):
    """One setting minus another. The intervals against one setting hold together at 95%."""

    setting: str
    against: str  # the setting that is subtracted
    utility: Estimate | None  # in the task's metric
    identity: Estimate | None  # at the sensor; in -1..1
    identity_figure: IdentityFigure  # the field of the findings that `identity` compares
    paired: bool  # False where the two were not tested on the same rows
    people_to_settle: int | None = None  # in all, if the interval of `identity` includes 0


class Quoted(BaseModel):
    """The answer's figures, with each person scored under the setting chosen without them."""

    utility: Estimate | None  # in the task's metric
    identity: Estimate | None  # at the sensor
    person_only: Estimate | None  # at the sensor, from the person alone
    chosen: dict[str, int]  # how often each setting was chosen; empty if there was no choice
