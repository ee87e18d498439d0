"""The settings file of a model folder, and the file beside a tapped surface."""

from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from veilcam.formats._action import Ablation, Detector, Encoder, Recipe
from veilcam.formats._findings import Leakage
from veilcam.formats._hardening import Release
from veilcam.formats._manifest import Checksums
from veilcam.formats._results import Policy, Utility
from veilcam.formats._stored import Stored


class Describing(BaseModel):
    """What only a model of the `describe` task needs."""

    backbone: str  # a name on the hub, or a folder
    revision: str  # the hub's commit, or a folder's digest: a LoRA fits only its own backbone
    size: int = Field(ge=64, multiple_of=64)  # the side of the images that the backbone sees
    picture_size: tuple[PositiveInt, PositiveInt]  # of the images at the optic
    frames: int = Field(ge=1)
    restores: Literal["readings", "pictures"] | None  # None where no optic is simulated
    spatiotemporal: bool = False  # whether a clip's frames are restored together
    questions: list[str] = Field(min_length=1)  # whose answers make up the `text` surface
    answer_tokens: int = Field(ge=1)  # at most


class ModelSettings(Stored):
    """All that a model is, apart from its weights. Its task checks that nothing is missing."""

    model: str
    task: str
    labels: list[str] = Field(default_factory=list)  # for action, and an anomaly
    optic: str  # as typed
    resolved_optic: str  # every default written out; files are relative to the model's folder
    seed: int
    window_s: float | None = Field(None, gt=0)  # these two: action only
    step_s: float | None = Field(None, gt=0)  # from a frame to the neighbours that IFNS subtracts
    sharpness: float | None = Field(default=None, ge=0)  # of `captured` footage; action only
    mirror: bool = False  # whether left and right mean the same
    without: list[Ablation] = Field(default_factory=list)  # from here to `augment`: action only
    align: bool = False
    detector: Detector | None = None
    encoder: Encoder | None = None
    recipe: Recipe | None = None
    augment: list[str] = Field(default_factory=list)  # other optics that it was trained through
    picture_size: tuple[int, int] | None = None  # gaze only: of the images at the optic
    unmix: bool = False  # gaze only: whether a fixed first layer undoes the optic
    describing: Describing | None = None
    task_settings: dict[str, Any] = Field(default_factory=dict)  # any other task's own
    release: Release | None = None  # these two: from `harden`
    policy: Policy | None = None
    steps: int
    version: str  # of veilcam
    preliminary: bool = False  # from a quick study: trained on one fold's rows, and briefly audited
    utility: Utility | None = None
    leakage: Leakage = Field(default_factory=dict)
    identity: Literal["measured", "not measured"] = "not measured"


class SavedModel(ModelSettings):
    """model.json. A folder from version 0.1 has no checksums."""

    checksums: Checksums = Field(default_factory=dict)


class Tapped(Stored):
    surface: str
    optic: str
    labels: list[str]  # the columns of `scores`, and what `label` or `published` stands for
