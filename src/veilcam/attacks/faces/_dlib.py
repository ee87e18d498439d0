"""dlib's face recogniser: a HOG detector, five landmarks and a ResNet."""

from pathlib import Path

import numpy as np

from veilcam.attacks.faces._interface import SMALLEST_FACE_PX, Face, as_bytes, unit
from veilcam.attacks.faces.port._files import packaged_models
from veilcam.core.errors import InputError

LANDMARKS = "shape_predictor_5_face_landmarks.dat"
NETWORK = "dlib_face_recognition_resnet_model_v1.dat"
_SAME_PERSON_DISTANCE = 0.6  # dlib's published threshold, between raw embeddings
_TYPICAL_LENGTH = 1.42  # of a raw embedding
_ENLARGE_UP_TO_PX = 1000


class DlibRecogniser:
    name = "dlib"
    # Vectors of length r at a distance d have the cosine 1 - d² / 2r².
    threshold = 1 - _SAME_PERSON_DISTANCE**2 / (2 * _TYPICAL_LENGTH**2)

    def __init__(self, folder: Path | None) -> None:
        try:
            import dlib
        except ImportError as error:
            raise InputError(f"dlib cannot be imported ({error}). Run: pip install dlib") from error
        folder = folder or _packaged_models()
        try:
            self._landmarks = dlib.shape_predictor(str(folder / LANDMARKS))
            self._network = dlib.face_recognition_model_v1(str(folder / NETWORK))
        except RuntimeError as error:
            raise InputError(
                f"{folder}: dlib's models are missing or damaged. Put {LANDMARKS} and {NETWORK} "
                "there, unpacked, from http://dlib.net/files."
            ) from error
        self.files = [folder / LANDMARKS, folder / NETWORK]
        self._detector = dlib.get_frontal_face_detector()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.files[0].parent,)  # a worker loads the models for itself

    def locate(self, image: np.ndarray, smallest_px: float = SMALLEST_FACE_PX) -> Face | None:
        pixels = as_bytes(image)
        # The detector sees faces from 80 pixels up; doubling the image halves that.
        boxes = self._detector(pixels, int(max(pixels.shape) <= _ENLARGE_UP_TO_PX))
        if not boxes:
            return None
        box = max(boxes, key=lambda box: box.area())
        points = [(point.x, point.y) for point in self._landmarks(pixels, box).parts()]
        return Face((box.left(), box.top(), box.right(), box.bottom()), np.array(points))

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        import dlib

        points = [dlib.point(round(x), round(y)) for x, y in face.landmarks.tolist()]
        place = dlib.full_object_detection(dlib.rectangle(*map(round, face.box)), points)
        return unit(np.array(self._network.compute_face_descriptor(as_bytes(image), place)))


def _packaged_models() -> Path:
    folder = packaged_models()
    if folder is None:
        raise InputError(
            "dlib needs its model files. Run `pip install face_recognition_models`, or give "
            f"dlib:FOLDER, where FOLDER holds {LANDMARKS} and {NETWORK}."
        )
    return folder
