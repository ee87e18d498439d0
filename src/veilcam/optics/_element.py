"""What every link of an optic has in common, and the two that change nothing."""

import math
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from veilcam.optics._sensor import Sensor

PACKED_PREFIX = "optic-"  # of an element's files, as copied into a model


class Element(BaseModel):
    """One link of an optic. Its fields are the keys of its spec.

    An element that is also a `Sensor` is simulated; any other passes footage through.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: ClassVar[str]
    fixed: ClassVar[bool] = True  # False if it changes between frames: see `transmit_clip`
    imaging: ClassVar[bool] = True  # False if it ends the chain with readings, not a picture
    seed: int = Field(0, ge=0)

    @property
    def files(self) -> list[Path]:
        return [value for _, value in self if isinstance(value, Path)]

    @property
    def needs_source_width(self) -> bool:
        """Whether it counts in pixels of the input file, whose width it has not been told."""
        return False

    def at_source_width(self, width: int) -> Self:
        """For footage that was `width` pixels wide before it was shrunk."""
        return self.model_copy(update={"width": width}) if self.needs_source_width else self

    def as_stored(self) -> Self:
        """With the keys that a model's folder states for it."""
        return self

    def check(self) -> None:
        """Raise InputError now if a file that it needs is unusable."""

    def transmit(self, light: Tensor) -> Tensor:
        """Noise-free linear light at the sensor, from (frames, 3, height, width) in the scene."""
        return light

    def transmit_clip(self, light: Tensor, clip: int, first: int) -> Tensor:
        """As `transmit`, for the frames from number `first` on of the clip that `clip` seeds."""
        return self.transmit(light)

    def rekeyed(self, key: int) -> Self:
        """Another specimen of the same hardware, for each `key` from 1 on."""
        return self.model_copy(update={"seed": self.seed + key})

    @property
    def sufficient_width(self) -> float:
        """A frame of so many pixels across holds practically all the contrast that it passes."""
        return math.inf

    @property
    def hides_detail(self) -> bool:
        """Whether the eye finds no detail in its output. That says nothing of attackers."""
        return False


class LinearOptic(Sensor, Element):
    """Subclass this for an optic of your own: set `name`, add keys as fields, write `transmit`.

    Its sensor adds Gaussian noise of standard deviation `noise`, where white is 1.
    """

    noise: float = Field(0.0, ge=0)
    bits: int = Field(16, ge=1, le=16)
    auto_exposure: bool = False

    @abstractmethod
    def transmit(self, light: Tensor) -> Tensor:
        """A linear map in torch operations that keeps the shape (frames, 3, height, width)."""

    def noise_sigma(self, light: Tensor, width: int) -> float:
        return self.noise


class Clean(Element):
    """The footage as it is: the reference for every other optic."""

    name = "clean"


class Captured(Element):
    """Footage that was already shot through real optics."""

    name = "captured"
