"""A lensless camera behind a random mask of open and closed cells."""

import numpy as np
from pydantic import Field

from veilcam.optics._sensor import RawSensor
from veilcam.optics.imaging._convolution import Convolving
from veilcam.optics.imaging.psf._file import kernel


class CodedAperture(RawSensor, Convolving):
    """A lensless camera behind a random binary mask.

    y = crop(mask * pad(x)). The mask is as large as the frame, and passes half of the light.

    Each cell is open with probability 0.5, and a seed gives the same mask at any resolution. The
    sensor has 16 bits and a fixed exposure, because a lensless image has little contrast. It is
    always marked `hides_detail`.
    """

    name = "coded-aperture"
    cells: int = Field(
        128, ge=16, le=2048, description="The mask's cells along the frame's longer side."
    )

    @property
    def hides_detail(self) -> bool:
        return True

    def _kernel(self, height: int, width: int) -> np.ndarray:
        square = np.random.default_rng(self.seed).random((self.cells, self.cells, 1)) < 0.5
        cell_px = max(height, width) / self.cells
        rows, columns = (max(1, round(side / cell_px)) for side in (height, width))
        top, left = self.cells // 2 - rows // 2, self.cells // 2 - columns // 2
        mask = square[top : top + rows, left : left + columns].astype(np.float32)
        return kernel(mask, cell_px) * mask.mean() / 3
