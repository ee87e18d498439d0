"""A fixed, freeform phase mask in the pupil of a lens."""

import math
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from veilcam.formats import PhaseMask
from veilcam.optics._sensor import PhotonSensor
from veilcam.optics.imaging._convolution import Convolving
from veilcam.optics.imaging._zernike import RINGS, SENSOR_WIDTH_UM, slopes

F_NUMBER = 2.0


class Zernike(PhotonSensor, Convolving):
    """A fixed phase mask that is given by Zernike terms, such as `harden` designs.

    y = crop(rays * pad(x)), where a ray lands 2 f_number grad(W) from the centre.

    A mask that blurs by a pixel or more is many waves deep, so diffraction is left out.

    The file holds up to 350 terms in micrometres, from Noll's first on. For example,
    `{"format": 1, "terms_um": [0, 0, 0, 20]}` is defocus.
    """

    name = "zernike"
    file: Path = Field(
        description="A JSON file that holds the wavefront's Zernike terms, in micrometres."
    )
    f_number: float = Field(
        F_NUMBER, ge=0.5, le=128, description="The lens's f-number. The blur grows with it."
    )

    def check(self) -> None:
        PhaseMask.load(self.file)

    def rekeyed(self, key: int) -> Self:
        return self

    def _kernel(self, height: int, width: int) -> np.ndarray:
        terms_um = np.array(PhaseMask.load(self.file).terms_um)
        rays = torch.from_numpy(np.stack(slopes(terms_um, int(np.clip(width, *RINGS)))))
        return ray_spread(rays.flatten(1), width, self.f_number).numpy()[None]


def ray_spread(slopes_um: Tensor, width: int, f_number: float = F_NUMBER) -> Tensor:
    """A square PSF from (2, rays) slopes. A ray is shared by four pixels, so it has a gradient."""
    places = slopes_um * (2 * f_number * width / SENSOR_WIDTH_UM)
    # Those that land a whole frame away reach no pixel.
    places = places[:, places.abs().amax(0) < width]
    reach = 1 + math.floor(places.detach().abs().max()) if places.numel() else 1
    corner = places.detach().floor()
    (down, across), side = places - corner, 2 * reach + 1
    first = ((corner[0] + reach) * side + corner[1] + reach).long()
    psf = places.new_zeros(side**2)
    for rows, row_share in ((0, 1 - down), (side, down)):
        for columns, column_share in ((0, 1 - across), (1, across)):
            psf = psf.index_add(0, first + rows + columns, row_share * column_share)
    return psf.view(side, side) / slopes_um.shape[1]
