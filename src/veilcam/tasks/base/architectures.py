"""A model that can be named, and what it needs of its input."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from veilcam.formats import Encoder, ModelSettings

_PIXELS_PER_BATCH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How footage is prepared for a network. `Architecture` describes the attributes."""

    input_size: tuple[int, int] = (48, 64)
    working_size: tuple[int, int] = (96, 128)
    frames: int = 1
    max_fps: float = 30.0
    colour: bool = False
    align: bool = False
    steady: bool = False
    detector: tuple[str, str] | None = None

    @property
    def rows_per_batch(self) -> int:
        return max(1, _PIXELS_PER_BATCH // (self.frames * math.prod(self.input_size)))


@dataclass(frozen=True)
class Architecture(Sampling):
    """A network that can be named as a task's `model`, and what it needs of its input.

    Args:
        build: Takes the model's settings and this architecture, and returns a new network.
        inverts_optic: Whether the network can start with a fixed layer that undoes a known optic.
        backbone: The name of its default pretrained weights, if it has any.
        plan: For an action model with a backbone. Takes the backbone's name and a
            `BackboneConfig`, and returns the description that is stored with the model.
        crops: Whether an action model's light recipe crops to the motion.
        freezes: Whether it takes the option `frozen`.
        description: A sentence for `veilcam list models`.
        defaults: The task's options whose default is another for this model, for that list.
        input_size: The height and width of the frames that the network takes.
        working_size: The height and width at which the optic is simulated and audited.
        frames: How many frames are sampled from a clip, or from each window of it.
        max_fps: Frames beyond this rate are dropped.
        colour: Whether a stream stays in colour. Otherwise it is turned grey.
        align: Whether camera shake is undone.
        steady: Whether changes of the light are undone.
        detector: The name and revision of a person detector to crop to.
    """

    build: Callable[[ModelSettings, "Architecture"], nn.Module]
    inverts_optic: bool = False
    backbone: str | None = None
    plan: Callable[[str, Any], Encoder] | None = None
    crops: bool = False
    freezes: bool = False
    description: str = field(default="", repr=False, compare=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
