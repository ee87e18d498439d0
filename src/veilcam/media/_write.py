"""Frames to a video, an image, a folder of images or a `.npy` array."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np

from veilcam.core.errors import InputError
from veilcam.core.files import staged
from veilcam.media._frame import Frame, to_samples
from veilcam.media.video._encode import ENCODINGS, write_video

_IMAGE_DEPTHS: dict[str, type[np.unsignedinteger]] = {
    ".png": np.uint16,
    ".tif": np.uint16,
    ".tiff": np.uint16,
    ".jpg": np.uint8,
    ".jpeg": np.uint8,
}
FRAME_NAME = "{:06d}.png"


def write_frames(
    path: Path, frames: Iterable[Frame], *, fps: float, start: float | None = 0.0
) -> list[float]:
    """Stream frames to `path`, whose suffix picks the format; no suffix means a folder of PNGs.

    A file is replaced, so a command writes into the draft of an `Output`.

    Args:
        path: The file, or a new or empty folder.
        frames: Their pixels may be grey, and are clipped to 0..1.
        fps: The nominal rate.
        start: The time given to the first frame, in seconds. None keeps its own.

    Returns:
        The times written.
    """
    path = Path(path)
    if not 0 < fps < math.inf:
        raise InputError(f"{path}: cannot be written at {fps} fps. Give a rate above 0.")
    write = _writer(path, fps)
    with staged(path) as draft:
        try:
            return write(draft, _checked(path, frames, start))
        except (OSError, av.FFmpegError) as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). "
                "Check the free space, or choose another format."
            ) from error


def _writer(path: Path, fps: float) -> Callable[[Path, Iterator[Frame]], list[float]]:
    suffix = path.suffix.lower()
    if not suffix:
        if path.is_file():
            raise InputError(f"{path}: a file of this name exists. Choose another name.")
        if any(path.glob("*")):
            raise InputError(f"{path}: this folder holds other files. Name a new or empty folder.")
        return _write_folder
    if path.is_dir():
        raise InputError(f"{path}: a folder of this name exists. Choose another name.")
    if suffix in ENCODINGS:
        return partial(write_video, fps=fps)
    if suffix in _IMAGE_DEPTHS:
        return partial(_write_still, shown_as=path)
    if suffix == ".npy":
        return write_array
    raise InputError(
        f"{path}: cannot write {suffix} files. Use {', '.join([*ENCODINGS, *_IMAGE_DEPTHS])} "
        "or .npy, or no suffix for a folder of PNGs."
    )


def _checked(path: Path, frames: Iterable[Frame], start: float | None) -> Iterator[Frame]:
    """At least one frame; all of one shape, in 0..1, at rising times from `start`."""
    shape = None
    origin = previous = -math.inf
    for time, pixels in frames:
        pixels = np.atleast_3d(np.asarray(pixels, dtype=np.float32))
        if shape is None:
            shape, origin = pixels.shape, 0.0 if start is None else time - start
        if pixels.shape != shape or shape[2:] not in ((1,), (3,)):
            raise ValueError(f"frames need one shape with 1 or 3 channels: {shape}, {pixels.shape}")
        if not time > previous:
            raise ValueError(f"frame times must rise: {time} follows {previous}")
        if np.isnan(pixels).any():
            raise ValueError(f"the frame at {time} s holds NaN")
        previous = time
        yield Frame(float(time - origin), pixels.clip(0, 1))
    if shape is None:
        raise InputError(f"{path}: there are no frames to write. Check the input.")


def _write_image(path: Path, pixels: np.ndarray) -> None:
    suffix = path.suffix.lower()
    samples = cv2.cvtColor(to_samples(pixels, _IMAGE_DEPTHS[suffix]), cv2.COLOR_RGB2BGR)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 98] if suffix in (".jpg", ".jpeg") else []
    encoded, data = cv2.imencode(suffix, samples, quality)
    if not encoded:
        raise OSError(0, "the encoder refused the picture")
    path.write_bytes(data.tobytes())


def _write_still(path: Path, frames: Iterator[Frame], shown_as: Path) -> list[float]:
    first = next(frames)
    if next(frames, None) is not None:
        raise InputError(
            f"{shown_as}: an image holds one frame, and there are more. "
            "Name a folder (no suffix) or a video instead."
        )
    _write_image(path, first.pixels)
    return [first.time]


def _write_folder(path: Path, frames: Iterator[Frame]) -> list[float]:
    path.mkdir()
    times = []
    for index, frame in enumerate(frames):
        _write_image(path / FRAME_NAME.format(index), frame.pixels)
        times.append(frame.time)
    return times


def write_array(path: Path, frames: Iterator[Frame]) -> list[float]:
    times: list[float] = []
    with path.open("wb") as file:
        for frame in frames:
            if not times:
                _write_array_header(file, (0, *frame.pixels.shape))
            file.write(frame.pixels.astype("<f4", copy=False).tobytes())
            times.append(frame.time)
        # NumPy pads the header so that the first axis can grow in place.
        file.seek(0)
        _write_array_header(file, (len(times), *frame.pixels.shape))
    return times


def _write_array_header(file: BinaryIO, shape: tuple[int, ...]) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
