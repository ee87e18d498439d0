"""The settings file of a model folder, and the file beside a tapped surface."""

from typing import Literal

from pydantic import Field

from veilcam.formats._results import Leakage, Utility
from veilcam.formats._stored import Stored


class ModelSettings(Stored):
    model: str
    task: str
    labels: list[str] = Field(min_length=2)
    optic: str  # as typed
    resolved_optic: str  # with every default and the hardware's seed written out
    seed: int
    window_s: float = Field(gt=0)
    step_s: float = Field(gt=0)  # from a frame to the neighbours that IFNS subtracts
    mirror: bool  # whether left and right mean the same
    steps: int
    version: str  # of veilcam
    utility: Utility | None = None
    leakage: Leakage = Field(default_factory=dict)
    identity: Literal["measured", "not measured"] = "not measured"


class Tapped(Stored):
    surface: str
    optic: str
    labels: list[str]  # the columns of `scores`, and what the numbers of `label` stand for
