"""A colour filter over the lens."""

from typing import Self

from pydantic import Field
from torch import Tensor

from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor


class Filter(PhotonSensor, Element):
    """Each key is the share of that colour's light which passes."""

    name = "filter"
    red: float = Field(1.0, ge=0, le=1)
    green: float = Field(1.0, ge=0, le=1)
    blue: float = Field(1.0, ge=0, le=1)

    def rekeyed(self, key: int) -> Self:
        return self

    def transmit(self, light: Tensor) -> Tensor:
        return light * light.new_tensor([self.red, self.green, self.blue]).view(3, 1, 1)
