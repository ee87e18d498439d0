"""dlib's two face networks: a sliding-window detector, and a ResNet that embeds an aligned face."""

import math
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.attacks.faces.port._files import read_layers
from veilcam.nn import pick_device

Box = tuple[float, float, float, float]  # left, top, right, bottom

SURE_SCORE = 0.5  # the detector is trained to give a face 1, and dlib accepts anything over 0
_MEAN_COLOUR = (122.782, 117.001, 104.298)
_WINDOW_PX = 80  # the side of the faces that the detector responds to
_STRIDE_PX, _FIRST_CENTRE_PX = 8, 14  # of its three strided convolutions together
_MARGIN_PX = 16  # lets a face fill the image
_SCALE_STEP = 1.3
_MOST_PIXELS = 1920 * 1080  # at one scale


class FaceDetector:
    """King's max-margin object detector (arXiv:1502.00046), as trained on faces."""

    def __init__(self, file: Path) -> None:
        *hidden, last = read_layers(file)
        layers = [part for layer in hidden for part in (layer, nn.ReLU(inplace=True))]
        self._network = _ready(nn.Sequential(*layers, last))

    def largest(self, pixels: np.ndarray, smallest_px: float) -> tuple[Box, float] | None:
        """The largest face's box and score. Scales are tried from coarse to fine, which is cheap.

        Args:
            pixels: RGB bytes.
            smallest_px: The side of the smallest face to look for.
        """
        height, width = pixels.shape[:2]
        finest = min(_WINDOW_PX / smallest_px, math.sqrt(_MOST_PIXELS / (height * width)))
        steps = math.floor(math.log(finest * min(height, width) / _WINDOW_PX, _SCALE_STEP))
        best = None
        for step in range(steps + 1, -1, -1):
            box, score = self._strongest(pixels, finest / _SCALE_STEP**step)
            better = score > (best[1] if best else 0)
            if best and best[1] >= SURE_SCORE and not (better and _holds_centre_of(best[0], box)):
                break
            if better:
                best = box, score
        return best

    @torch.inference_mode()
    def _strongest(self, pixels: np.ndarray, scale: float) -> tuple[Box, float]:
        resampling = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        scaled = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=resampling)
        scores = self._network(functional.pad(_as_input(scaled), [_MARGIN_PX] * 4))[0, 0]
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        x, y = ((_STRIDE_PX * n + _FIRST_CENTRE_PX - _MARGIN_PX) / scale for n in (column, row))
        reach = _WINDOW_PX / 2 / scale
        return (x - reach, y - reach, x + reach, y + reach), float(scores[row, column])


class FaceNetwork:
    """A ResNet of 29 convolutions, from a face of 150 x 150 pixels to 128 numbers."""

    def __init__(self, file: Path) -> None:
        self._stem, *convolutions, self._head = map(_ready, read_layers(file))
        self._blocks = list(zip(convolutions[::2], convolutions[1::2], strict=True))

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        maps = functional.max_pool2d(self._stem(_as_input(pixels)).relu(), 3, 2)
        for first, second in self._blocks:
            shortcut = maps if first.stride == (1, 1) else functional.avg_pool2d(maps, 2)
            maps = _padded_sum(second(first(maps).relu()), shortcut).relu()
        return np.asarray(self._head(maps.mean((2, 3)))[0].cpu())


def _ready(network: nn.Module) -> nn.Module:
    return network.to(pick_device()).eval()


def _as_input(pixels: np.ndarray) -> Tensor:
    centred = (pixels - np.array(_MEAN_COLOUR, np.float32)) / 256
    return torch.from_numpy(centred)[None].permute(0, 3, 1, 2).to(pick_device())


def _padded_sum(first: Tensor, second: Tensor) -> Tensor:
    """dlib adds tensors of unequal shape as if the smaller went on with zeros."""
    if first.shape == second.shape:
        return first + second
    total = first.new_zeros([max(sides) for sides in zip(first.shape, second.shape, strict=True)])
    for part in (first, second):
        total[tuple(map(slice, part.shape))] += part
    return total


def _holds_centre_of(box: Box, other: Box) -> bool:
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]
