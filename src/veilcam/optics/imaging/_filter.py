"""A colour filter over the lens."""

from typing import Self

from pydantic import Field
from torch import Tensor

from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor


class Filter(PhotonSensor, Element):
    """A colour filter, which passes a fraction of each colour's light.

    Put it before another optic, as in `filter:red=0,blue=0+film`. Alone, it has film's sensor.
    """

    name = "filter"
    red: float = Field(1.0, ge=0, le=1, description="The fraction of red light that passes.")
    green: float = Field(1.0, ge=0, le=1, description="The fraction of green light that passes.")
    blue: float = Field(1.0, ge=0, le=1, description="The fraction of blue light that passes.")

    def rekeyed(self, key: int) -> Self:
        return self

    def transmit(self, light: Tensor) -> Tensor:
        return light * light.new_tensor([self.red, self.green, self.blue]).view(3, 1, 1)
