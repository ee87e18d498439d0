"""The parts of a model's settings that say how an action model sees, is built and was trained."""

from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt

# What can be left out. Without `ifns` there are no residuals, so no `cfsa` and no `crop`.
Ablation = Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]
RESIDUALS: tuple[Ablation, ...] = ("previous", "next", "mean")  # in the order of the channels
MAX_ASPECT_RATIO = 4.0


class LayerShape(BaseModel):
    width: PositiveInt
    heads: PositiveInt  # of attention
    hidden: PositiveInt  # the width of the feed-forward part
    activation: str
    eps: float  # the epsilon of layer normalisation


class Towers(BaseModel):
    """The shape of `mspnet`, so that it is rebuilt without its backbone."""

    family: Literal["clip", "siglip", "xclip"]
    patch: PositiveInt  # the side of a patch, in pixels
    depth: PositiveInt  # the backbone's layers
    frozen: NonNegativeInt  # how many of the first layers stay untrained, with all before them
    layer: LayerShape  # a layer of the backbone
    fusion: LayerShape  # the layer that joins the frames
    prompts: LayerShape  # a layer of the video prompts
    prompt_layers: NonNegativeInt  # how many of those there are

    @property
    def siglip(self) -> bool:
        return self.family == "siglip"


class Encoder(BaseModel):
    """The backbone of an action model that has one."""

    backbone: str  # its name in its library or on the hub, or a folder
    revision: str = ""  # the hub's commit, or a digest
    pretrained: bool | None  # None for a user's own module, which sees to that itself
    resolution: PositiveInt  # the side of the backbone's pictures, in pixels
    # The width over the height at which footage is decoded and simulated. None stands for 4:3.
    aspect_ratio: float | None = Field(default=None, ge=1 / MAX_ASPECT_RATIO, le=MAX_ASPECT_RATIO)
    frames: PositiveInt  # how many the network takes at once
    mean: tuple[float, float, float]  # subtracted from red, green and blue
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # what they are then divided by
    towers: Towers | None = None  # `mspnet` only
    features: PositiveInt | None = None  # baselines only: the width of the backbone's output
    # Baselines only: the configuration of a model from transformers.
    config: dict[str, Any] = Field(default_factory=dict)


class Detector(BaseModel):
    name: str  # on the hub, or a folder
    revision: str  # the hub's commit, or a digest


class Recipe(BaseModel):
    """How a network is trained."""

    optimiser: Literal["adamw", "sgd"] = "adamw"  # SGD has a momentum of 0.9
    learning_rate: PositiveFloat  # at its peak
    new_layers: PositiveFloat = 1.0  # times the rate, for layers added to a backbone
    weight_decay: float = 0.05
    # Cosine, after a warm-up; or steps, a tenth after half the run and again after three quarters.
    schedule: Literal["cosine", "steps"] = "cosine"
    batch: PositiveInt = 16  # the examples in each step
    accumulate: PositiveInt = 1  # parts that a batch is split into, to save memory
    mixed_precision: bool = False  # whether it trains in bfloat16, where the hardware has it
    views: NonNegativeInt = 0  # cached windows of each clip, if layers are frozen; 0 caches none
    stream: bool = False  # whether each window passed the optic afresh, with new noise
