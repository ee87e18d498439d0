"""What every kind of media is read into, and the limits on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NoReturn, Protocol

import cv2
import numpy as np

from veilcam.core.errors import InputError

DEFAULT_FPS = 30.0
MAX_PIXELS = 8192 * 8192
MAX_FRAMES = 50_000_000

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


class Frame(NamedTuple):
    time: float  # seconds on the source's clock, as a player shows them
    pixels: np.ndarray  # float32 (height, width, 3), RGB, 0..1, sRGB-coded


@dataclass(frozen=True)
class MediaInfo:
    height: int  # as a player shows it, and as read_frames yields it
    width: int
    fps: float
    duration: float | None  # the time at which the last frame ends; None for a still
    frames: int | None  # as many as are stored, of which damage may spoil some
    still: bool
    start: float = 0.0  # the time of the first frame, which sound may come before


class PendingFrame(NamedTuple):
    """A frame whose pixels are made only if it is kept."""

    time: float
    render: Callable[[int, int], np.ndarray | None]  # (height, width) -> pixels, unless damaged


class Source(Protocol):
    """One kind of media. Making one raises InputError if the file is unreadable."""

    info: MediaInfo

    def frames(self, start: float) -> Iterator[PendingFrame]:
        """Every frame from `start` seconds on, and perhaps some before it."""


def check_pixels(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{path}: {width} x {height} is over the limit of {MAX_PIXELS:,} pixels a frame. "
            "Scale it down first."
        )


def check_frames(path: Path, count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"{path}: over the limit of {MAX_FRAMES:,} frames. Cut it into parts.")


def refuse_camera_raw(path: Path) -> NoReturn:
    raise InputError(
        f"{path}: is a camera's raw file, in which only a preview could be read. "
        "Develop it to a 16-bit TIFF or PNG first, for example with dcraw or darktable."
    )


def upright(pixels: np.ndarray, exif_orientation: int) -> np.ndarray:
    if exif_orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if exif_orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if exif_orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def to_unit_range(samples: np.ndarray) -> np.ndarray:
    """A float32 copy in which an integer type's largest value is 1."""
    pixels = np.array(samples, dtype=np.float32, order="C")
    if samples.dtype.kind == "u":
        pixels /= np.iinfo(samples.dtype).max
    return pixels


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Three channels from (height, width), (height, width, 1) or (height, width, 3)."""
    pixels = np.atleast_3d(pixels)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels


def to_srgb(linear: np.ndarray) -> np.ndarray:
    linear = np.clip(linear, 0, 1)
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.minimum(curve, 12.92 * linear)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else pixels @ _LUMA


def to_samples(pixels: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Pixels in 0..1 as three channels of integers."""
    return np.rint(to_rgb(pixels) * np.iinfo(dtype).max).astype(dtype, order="C")


def resize(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize (H, W) or (H, W, C) as float32: area averaging to shrink, linear to grow."""
    if pixels.ndim not in (2, 3) or pixels.size == 0 or min(height, width) < 1:
        raise ValueError(f"cannot resize shape {pixels.shape} to {height} x {width}")
    resized: np.ndarray = np.ascontiguousarray(pixels, dtype=np.float32)
    # Shrinking and growing are separate passes: OpenCV averages areas only if neither side grows.
    shrunk = (min(height, pixels.shape[0]), min(width, pixels.shape[1]))
    for size, method in ((shrunk, cv2.INTER_AREA), ((height, width), cv2.INTER_LINEAR)):
        if resized.shape[:2] != size:
            resized = cv2.resize(resized, size[::-1], interpolation=method)
    return resized.reshape(height, width, *pixels.shape[2:])
