"""Whether a single pixel's readings belong to other patterns than the stated ones."""

import math

import torch
from torch import Tensor

from veilcam.optics.single_pixel._bases import hadamard
from veilcam.optics.single_pixel._camera import SinglePixel
from veilcam.optics.single_pixel._patterns import resampled

_FEWEST_PATTERNS = 200  # fewer tell too little
_SHUFFLES = 7
_LEAST_GAIN = 2.0
_ROUGHEST = 0.45  # as a share of the roughness of shuffled readings
_RIVAL = 0.5  # another order is this much smoother
_ORDERS = ("sequency", "cake-cutting", "zig-zag")


def looks_scrambled(camera: SinglePixel, readings: Tensor) -> bool:
    """Whether the back-projection of one frame lacks the smoothness of a scene.

    A scene has most of its contrast at coarse scales. Readings that are matched with the wrong
    patterns have no more there than shuffled readings do.

    Args:
        camera: The one that the readings are said to come from.
        readings: (patterns,), in any units.
    """
    patterns = camera.library
    if patterns.count < _FEWEST_PATTERNS:
        return False
    white = patterns.project(readings.new_ones(1, patterns.size, patterns.size).float())[0]
    contrast = readings.float() - white * (readings.float() @ white) / (white @ white + 1e-6)
    random = torch.Generator().manual_seed(0)
    shuffled = [contrast[torch.randperm(len(contrast), generator=random)] for _ in range(_SHUFFLES)]
    images = patterns.backproject(torch.stack([contrast, *shuffled]))
    side = round(math.sqrt(patterns.count) / 4)
    coarse = resampled(images, side, side).var((1, 2))
    if coarse[0] < _LEAST_GAIN * coarse[1:].median():
        return True
    if not patterns.orthonormal:
        return False
    # A basis in the wrong order may still get its first, strongest coefficients nearly right.
    roughness = _roughness(images)
    if camera.order and not camera.key:
        libraries = (hadamard(patterns.count, patterns.size, order) for order in _ORDERS)
        if (
            min(_roughness(other.backproject(contrast[None])) for other in libraries)
            < _RIVAL * roughness[0]
        ):
            return True
    return bool(roughness[0] > _ROUGHEST * roughness[1:].median())


def _roughness(images: Tensor) -> Tensor:
    down, across = (images.diff(dim=axis).square().mean((1, 2)) for axis in (1, 2))
    return down + across
