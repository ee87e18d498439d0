"""A model that can be named, and what it needs of its input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn

from veilcam.formats import Encoder, ModelSettings


@dataclass(frozen=True, kw_only=True)
class Sampling:
    input_size: tuple[int, int]  # height and width of what the network's first stage takes
    working_size: tuple[int, int]  # of audited sensor frames; footage is decoded to the longer side
    frames: int = 1  # sampled from each window
    max_fps: float = 30.0
    colour: bool = False  # these four: what is done to a stream on its way to that first stage
    align: bool = False
    steady: bool = False
    detector: tuple[str, str] | None = None  # its name and revision


@dataclass(frozen=True)
class Architecture(Sampling):
    build: Callable[[ModelSettings, "Architecture"], nn.Module]
    unmixes: bool = False  # whether it can start with a layer that undoes a known optic
    backbone: str | None = None  # its default pretrained weights
    plan: Callable[[str, Any], Encoder] | None = None  # action: what a backbone makes of a wish
    crops: bool = False  # action: whether its light recipe follows the motion
