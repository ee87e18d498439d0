"""A generated image with the statistics of a natural one, to tune a solver on."""

import cv2
import numpy as np
import torch
from torch import Tensor

from veilcam.optics import MID_GREY

_CANVAS_SIDE = 1024
_LEAVES = 2000
_RADII = (0.02, 0.4)  # of the longer side
_SOFTNESS = 0.5  # pixels: no lens gives perfect edges


def dead_leaves(height: int, width: int) -> Tensor:
    """Discs of every size: (1, 3, height, width), always the same, and mid-grey on average."""
    random = np.random.default_rng(0)
    scale = _CANVAS_SIDE / max(height, width)
    rows, columns = (max(1, round(side * scale)) for side in (height, width))
    canvas = np.full((rows, columns, 3), MID_GREY, np.float32)
    # A density of 1 / radius^3 makes the image look alike at every scale.
    radii = random.uniform(_RADII[1] ** -2, _RADII[0] ** -2, _LEAVES) ** -0.5 * _CANVAS_SIDE
    centres = random.random((_LEAVES, 2)) * (columns, rows)
    colours = random.uniform(0.15, 0.75, (_LEAVES, 1)) + random.uniform(-0.06, 0.06, (_LEAVES, 3))
    for (x, y), radius, colour in zip(centres, radii, colours**2.2, strict=True):
        cv2.circle(canvas, (int(x), int(y)), int(radius), colour.tolist(), cv2.FILLED)
    image = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image, (3, 3), _SOFTNESS)
    return torch.from_numpy(image * (MID_GREY / image.mean())).permute(2, 0, 1)[None].contiguous()
