"""What every link of an optic has in common, and the two that change nothing."""

from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor


class Element(BaseModel):
    """One link of an optic. Its fields are the keys of its spec.

    An element that is also a `Sensor` is simulated; any other passes footage through.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: ClassVar[str]
    seed: int = Field(0, ge=0)

    def check(self) -> None:
        """Raise InputError now if a file that it needs is unusable."""

    def transmit(self, light: Tensor) -> Tensor:
        """Noise-free linear light at the sensor, from (frames, 3, height, width) in the scene."""
        return light

    def rekeyed(self, key: int) -> Self:
        """Another specimen of the same hardware, for each `key` from 1 on."""
        return self.model_copy(update={"seed": self.seed + key})

    @property
    def hides_detail(self) -> bool:
        """Whether a report may show the output without showing a clear frame."""
        return False


class Clean(Element):
    """The footage as it is: the reference for every other optic."""

    name = "clean"


class Captured(Element):
    """Footage that was already shot through real optics."""

    name = "captured"
