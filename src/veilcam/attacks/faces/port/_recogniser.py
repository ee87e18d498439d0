"""The default face recogniser: dlib's CNN detector, five landmarks and ResNet."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from veilcam.attacks.faces._dlib import LANDMARKS, NETWORK, DlibRecogniser
from veilcam.attacks.faces._interface import SMALLEST_FACE_PX, Face, alignment, as_bytes, unit
from veilcam.attacks.faces.port._files import packaged_models
from veilcam.attacks.faces.port._landmarks import LandmarkPredictor
from veilcam.attacks.faces.port._networks import FaceDetector, FaceNetwork
from veilcam.core.errors import InputError

Model = TypeVar("Model")

_DETECTOR = "mmod_human_face_detector.dat"
_SIDE, _PADDING = 150, 0.25
# Where dlib expects the corners of the eyes and the base of the nose, in a face whose side is 1.
_FACE = np.array(
    [
        [0.85957, 0.21350],
        [0.64606, 0.22897],
        [0.12058, 0.21373],
        [0.33409, 0.22906],
        [0.49011, 0.62780],
    ]
)
_TEMPLATE = (_FACE + _PADDING) / (1 + 2 * _PADDING) * _SIDE


class MissingModel(InputError):
    """A file that is installed with veilcam cannot be read."""


class DefaultRecogniser:
    """Making one reads its models, which each process then keeps."""

    name = "dlib's ResNet"
    threshold = DlibRecogniser.threshold

    def __init__(self) -> None:
        default_detector()
        _read(LandmarkPredictor, LANDMARKS)
        _read(FaceNetwork, NETWORK)
        self.files = [_file(name) for name in (_DETECTOR, LANDMARKS, NETWORK)]

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), ()  # a worker has the models in its own installation

    def locate(self, image: np.ndarray, smallest_px: float = SMALLEST_FACE_PX) -> Face | None:
        pixels = as_bytes(image)
        found = default_detector().largest(pixels, smallest_px)
        return found and Face(found[0], _read(LandmarkPredictor, LANDMARKS)(pixels, found[0]))

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        pixels, to_template = as_bytes(image), alignment(face.landmarks, _TEMPLATE)
        while np.hypot(*to_template[0, :2]) < 0.5:  # sampling a large face directly would alias
            pixels, to_template = cv2.pyrDown(pixels), to_template * [2, 2, 1]
        crop = cv2.warpAffine(pixels, to_template, (_SIDE, _SIDE))
        return unit(_read(FaceNetwork, NETWORK)(crop))


def default_detector() -> FaceDetector:
    return _read(FaceDetector, _DETECTOR)


@cache
def _read(kind: Callable[[Path], Model], name: str) -> Model:
    try:
        return kind(_file(name))
    except (OSError, LookupError, ValueError, RuntimeError) as error:
        raise MissingModel(
            f"The face model {name} is missing or damaged. "
            "Run: pip install --force-reinstall face_recognition_models"
        ) from error


def _file(name: str) -> Path:
    if folder := packaged_models():
        return folder / name
    raise FileNotFoundError(name)
