"""ArcFace and SFace on ONNX Runtime, with OpenCV's YuNet to find the face."""

import re
from pathlib import Path

import cv2
import numpy as np

from veilcam.attacks.faces._interface import SMALLEST_FACE_PX, Face, alignment, as_bytes, unit
from veilcam.core.errors import InputError
from veilcam.nn import pick_device

_SIDE = 112
# Where both families expect the eyes, the nose and the corners of the mouth, from left to right.
_TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
# From InsightFace's verification example, and from OpenCV's model zoo.
_THRESHOLDS = {"ArcFace": 0.28, "SFace": 0.363}
_DETECTOR_SIDE = 320  # YuNet was trained on faces of about 10 to 300 pixels
_MAX_DETECTOR_SIDE = 640
_MIN_DETECTOR_SCORE = 0.6


class OnnxRecogniser:
    """Without a detector, each image is taken as a face crop."""

    def __init__(self, model: Path, detector: Path | None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # the published files draw pages of harmless warnings
        providers = ["CPUExecutionProvider"]
        on_cuda = "CUDAExecutionProvider"
        if pick_device().type == "cuda" and on_cuda in onnxruntime.get_available_providers():
            providers.insert(0, on_cuda)
        advice = (
            f"Give an ArcFace or SFace model: from one {_SIDE} x {_SIDE} colour picture in "
            "float32 to 512 or 128 numbers."
        )
        try:
            self._session = onnxruntime.InferenceSession(str(model), options, providers)
            (self._input,) = self._session.get_inputs()
            shape = self._run(np.zeros((_SIDE, _SIDE, 3))).shape
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{model}: cannot be run as a face recogniser. {advice}") from error
        if shape not in ((1, 128), (1, 512)):
            raise InputError(f"{model}: its output has the shape {shape}. {advice}")
        family = "SFace" if shape[1] == 128 and "arcface" not in model.name.lower() else "ArcFace"
        self._takes_bytes = family == "SFace" or _centres_its_input(model)
        self._detector = _load_yunet(detector) if detector else None
        self.name = f"{family} ({model.name}{'' if detector else ', no detector'})"
        self.files = [model, detector] if detector else [model]
        self.threshold = _THRESHOLDS[family]

    def __reduce__(self) -> tuple[object, ...]:
        detector = self.files[1] if self._detector else None
        return type(self), (self.files[0], detector)  # a worker loads the models for itself

    def locate(self, image: np.ndarray, smallest_px: float = SMALLEST_FACE_PX) -> Face | None:
        size = np.array(image.shape[1::-1])
        if self._detector is None:
            centred = (_TEMPLATE - _SIDE / 2) * size.max() / _SIDE + size / 2
            return Face((0, 0, int(size[0]), int(size[1])), centred)
        return _detect(self._detector, as_bytes(image))

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        crop = cv2.warpAffine(as_bytes(image), alignment(face.landmarks, _TEMPLATE), (_SIDE, _SIDE))
        return unit(self._run(crop if self._takes_bytes else (crop - 127.5) / 127.5)[0])

    def _run(self, crop: np.ndarray) -> np.ndarray:
        laid_out = crop if self._input.shape[-1] == 3 else crop.transpose(2, 0, 1)
        batch = np.ascontiguousarray(laid_out[None], np.float32)
        return self._session.run(None, {self._input.name: batch})[0]


def _centres_its_input(model: Path) -> bool:
    """ArcFace exported from MXNet subtracts 127.5 itself, before its first convolution."""
    with model.open("rb") as file:
        # A file lists its nodes first, and each one's operator as field 4 (0x22) with a length.
        first = re.search(rb"\x22(\x03Sub|\x04Conv)", file.read(1 << 16))
    return first is not None and first[1].endswith(b"Sub")


def _load_yunet(path: Path) -> cv2.FaceDetectorYN:
    try:
        detector = cv2.FaceDetectorYN.create(
            str(path), "", (_DETECTOR_SIDE, _DETECTOR_SIDE), _MIN_DETECTOR_SCORE
        )
        _detect(detector, np.zeros((_SIDE, _SIDE, 3), np.uint8))
    except cv2.error as error:
        raise InputError(
            f"{path}: OpenCV {cv2.__version__} cannot run it as a YuNet face detector. "
            "Replace it with a current one from OpenCV's model zoo, or remove it."
        ) from error
    return detector


def _detect(detector: cv2.FaceDetectorYN, pixels: np.ndarray) -> Face | None:
    size = np.array(pixels.shape[1::-1])
    scale = np.clip(size.max(), _DETECTOR_SIDE, _MAX_DETECTOR_SIDE) / size.max()
    width, height = (max(round(side * scale), 1) for side in size)
    resampling = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = cv2.resize(pixels, (width, height), interpolation=resampling)
    detector.setInputSize((width, height))
    _, found = detector.detect(cv2.cvtColor(resized, cv2.COLOR_RGB2BGR))
    if found is None or not len(found):
        return None
    largest = max(found, key=lambda row: row[2] * row[3])  # x, y, w, h, five points, score
    points = largest[:14].reshape(7, 2) * size / (width, height)
    (left, top), (right, bottom) = points[0], points[0] + points[1]
    return Face((left, top, right, bottom), points[2:])
