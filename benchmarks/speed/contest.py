"""One row of the table, and the pictures that the rows work on."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from veilcam.optics import to_srgb
from veilcam.solvers import dead_leaves


@dataclass(frozen=True)
class Contest:
    artifacts: str
    ours: Callable[[], object]
    peer: Callable[[], object]
    target: float | None  # the peer's time over ours
    agreement: Callable[[], tuple[bool, str]]  # it runs both sides, and so warms them up
    items: int = 1  # times are given for one of them
    turns: int = 5

    def timed(self) -> tuple[float, float]:
        """Median seconds of each side. They take turns, so that both meet the same machine."""
        turns = [[_seconds(self.ours), _seconds(self.peer)] for _ in range(self.turns)]
        ours_s, peer_s = (statistics.median(side) / self.items for side in zip(*turns, strict=True))
        return ours_s, peer_s


def _seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def scenes(count: int, height: int, width: int, texture: float = 0.0) -> np.ndarray:
    """(count, height, width, 3) in sRGB: dead leaves, which have a photograph's statistics."""
    random, picture = np.random.default_rng(count), to_srgb(dead_leaves(height, width))[0].numpy()
    views = [np.roll(picture, random.integers((height, width)), (1, 2)) for _ in range(count)]
    grain = texture * random.standard_normal((height, width, 1), np.float32)
    return np.ascontiguousarray(np.moveaxis(views, 1, 3) + grain).clip(0, 1)


def psnr(found: np.ndarray | torch.Tensor, truth: np.ndarray | torch.Tensor) -> float:
    return -10 * math.log10(float(((found - truth) ** 2).mean()) + 1e-20)
