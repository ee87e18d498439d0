"""Preprocessing for any action network's backbone: framing, contrast and CFSA's convolution."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from veilcam.tasks.action.networks._motion_crop import MotionCrop, WholeFrame
from veilcam.tasks.action.networks._residuals import CFSA

_NOISE_FLOOR = 5e-4  # residuals below this are not amplified to full contrast


def normalise_contrast(residuals: Tensor) -> Tensor:
    """Scale each clip's residuals to an RMS of 1, and lift the faint ones by a square root."""
    contrast = residuals.square().mean((1, 2, 3, 4), keepdim=True).sqrt() + _NOISE_FLOOR
    return (residuals / contrast + 0.05).sqrt()


class Preprocessing(nn.Module):
    """Crops or resizes to `size`. `without` names the parts to leave out; see `ModelSettings`."""

    def __init__(self, size: tuple[int, int], without: Collection[str]) -> None:
        super().__init__()
        self.residuals = "ifns" not in without
        self.framing = WholeFrame(size) if "crop" in without else MotionCrop(size[0])
        self.cfsa = None if "cfsa" in without else CFSA()

    def preprocess(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the backbone's images, and for each frame three numbers on the crop's travel."""
        # Half precision would blur the faint differences that film leaves.
        with torch.autocast(images.device.type, enabled=False):
            images, drift = self.framing(images)
            images = normalise_contrast(images) if self.residuals else images
        # The crop follows whoever walks, so their travel has to be passed on beside the image.
        deviation = drift.std(1, keepdim=True).expand_as(drift)
        travel = torch.stack([drift, drift.abs(), deviation], -1)
        return (self.cfsa.mix(images) if self.cfsa else images), travel

    def in_unit_range(self, images: Tensor) -> Tensor:
        """Scale what `preprocess` gave to lie mostly within 0..1, as a photograph does."""
        return images / 2 if self.residuals else images

    def standardised(
        self, images: Tensor, mean: Collection[float], std: Collection[float]
    ) -> Tensor:
        offset, scale = (images.new_tensor(values).view(3, 1, 1) for values in (mean, std))
        return (self.in_unit_range(images) - offset) / scale
