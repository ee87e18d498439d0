"""Low resolution, as software applies it."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from veilcam.optics.imaging._software import Software

CELLS_THAT_HIDE_DETAIL = 16  # across the frame, at most


class LowRes(Software):
    """Low resolution, in software.

    Means over cells of `factor` pixels a side, in linear light, enlarged again bilinearly.

    A sensor of full resolution then records the smoothed image; for a sensor that has few pixels,
    use `sensor`. It is marked `hides_detail` if the width is known and holds at most 16 cells.
    """

    name = "lowres"
    factor: float = Field(8.0, ge=1, description="The side of a cell that is averaged, in pixels.")

    @property
    def hides_detail(self) -> bool:
        return self.width is not None and self.width / self.factor <= CELLS_THAT_HIDE_DETAIL

    def transmit(self, light: Tensor) -> Tensor:
        height, width = light.shape[-2:]
        down, across = (self._means(side, width, light) for side in (height, width))
        return functional.interpolate(down @ light @ across.T, (height, width), mode="bilinear")

    def _means(self, side: int, width: int, like: Tensor) -> Tensor:
        source_side = round(side / self._shrinkage(width))
        return cell_means(side, min(side, max(1, round(source_side / self.factor))), like)


def cell_means(side: int, cells: int, like: Tensor) -> Tensor:
    """Return each pixel's weight in each cell, (cells, side). A border may split a pixel."""
    edges = torch.linspace(0, side, cells + 1, dtype=torch.float64, device=like.device)
    covered = (edges[:, None] - torch.arange(side, device=like.device)).clamp(0, 1)
    return (covered.diff(dim=0) * cells / side).to(like.dtype)
