"""Frames with no timestamps of their own: a folder of images, or a `.npy` array."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.media._frame import PendingFrame, check_pixels, resize, to_rgb, to_unit_range
from veilcam.media._sidecar import Clock
from veilcam.media.images._folder import frame_files
from veilcam.media.images._still import in_unit_range, read_image


class FrameFolder:
    def __init__(self, path: Path) -> None:
        self._files = frame_files(path)
        self._clock = Clock(path, len(self._files))
        self.info = self._clock.info(*read_image(self._files[0]).shape[:2])

    def frames(self, start: float) -> Iterator[PendingFrame]:
        for index, file in enumerate(self._files):
            yield PendingFrame(self._clock.time(index), partial(self._render, file))

    @staticmethod
    def _render(file: Path, height: int, width: int) -> np.ndarray | None:
        try:
            return resize(read_image(file), height, width)
        except InputError as error:
            warn("cannot be read, so this frame is left out.", about=file, details=str(error))
            return None


class FrameArray:
    def __init__(self, path: Path) -> None:
        self._path = path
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
        self._clock = Clock(path, count)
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
        return to_rgb(resize(in_unit_range(self._path, pixels), height, width))
