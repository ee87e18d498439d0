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
    frames: int = Field(ge=1)  # how many are sampled from a clip; 1 for stills
    # What is restored before the backbone sees it; None where no optic is simulated.
    restores: Literal["readings", "pictures"] | None
    spatiotemporal: bool = False  # whether a clip's frames are restored together
    questions: list[str] = Field(min_length=1)  # whose answers make up the `text` surface
    answer_tokens: int = Field(ge=1)  # the most tokens in an answer


class ModelSettings(Stored):
    """All that a model is, apart from its weights. Its task checks that nothing is missing."""

    model: str  # the network's name, such as "mspnet-small"
    task: str
    labels: list[str] = Field(default_factory=list)  # for action, and an anomaly
    optic: str  # as typed
    resolved_optic: str  # every default written out; files are relative to the model's folder
    seed: int
    window_s: float | None = Field(None, gt=0)  # action only: how much footage it sees at once
    # Action only: from a frame to the neighbours that IFNS subtracts.
    step_s: float | None = Field(None, gt=0)
    sharpness: float | None = Field(default=None, ge=0)  # of `captured` footage; action only
    mirror: bool = False  # whether left and right mean the same
    # Action only: the parts that are left out.
    without: list[Ablation] = Field(default_factory=list)
    align: bool = False  # action only: whether camera shake is undone
    detector: Detector | None = None  # action only: finds the people to crop to
    encoder: Encoder | None = None  # action only; None for a model without a backbone
    recipe: Recipe | None = None  # how it was trained; None where the task stores none
    # Action only: other optics that it was trained through.
    augment: list[str] = Field(default_factory=list)
    picture_size: tuple[int, int] | None = None  # gaze only: of the images at the optic
    unmix: bool = False  # gaze only: whether a fixed first layer undoes the optic
    describing: Describing | None = None  # for the task `describe` only
    task_settings: dict[str, Any] = Field(default_factory=dict)  # any other task's own
    release: Release | None = None  # the release encoder, if `harden` made one
    policy: Policy | None = None  # the output policy, if `harden` made one
    steps: int  # of training
    version: str  # the version of veilcam
    preliminary: bool = False  # from a quick study: trained on one fold's rows, and briefly audited
    utility: Utility | None = None  # None if it was not measured
    # By surface, then by target; empty if it was not measured.
    leakage: Leakage = Field(default_factory=dict)
    # Whether identity leakage was measured.
    identity: Literal["measured", "not measured"] = "not measured"


class SavedModel(ModelSettings):
    """A model as it is stored. A folder from version 0.1 has no checksums."""

    checksums: Checksums = Field(default_factory=dict)  # the SHA-256 of the weights, by file name


class Tapped(Stored):
    surface: str  # the stage of the model that the array holds
    optic: str
    labels: list[str]  # the columns of `scores`, and what `label` or `published` stands for
