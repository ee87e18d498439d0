"""From any row's frames to one embedding of its face, whether or not a face can be found."""

from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from veilcam.attacks.faces._interface import Face, Recogniser, fingerprint, unit
from veilcam.attacks.faces._loading import load_recogniser
from veilcam.core.cache_folder import at_end_of_run
from veilcam.core.keys import key

_SMALLEST_SOUGHT = 0.6  # of the usual face's side
_SMALLEST_FOUND_PX = 16
_CLIPPED_PERCENT = 0.2
_MOST_REMEMBERED = 50_000

# The same clear image comes up behind every optic and in every control.
_remembered: dict[tuple[str, bytes], np.ndarray] = {}


class FaceEmbedder:
    """It can be sent to another process, which then loads the recogniser for itself.

    Args:
        name: Of the recogniser, or None for the default.
        recogniser: The same, loaded.
        usual: Where faces usually are, in fractions of an image's width and height.
    """

    def __init__(self, name: str | None, recogniser: Recogniser, usual: Face) -> None:
        self._name, self._usual, self.recogniser = name, usual, recogniser
        self.key = key(fingerprint(recogniser), usual.box, usual.landmarks.tobytes())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "recogniser"}

    @cached_property
    def recogniser(self) -> Recogniser:
        return load_recogniser(self._name)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Return the mean embedding of (frames, height, width, channels), on any scale."""
        content = blake2b(frames.tobytes() + repr((frames.shape, frames.dtype)).encode()).digest()
        if (vector := _remembered.get((self.key, content))) is None:
            if not _remembered:
                at_end_of_run(_remembered.clear)
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            vector = _remembered[self.key, content] = self._embed(list(map(as_image, frames)))
        return vector

    def forget(self) -> None:
        """Drop the embeddings that are remembered, so that the next ones can be timed."""
        _remembered.clear()

    def _embed(self, images: list[np.ndarray]) -> np.ndarray:
        """Frames with a detected face count. If there is none, all are cut at the usual place."""
        usual = self._usual.scaled(images[0].shape[1], images[0].shape[0])
        smallest_px = max(_SMALLEST_SOUGHT * (usual.box[2] - usual.box[0]), _SMALLEST_FOUND_PX)
        found = [
            (image, face)
            for image in images
            if (face := self.recogniser.locate(image, smallest_px))
        ]
        placed = found or [(image, usual) for image in images]
        vectors = [self.recogniser.embed(image, face) for image, face in placed]
        return unit(np.mean(vectors, 0)).astype(np.float32)


def as_image(frame: np.ndarray) -> np.ndarray:
    """Return (height, width, 1, 3 or 4) as RGB in 0..1, with the contrast that haze took away."""
    values = np.nan_to_num(frame[..., :3].astype(np.float64), posinf=0, neginf=0)
    sample = values[:: 1 + len(values) // 256, :: 1 + len(values) // 256]
    low, high = np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    stretched = (values.clip(low, high) - low) / ((high - low) or 1)
    return np.broadcast_to(stretched.astype(np.float32), (*frame.shape[:2], 3))
