"""The settings file of a model folder, and the file beside a tapped surface."""

from typing import Literal, Self

from pydantic import Field, model_validator

from veilcam.formats._results import Leakage, Utility
from veilcam.formats._stored import Stored


class ModelSettings(Stored):
    model: str
    task: str
    labels: list[str] = Field(default_factory=list)  # action only
    optic: str  # as typed
    resolved_optic: str  # every default written out; files are relative to the model's folder
    seed: int
    window_s: float | None = Field(None, gt=0)  # these two: action only
    step_s: float | None = Field(None, gt=0)  # from a frame to the neighbours that IFNS subtracts
    mirror: bool  # whether left and right mean the same
    picture_size: tuple[int, int] | None = None  # gaze only: what pictures have at the optic
    unmix: bool = False  # gaze only: whether a fixed first layer undoes the optic
    steps: int
    version: str  # of veilcam
    utility: Utility | None = None
    leakage: Leakage = Field(default_factory=dict)
    identity: Literal["measured", "not measured"] = "not measured"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.task == "action" and not (self.labels and self.window_s and self.step_s):
            raise ValueError("an action model needs labels, window_s and step_s")
        if self.task == "gaze" and not self.picture_size:
            raise ValueError("a gaze model needs picture_size")
        return self


class Tapped(Stored):
    surface: str
    optic: str
    labels: list[str]  # the columns of `scores`, and what the numbers of `label` stand for
