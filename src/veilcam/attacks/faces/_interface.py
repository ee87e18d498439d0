"""What every face recogniser offers. Images are (height, width, 3), sRGB-coded, in 0..1."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True, eq=False)
class Face:
    """A place in an image, in pixels. It means something only to the recogniser that found it."""

    box: tuple[float, float, float, float]  # left, top, right, bottom
    landmarks: np.ndarray  # (5, 2): x, y


class Recogniser(Protocol):
    name: str
    files: list[Path]  # of its weights
    threshold: float  # the cosine similarity from which it says "same person"

    def locate(self, image: np.ndarray) -> Face | None:
        """The largest face, if there is any."""

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        """A unit vector for that place, whether or not this image shows a face there."""


def as_bytes(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((255 * np.nan_to_num(image).clip(0, 1)).round(), np.uint8)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
