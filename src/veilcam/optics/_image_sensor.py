"""The sensor as a link of its own, which can also be grey or have few pixels."""

from typing import Any, Self

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from veilcam.optics._colour import LUMINANCE
from veilcam.optics._element import Element, LinearOptic
from veilcam.optics._sensor import PhotonSensor, Sensor
from veilcam.optics.imaging._lowres import CELLS_THAT_HIDE_DETAIL, cell_means


class ImageSensor(PhotonSensor, Element):
    """The image sensor as a link of its own, which can be grey or have few pixels.

    It records the light of the optics before it, in place of their own sensor.

    Each pixel takes the mean light on its area, so large pixels have little noise. Noise, exposure,
    quantisation and any later step act on these pixels, which are then repeated to fill the frame.
    A sensor key that is set on the optic before it carries over.

    Shot noise is Gaussian, with Poisson's variance. Auto-exposure settles in 1 s, and its gain is
    at most 64. It is marked `hides_detail` if `pixels` is at most 16.
    """

    name = "sensor"
    pixels: int | None = Field(
        None, ge=1, description="The pixels across the frame. By default, as many as the frame has."
    )
    grey: bool = Field(False, description="Whether each pixel records only luminance.")

    @property
    def bins(self) -> bool:
        """Whether it records fewer values than the frame has."""
        return self.grey or self.pixels is not None

    @property
    def hides_detail(self) -> bool:
        return self.pixels is not None and self.pixels <= CELLS_THAT_HIDE_DETAIL

    def rekeyed(self, key: int) -> Self:
        return self

    def transmit(self, light: Tensor) -> Tensor:
        return enlarged(self.binned(light), light)

    def transmit_clip(self, light: Tensor, clip: int, first: int) -> Tensor:
        return self.binned(light)

    def binned(self, light: Tensor) -> Tensor:
        """Return the mean light on each of its pixels, (frames, 1 or 3, rows, columns)."""
        height, width = light.shape[-2:]
        if self.grey:
            light = torch.tensordot(light, light.new_tensor(LUMINANCE), ([1], [0]))[:, None]
        if self.pixels is None or self.pixels >= width:
            return light
        rows = max(1, round(self.pixels * height / width))
        return cell_means(height, rows, light) @ light @ cell_means(width, self.pixels, light).T


def enlarged(values: Tensor, like: Tensor) -> Tensor:
    """Repeat a sensor's pixels and its one colour, as needed to fill frames such as `like`."""
    if values.shape[-2:] != like.shape[-2:]:
        values = functional.interpolate(values, like.shape[-2:], mode="nearest-exact")
    return values.expand(-1, 3, -1, -1).contiguous()


def stated_sensor_keys(element: Sensor) -> dict[str, Any]:
    """Return the sensor's keys that the user set, in a spec, on an object or in their own class."""
    fields, stated = type(element).model_fields, element.model_fields_set
    if isinstance(element, LinearOptic):
        inherited = LinearOptic.model_fields
        names = inherited.keys() - {"seed"}
        if not type(element).__module__.startswith("veilcam."):
            stated = stated | {
                key for key in names if fields[key].default != inherited[key].default
            }
    else:
        names = ImageSensor.model_fields.keys() - {"seed"}
    return {name: getattr(element, name) for name in sorted(names & stated)}
