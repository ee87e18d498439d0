"""What a surface was computed from, reduced to what a decoder is asked to rebuild."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from veilcam.audit._gaps import finite, whole_rows
from veilcam.audit._surface import Load
from veilcam.audit._views import Views
from veilcam.core.memmap import chunks, to_memmap

_LARGEST_KEPT = 48 * 48  # pixels
_THUMBNAIL_SIDE = 32
_MIN_SIDE = 8
_CHANNELS = (1, 3, 4)

Size = tuple[int, int]


@dataclass(frozen=True)
class Reduced:
    values: np.ndarray  # one vector a row
    width: int  # of its first part, on which the PSNR is taken
    low: float  # of that part's scale
    high: float
    image: tuple[int, ...] | None = None  # (height, width, channels) of that part, if an image


class Inputs:
    """A `Load` of inputs that are reduced only once, however many surfaces share it.

    Args:
        load: Returns the inputs, rows first.
        doubts: Why they may not be row for row with the surfaces.
    """

    def __init__(self, load: Load, doubts: Sequence[str] = ()) -> None:
        self._load, self.doubts = load, doubts

    def __call__(self) -> np.ndarray:
        return self._load()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "reduced"}

    @cached_property
    def reduced(self) -> Reduced:
        values = self._load()
        is_image = values.dtype.kind in "biuf" and as_clips(values[:1]) is not None
        return _of_images(values) if is_image else _of_vectors(values)


def as_clips(rows: np.ndarray) -> np.ndarray | None:
    """Images or clips in any layout as (rows, frames, height, width, channels), or else None."""
    shape = rows.shape[1:]
    if len(shape) > 2 and shape[-1] in _CHANNELS and min(shape[-3:-1]) >= _MIN_SIDE:
        last = rows
    elif len(shape) < 2 or min(shape[-2:]) < _MIN_SIDE:
        return None
    elif len(shape) == 4 and shape[0] == 3 and shape[1] not in (1, 3):
        last = np.moveaxis(rows, 1, -1)
    elif len(shape) > 2 and shape[-3] in _CHANNELS:
        last = np.moveaxis(rows, -3, -1)
    else:
        last = rows[..., None]
    return last.reshape(len(rows), -1, *last.shape[-3:])


def thumbnail_size(clips: np.ndarray) -> Size:
    height, width = clips.shape[2:4]
    if height * width <= _LARGEST_KEPT:
        return height, width
    scale = _THUMBNAIL_SIDE / max(height, width)
    return max(_MIN_SIDE, round(height * scale)), max(_MIN_SIDE, round(width * scale))


def shrunk(clips: np.ndarray, size: Size) -> np.ndarray:
    """Clips as `as_clips` gives them, at another size and as float32."""
    images = torch.from_numpy(finite(clips)).flatten(0, 1).movedim(3, 1)
    small = functional.interpolate(images, size, mode="area").movedim(1, 3)
    return small.unflatten(0, clips.shape[:2]).numpy()


def _of_images(values: np.ndarray) -> Reduced:
    """A clip is its mean frame and, at half the size, how much each place changes."""
    first = as_clips(values[:1])
    assert first is not None
    height, width = size = thumbnail_size(first)

    def vectors(chunk: np.ndarray) -> np.ndarray:
        clips = as_clips(chunk)
        assert clips is not None
        clips = shrunk(clips, size)
        parts = [mean := clips.mean(1, keepdims=True)]
        if clips.shape[1] > 1:
            change = np.abs(clips - mean).mean(1, keepdims=True)
            parts.append(shrunk(change, (height // 2, width // 2)))
        return np.hstack([part.reshape(len(clips), -1) for part in parts])

    reduced = to_memmap(map(vectors, whole_rows(values)))
    image = (height, width, first.shape[-1])
    pixels = int(np.prod(image))
    return Reduced(reduced, pixels, *_scale(reduced[:, :pixels], values.dtype), image)


def _of_vectors(values: np.ndarray) -> Reduced:
    views = Views(values)
    plain = reduced = views.plain
    # Tokens in a sequence are not quantities, so which ones occur is rebuilt too.
    if "bag" in views and values.dtype != np.uint8:
        step = len(next(chunks(views["bag"], plain.shape[1])))
        parts = (slice(first, first + step) for first in range(0, len(plain), step))
        reduced = to_memmap(np.hstack([plain[part], views["bag"][part]]) for part in parts)
    return Reduced(reduced, plain.shape[1], *_scale(plain, values.dtype))


def _scale(values: np.ndarray, stored_as: np.dtype) -> tuple[float, float]:
    """Black and white, where the values say what they are; else the values' own range."""
    ends = list(chain.from_iterable((chunk.min(), chunk.max()) for chunk in chunks(values)))
    low, high = float(min(ends)), float(max(ends))
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return (0.0, 255.0) if stored_as == np.uint8 else (low, max(high, low + 1e-6))
