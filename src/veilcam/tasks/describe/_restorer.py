"""SP-VLM's reconstruction module: a fixed linear inverse of the optic, then a small network."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.optics import Optic
from veilcam.solvers import linear_estimator
from veilcam.tasks.base.linear_inverse import linearly_inverted

RESTORED_SIDE = 128
INVERSE_SIDE = 48
_ESTIMATED_SIDE = 64
_CELL = 4  # pixels along the side of one position of the network
_WIDTH, _BLOCKS = 48, 3


class Restorer(nn.Module):
    """A single pixel gives grey images; any other optic, colour.

    With several `frames`, each run of so many images is one clip. A convolution in time then
    follows each block, so that the network learns a spatiotemporal prior (SP-VLM, section 4.3).
    """

    unmixing: Tensor | None

    def __init__(self, imaging: bool, frames: int = 1) -> None:
        super().__init__()
        self.frames = frames
        self.channels = 3 if imaging else 1
        self.register_buffer("unmixing", torch.zeros((INVERSE_SIDE**2,) * 2) if imaging else None)
        self.stem = nn.Conv2d(6 if imaging else 1, _WIDTH, 3 * _CELL, _CELL, _CELL)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(_WIDTH), nn.ReLU(), _convolution(_WIDTH))
            for _ in range(_BLOCKS)
        )
        self.detail = _convolution(self.channels * _CELL**2)
        self.temporal = nn.ModuleList(
            nn.Conv3d(_WIDTH, _WIDTH, (3, 1, 1), padding="same") for _ in self.blocks if frames > 1
        )
        for parameter in (*self.detail.parameters(), *self.temporal.parameters()):
            nn.init.zeros_(parameter)

    def invert(self, sensor: np.ndarray, optic: Optic) -> Tensor:
        """From (frames, patterns) or (frames, height, width, 3), what `forward` takes."""
        if self.unmixing is None:
            layers = [linear_estimator(optic, (_ESTIMATED_SIDE,) * 2)(sensor)[..., None]]
        else:
            # A mild optic leaves more detail in its own images than the coarse inverse keeps.
            layers = [linearly_inverted(sensor, self.unmixing), sensor]
        device = self.stem.weight.device
        images = (torch.from_numpy(layer).to(device).permute(0, 3, 1, 2) for layer in layers)
        return torch.cat([squared(layer, RESTORED_SIDE) for layer in images], 1)

    def forward(self, inverted: Tensor) -> Tensor:
        maps = self.stem(4 * (inverted - 0.5))
        for place, block in enumerate(self.blocks):
            maps = maps + block(maps)
            if self.temporal:
                clips = maps.unflatten(0, (-1, self.frames)).transpose(1, 2)
                maps = maps + self.temporal[place](clips).transpose(1, 2).flatten(0, 1)
        return inverted[:, : self.channels] + functional.pixel_shuffle(self.detail(maps), _CELL) / 4


def restores(optic: Optic) -> Literal["readings", "pictures"] | None:
    """Without a simulated optic there is nothing to undo, or no clear picture to learn from."""
    if not optic.simulated:
        return None
    return "pictures" if optic.imaging else "readings"


def squared(images: Tensor, side: int) -> Tensor:
    if images.shape[-2:] == (side, side):
        return images
    return functional.interpolate(images, (side, side), mode="bicubic", antialias=True)


def _convolution(outputs: int) -> nn.Conv2d:
    return nn.Conv2d(_WIDTH, outputs, 3, padding=1)
