"""Release encoders: what stands between the device and the task model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.formats import CodeSettings, ErasureSettings, ModelSettings, Release
from veilcam.nn._pipeline import Stage, as_array

_HIDDEN = 64
_BDQ_SIDE, _BDQ_SIGMA_PX, _BDQ_THRESHOLDS, _BDQ_HARDNESS = 5, 3.0, 15, 5.0


class VectorRelease(nn.Module):
    """Encodes an embedding as the numbers to release. `decode` does the task from those alone."""

    centre: Tensor
    spread: Tensor  # the standard deviation of each number in the embedding
    head: nn.Module

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))

    def standardised(self, embedding: Tensor) -> Tensor:
        return (embedding - self.centre) / self.spread

    def decode(self, released: Tensor) -> Tensor:
        return self.head(released)


class Code(VectorRelease):
    """`width` whole numbers from 0 to `levels` - 1."""

    def __init__(self, inputs: int, outputs: int, settings: CodeSettings) -> None:
        super().__init__(inputs)
        self.top = settings.levels - 1
        self.project = _perceptron(inputs, settings.width)
        self.head = _perceptron(settings.width, outputs)

    def forward(self, embedding: Tensor) -> Tensor:
        exact = self.top * self.project(self.standardised(embedding)).sigmoid()
        return _straight_through(exact.round(), exact) if self.training else exact.round()

    def centred(self, released: Tensor) -> Tensor:
        return 2 * released / self.top - 1

    def decode(self, released: Tensor) -> Tensor:
        return self.head(self.centred(released))


class Erasure(VectorRelease):
    """The embedding, less whatever a linear function of it could tell of the training's people."""

    eraser: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs)
        self.register_buffer("eraser", torch.eye(inputs))
        self.head = _perceptron(inputs, outputs)

    def forward(self, embedding: Tensor) -> Tensor:
        return self.standardised(embedding) @ self.eraser


def vector_release(settings: Release, inputs: int, outputs: int) -> VectorRelease:
    if isinstance(settings, CodeSettings):
        return Code(inputs, outputs, settings)
    assert isinstance(settings, ErasureSettings)
    return Erasure(inputs, outputs)


class Bdq(nn.Module):
    """Blur, difference and quantise (Kumawat and Nagahara, 2022), on (clips, frames, 1, h, w).

    It is given the differences, since blurring them is the same. The thresholds divide a clip's
    range of values, and the result keeps that range.
    """

    kernel: Tensor

    def __init__(self) -> None:
        super().__init__()
        line = (-((torch.arange(_BDQ_SIDE) - _BDQ_SIDE // 2) ** 2) / (2 * _BDQ_SIGMA_PX**2)).exp()
        self.register_buffer("kernel", (line.outer(line) / line.sum() ** 2)[None, None], False)
        self.thresholds = nn.Parameter(torch.arange(_BDQ_THRESHOLDS) + 0.5)

    def forward(self, differences: Tensor) -> Tensor:
        frames = differences.shape[1]
        kernels = self.kernel.expand(frames, -1, -1, -1)
        blurred = functional.conv2d(differences[:, :, 0], kernels, padding="same", groups=frames)
        low, high = blurred.amin((1, 2, 3), True), blurred.amax((1, 2, 3), True)
        step = (high - low).clamp_min(1e-4) / _BDQ_THRESHOLDS
        scaled = (blurred - low) / step
        levels = self._learnable(scaled) if self.training else self._levels(scaled)
        return (low + step * levels)[:, :, None]

    def _levels(self, scaled: Tensor) -> Tensor:
        return (scaled[..., None] > self.thresholds).to(scaled.dtype).sum(-1)

    def _learnable(self, scaled: Tensor) -> Tensor:
        """From a table, which costs far less than a sigmoid for each pixel and threshold."""
        ticks = torch.linspace(0, _BDQ_THRESHOLDS, 64 * _BDQ_THRESHOLDS + 1, device=scaled.device)
        smooth = (_BDQ_HARDNESS * (ticks[:, None] - self.thresholds)).sigmoid().sum(1)
        table = _straight_through(self._levels(ticks), smooth)
        return table.index_select(0, (64 * scaled).round().long().flatten()).view_as(scaled)


def _straight_through(rounded: Tensor, smooth: Tensor) -> Tensor:
    """Return the value of `rounded` with the gradient of `smooth`."""
    return smooth + (rounded - smooth).detach()


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, outputs))


def release_stage(settings: ModelSettings, network: Any) -> Stage:
    """Return the stage that runs `network.release` on the embedding."""

    def as_stored(released: Tensor) -> np.ndarray:
        # Whole numbers are stored as such, which also brings the audit's attackers for tokens.
        return as_array(released.long() if isinstance(settings.release, CodeSettings) else released)

    return Stage("released", "embedding", lambda x: network.release(x), True, as_stored)
