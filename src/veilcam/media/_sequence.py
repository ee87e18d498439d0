"""Frames with no timestamps of their own: a folder of images, or a `.npy` array."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np

from veilcam._errors import InputError, warn
from veilcam.formats import Measurement
from veilcam.media._frame import (
    DEFAULT_FPS,
    MediaInfo,
    PendingFrame,
    check_frames,
    check_pixels,
    resize,
    to_rgb,
    to_unit_range,
)
from veilcam.media._image import read_image
from veilcam.media._paths import IMAGE_SUFFIXES, sidecar_path, visible_entries

# Noise may overshoot 0..1 a little; values this far out are on another scale.
_OTHER_SCALE = 2.0


class _Clock:
    """Frame times from the JSON beside `path`, or at an even rate without one."""

    def __init__(self, path: Path, count: int) -> None:
        check_frames(path, count)
        self._count = count
        self._fps = DEFAULT_FPS
        self._times: np.ndarray | None = None
        sidecar = sidecar_path(path)
        if sidecar.is_file():
            self._load(sidecar, path)

    def _load(self, sidecar: Path, path: Path) -> None:
        try:
            stored = Measurement.load(sidecar)
        except InputError:
            # Data sets often keep annotations of their own under this name.
            warn(f"{sidecar}: holds no frame times for {path.name}; {self._fps:g} fps is assumed.")
            return
        if not stored.describes(sidecar, path):
            return
        if 0 < stored.fps < np.inf:
            self._fps = stored.fps
        if stored.times is None:
            return
        times = np.array(stored.times)
        if len(times) == self._count and np.isfinite(times).all() and (np.diff(times) > 0).all():
            self._times = times - times[0]
        else:
            warn(
                f"{sidecar}: its times do not fit the {self._count} frames of {path.name}; "
                f"{self._fps:g} fps is assumed."
            )

    def time(self, index: int) -> float:
        return index / self._fps if self._times is None else float(self._times[index])

    def info(self, height: int, width: int) -> MediaInfo:
        duration = self.time(self._count - 1) + 1 / self._fps
        return MediaInfo(height, width, self._fps, duration, self._count, still=False)


class FrameFolder:
    def __init__(self, path: Path) -> None:
        self._files = [f for f in visible_entries(path) if f.suffix.lower() in IMAGE_SUFFIXES]
        if not self._files:
            raise InputError(
                f"{path}: this folder holds no images. "
                "Name a video, an image or a folder of numbered frames."
            )
        self._clock = _Clock(path, len(self._files))
        self.info = self._clock.info(*read_image(self._files[0]).shape[:2])

    def frames(self, start: float) -> Iterator[PendingFrame]:
        for index, file in enumerate(self._files):
            yield PendingFrame(self._clock.time(index), partial(self._render, file))

    @staticmethod
    def _render(file: Path, height: int, width: int) -> np.ndarray | None:
        try:
            return resize(read_image(file), height, width)
        except InputError as error:
            warn(f"{error} This frame is left out.")
            return None


class FrameArray:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False
        array = self._map()
        if array.ndim != 4 or array.shape[3] not in (1, 3) or array.size == 0:
            raise InputError(
                f"{path}: shape {array.shape} is not a series of pictures. "
                "Save (frames, height, width, channels), with 1 or 3 channels."
            )
        if array.dtype.kind != "f" and array.dtype.name not in ("uint8", "uint16"):
            raise InputError(
                f"{path}: values of type {array.dtype} have no known white level. "
                "Save float32 in 0..1, uint8 or uint16."
            )
        count, height, width, _ = array.shape
        check_pixels(path, height, width)
        self._count = count
        self._clock = _Clock(path, count)
        self.info = self._clock.info(height, width)
        self._render(0, height, width)

    def frames(self, start: float) -> Iterator[PendingFrame]:
        for index in range(self._count):
            yield PendingFrame(self._clock.time(index), partial(self._render, index))

    def _map(self) -> np.ndarray:
        try:
            return np.lib.format.open_memmap(self._path, mode="r")
        except (OSError, ValueError, EOFError, SyntaxError, TokenError) as error:
            raise InputError(
                f"{self._path}: not a whole array of numbers ({error}). "
                "Save it again with numpy.save."
            ) from error

    def _render(self, index: int, height: int, width: int) -> np.ndarray:
        # A fresh mapping for each frame, as one kept open would hold every page it has read.
        pixels = to_unit_range(self._map()[index])
        low, high = pixels.min(), pixels.max()
        if not (low > -_OTHER_SCALE and high < _OTHER_SCALE):
            raise InputError(
                f"{self._path}: frame {index} has values from {low:g} to {high:g}. "
                "Save finite values in 0..1, or uint8."
            )
        if (low < 0 or high > 1) and not self._warned:
            self._warned = True
            warn(f"{self._path}: values outside 0..1 are clipped.")
        return to_rgb(resize(pixels.clip(0, 1), height, width))
