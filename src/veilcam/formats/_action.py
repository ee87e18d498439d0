"""The parts of a model's settings that say how an action model sees, is built and was trained."""

from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt

# What can be left out. Without `ifns` there are no residuals, so no `cfsa` and no `crop`.
Ablation = Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]
RESIDUALS: tuple[Ablation, ...] = ("previous", "next", "mean")  # in the order of the channels
MAX_ASPECT_RATIO = 4.0


class LayerShape(BaseModel):
    width: PositiveInt
    heads: PositiveInt
    hidden: PositiveInt
    activation: str
    eps: float


class Towers(BaseModel):
    """The shape of `mspnet`, so that it is rebuilt without its backbone."""

    family: Literal["clip", "siglip", "xclip"]
    patch: PositiveInt
    depth: PositiveInt  # layers
    frozen: NonNegativeInt  # the first of those, and all before them
    layer: LayerShape
    fusion: LayerShape
    prompts: LayerShape
    prompt_layers: NonNegativeInt

    @property
    def siglip(self) -> bool:
        return self.family == "siglip"


class Encoder(BaseModel):
    """The backbone of an action model that has one."""

    backbone: str  # its name in its library or on the hub, or a folder
    revision: str = ""  # the hub's commit, or a digest
    pretrained: bool | None  # None for a user's own module, which sees to that itself
    resolution: PositiveInt
    # The width over the height at which footage is decoded and simulated. None stands for 4:3.
    aspect_ratio: float | None = Field(default=None, ge=1 / MAX_ASPECT_RATIO, le=MAX_ASPECT_RATIO)
    frames: PositiveInt
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    towers: Towers | None = None  # `mspnet` only
    features: PositiveInt | None = None  # these two: baselines only
    config: dict[str, Any] = Field(default_factory=dict)  # of a model from transformers


class Detector(BaseModel):
    name: str  # on the hub, or a folder
    revision: str


class Recipe(BaseModel):
    """How a network is trained."""

    optimiser: Literal["adamw", "sgd"] = "adamw"  # SGD has a momentum of 0.9
    learning_rate: PositiveFloat
    new_layers: PositiveFloat = 1.0  # times the rate, for layers added to a backbone
    weight_decay: float = 0.05
    # Cosine, after a warm-up; or steps, a tenth after half the run and again after three quarters.
    schedule: Literal["cosine", "steps"] = "cosine"
    batch: PositiveInt = 16
    accumulate: PositiveInt = 1  # parts that a batch is split into, to save memory
    mixed_precision: bool = False
    views: NonNegativeInt = 0  # cached windows of each clip, if layers are frozen; 0 caches none
    stream: bool = False  # whether each window passed the optic afresh, with new noise
