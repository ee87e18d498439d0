"""Image files that hold several frames: animated PNG and WebP, and stacks of TIFF pages."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from veilcam.media._frame import MediaInfo, PendingFrame, Source, check_frames, resize
from veilcam.media._sidecar import Clock
from veilcam.media.images._heif import brand
from veilcam.media.images._still import (
    StillImage,
    in_unit_range,
    is_animated,
    opaque_rgb,
    open_image,
    pillow_pixels,
    reading_image,
)
from veilcam.media.images._tiff import TiffPages, is_tiff, open_tiff

_DEFAULT_DELAY_MS = 100  # what browsers make of a delay of 0


def open_image_file(path: Path) -> Source:
    with reading_image(path):
        if is_tiff(path):
            with open_tiff(path) as pages:
                if len(pages) > 1:
                    return TiffStack(path, pages)
        elif not brand(path):
            with open_image(path) as image:
                if is_animated(image):
                    return Animation(path, image)
    return StillImage(path)


class Animation:
    def __init__(self, path: Path, image: Image.Image) -> None:
        self._path = path
        check_frames(path, getattr(image, "n_frames", 1))
        delays = [frame.info.get("duration") or _DEFAULT_DELAY_MS for frame in _played(image)]
        *self._times, end = (ms / 1000 for ms in accumulate(delays, initial=0))
        height, width = pillow_pixels(image).shape[:2]
        self.info = MediaInfo(height, width, len(delays) / end, end, len(delays), still=False)

    def frames(self, start: float) -> Iterator[PendingFrame]:
        with reading_image(self._path), open_image(self._path) as image:
            for time, frame in zip(self._times, _played(image), strict=False):
                yield PendingFrame(time, partial(resize, opaque_rgb(pillow_pixels(frame))))


def _played(image: Image.Image) -> Iterator[Image.Image]:
    # An animated PNG may start with an image that is only for viewers that cannot play it.
    first = bool(image.info.get("default_image"))
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        frame.load()  # which also reads its delay
        if index >= first:
            yield frame


class TiffStack:
    def __init__(self, path: Path, pages: TiffPages) -> None:
        self._path = path
        self._clock = Clock(path, len(pages))
        self.info = self._clock.info(*self._pixels(pages, 0).shape[:2])

    def frames(self, start: float) -> Iterator[PendingFrame]:
        with reading_image(self._path), open_tiff(self._path) as pages:
            for index in range(len(pages)):
                yield PendingFrame(self._clock.time(index), partial(self._render, pages, index))

    def _pixels(self, pages: TiffPages, index: int) -> np.ndarray:
        with reading_image(self._path):
            return opaque_rgb(in_unit_range(self._path, pages.read(index)[0]))

    def _render(self, pages: TiffPages, index: int, height: int, width: int) -> np.ndarray:
        return resize(self._pixels(pages, index), height, width)
