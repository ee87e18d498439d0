"""One way to read every kind of media, by time.

A video is read as a player shows it. Its default track counts, or else the largest in colour, and
never cover art or a preview. Both the container's and the codec's crop apply, pixels are made
square by changing the width, and untagged colour is BT.709 for HD and BT.601 otherwise. Times count
from the first picture or sound, unless the sound leads by less than a frame and 50 ms. Of a damaged
file, the frames that decode are used, with a warning.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.core.files import reading
from veilcam.media._frame import Frame, MediaInfo, Source, check_frames, refuse_camera_raw
from veilcam.media._paths import CAMERA_RAW_SUFFIXES, IMAGE_SUFFIXES
from veilcam.media.images._animation import open_image_file
from veilcam.media.images._heif import STILL_BRANDS, brand
from veilcam.media.images._sequence import FrameArray, FrameFolder
from veilcam.media.video._frames import VideoFile

# Many containers round frame times to the millisecond.
TIME_SLACK_S = 0.0005
# Later than any recording, and early enough for FFmpeg's 64-bit clock.
_LATEST_START_S = 1e9
_CANON_RAW_BRAND = b"crx "


def probe(path: Path) -> MediaInfo:
    """Return a recording's size, rate and length, decoding only its first frame.

    Args:
        path: A video, an image, a folder of numbered frames or a `.npy` array.
    """
    return _open(Path(path)).info


def read_frames(
    path: Path,
    *,
    start: float | None = None,
    end: float | None = None,
    longest_side: int | None = None,
    max_fps: float | None = None,
) -> Iterator[Frame]:
    """Stream the frames of a video, an image, a folder of numbered frames or a `.npy` array.

    Args:
        path: The recording. Every frame gets the size at which a player shows the first.
        start: The earliest time to keep, in seconds on the recording's clock.
        end: The time from which frames are no longer kept.
        longest_side: Larger frames are shrunk to fit this many pixels.
        max_fps: Frames are dropped to keep to this rate on average.
    """
    if longest_side is not None and longest_side < 1:
        raise InputError(f"longest_side is {longest_side}. Give at least 1 pixel.")
    if max_fps is not None and not max_fps > 0:
        raise InputError(f"max_fps is {max_fps}. Give a rate above 0.")
    if start is not None and not abs(start) < _LATEST_START_S:
        raise InputError(f"{path}: start is {start:g}. Give seconds, as a player shows them.")
    path = Path(path)
    source = _open(path)
    size = fitted(source.info.height, source.info.width, longest_side)
    throttle = Throttle(max_fps or math.inf, source.info.fps)
    return _select(path, source, start or 0.0, math.inf if end is None else end, size, throttle)


def _open(path: Path) -> Source:
    with reading(path):
        if path.is_dir():
            return FrameFolder(path)
        if not path.is_file():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty. Copy it again.")
        kind = brand(path)
    suffix = path.suffix.lower()
    if suffix in CAMERA_RAW_SUFFIXES or kind == _CANON_RAW_BRAND:
        refuse_camera_raw(path)
    # Phones often name a HEIC .jpg, and an AVIF may be a video.
    if kind in STILL_BRANDS or (kind is None and suffix in IMAGE_SUFFIXES):
        return open_image_file(path)
    return FrameArray(path) if suffix == ".npy" else VideoFile(path)


def fitted(height: int, width: int, longest_side: int | None) -> tuple[int, int]:
    scale = min(1.0, (longest_side or math.inf) / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


class Throttle:
    """Admits frames at no more than a given rate, without being upset by jitter in their times."""

    def __init__(self, max_fps: float, source_fps: float) -> None:
        self._period = 1 / max_fps
        self._jitter = min(self._period, 1 / source_fps) / 4
        self._due = -math.inf

    def admits(self, time: float) -> bool:
        if time < self._due - self._jitter:
            return False
        # A late frame keeps the schedule, so that 50 fps gives 30 and not 25; a gap restarts it.
        self._due = (self._due if time - self._due < self._period else time) + self._period
        return True


def _select(
    path: Path, source: Source, start: float, end: float, size: tuple[int, int], throttle: Throttle
) -> Iterator[Frame]:
    kept = 0
    if start < end:
        for count, pending in enumerate(source.frames(start), 1):
            check_frames(path, count)
            if pending.time >= end - TIME_SLACK_S:
                break
            if pending.time < start - TIME_SLACK_S or not throttle.admits(pending.time):
                continue
            if (pixels := pending.render(*size)) is not None:
                kept += 1
                yield Frame(pending.time, pixels)
    if not kept:
        until = "on" if end == math.inf else f"to {end:g} s"
        info = source.info
        late = f", with no picture before {info.start:g} s" if info.start else ""
        length = f" (it lasts {info.duration:g} s{late})" if info.duration else ""
        raise InputError(
            f"{path}: has no frames from {start:g} s {until}{length}. Correct start and end."
        )
