"""What every face recogniser offers. Images are (height, width, 3), sRGB-coded, in 0..1."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from veilcam.core.keys import file_digest

SMALLEST_FACE_PX = 40  # the side of the smallest face that is looked for


@dataclass(frozen=True, eq=False)
class Face:
    """A place in an image, in pixels. It means something only to the recogniser that found it."""

    box: tuple[float, float, float, float]  # left, top, right, bottom
    landmarks: np.ndarray  # (5, 2): x, y

    def scaled(self, across: float, down: float) -> "Face":
        left, top, right, bottom = self.box
        box = (left * across, top * down, right * across, bottom * down)
        return Face(box, self.landmarks * (across, down))


class Recogniser(Protocol):
    name: str
    files: list[Path]  # of its weights
    threshold: float  # the cosine similarity from which it says "same person"

    def locate(self, image: np.ndarray, smallest_px: float = SMALLEST_FACE_PX) -> Face | None:
        """The largest face, if there is any. It need not look for any under `smallest_px`."""

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        """A unit vector for that place, whether or not this image shows a face there."""


def fingerprint(recogniser: Recogniser) -> tuple[str, ...]:
    """Changes with the weights that embed a face, and with those that find it."""
    return recogniser.name, *map(file_digest, recogniser.files)


def median_face(faces: Sequence[Face]) -> Face:
    left, top, right, bottom = np.median([face.box for face in faces], 0).tolist()
    return Face((left, top, right, bottom), np.median([face.landmarks for face in faces], 0))


def alignment(landmarks: np.ndarray, template: np.ndarray) -> np.ndarray:
    """The least-squares turn, scale and shift onto the template: z -> az + b in the plane."""
    a, b = np.polyfit(landmarks @ [1, 1j], template @ [1, 1j], 1)
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def as_bytes(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((255 * np.nan_to_num(image).clip(0, 1)).round(), np.uint8)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
