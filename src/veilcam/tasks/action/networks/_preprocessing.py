"""What stands before any action network's backbone: framing, contrast and CFSA's convolution."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from veilcam.tasks.action.networks._motion_crop import MotionCrop, Whole
from veilcam.tasks.action.networks._residuals import CFSA

_NOISE_FLOOR = 5e-4  # residuals below this are not amplified to full contrast


def evened(residuals: Tensor) -> Tensor:
    """Each clip's residuals at one contrast, with the faint ones lifted."""
    contrast = residuals.square().mean((1, 2, 3, 4), keepdim=True).sqrt() + _NOISE_FLOOR
    return (residuals / contrast + 0.05).sqrt()


class Preprocessing(nn.Module):
    """`without` holds the parts that are left out; see `ModelSettings`."""

    def __init__(self, size: tuple[int, int], without: Collection[str]) -> None:
        super().__init__()
        self.residuals = "ifns" not in without
        self.framing = Whole(size) if "crop" in without else MotionCrop(size[0])
        self.cfsa = None if "cfsa" in without else CFSA()

    def look(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The pictures for the backbone, and three numbers a frame on how the crop travels."""
        # Half precision would blur the faint differences that film leaves.
        with torch.autocast(pictures.device.type, enabled=False):
            seen, drift = self.framing(pictures)
            seen = evened(seen) if self.residuals else seen
        # The crop follows whoever walks, so their travel has to be told apart from the picture.
        spread = drift.std(1, keepdim=True).expand_as(drift)
        travel = torch.stack([drift, drift.abs(), spread], -1)
        return (self.cfsa.mix(seen) if self.cfsa else seen), travel

    def in_unit_range(self, seen: Tensor) -> Tensor:
        """What `look` gave, mostly within 0..1 as a photograph is."""
        return seen / 2 if self.residuals else seen

    def standardised(self, seen: Tensor, mean: Collection[float], std: Collection[float]) -> Tensor:
        level, spread = (seen.new_tensor(one).view(3, 1, 1) for one in (mean, std))
        return (self.in_unit_range(seen) - level) / spread
