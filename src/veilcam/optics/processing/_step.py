"""What every step after the sensor has in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

from torch import Tensor

from veilcam.optics._element import Element

# Maps the next coded frames of one clip, (frames, 1 or 3, rows, columns), to as many others.
Stream = Callable[[Tensor], Tensor]


class Step(Element):
    """It acts on coded values and is not linear, so `transmit` and the solvers leave it out."""

    motion_only: ClassVar[bool] = False  # True if a scene that stands still gives blank frames

    def rekeyed(self, key: int) -> Self:
        return self

    @abstractmethod
    def start(self, fps: float, sensor_pixels: int | None) -> Stream:
        """Return a function that processes one clip, and keeps its state between calls.

        Args:
            fps: The clip's frame rate.
            sensor_pixels: The pixels across the sensor, if it has a number of its own.
        """
