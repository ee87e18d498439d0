"""A video file as frames on one rising clock, from any starting time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from av import FFmpegError, VideoFrame
from av.video.reformatter import ColorTrc

from veilcam._errors import InputError, warn
from veilcam.media._frame import MediaInfo, PendingFrame, check_frames, check_pixels
from veilcam.media._video_pixels import Converter, Orientation
from veilcam.media._video_stream import Track, open_track

_SEEK_MARGIN_S = 1.0


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False
        with open_track(path) as track:
            duration = track.duration()
            first = next(track.frames(), None)
            if first is None:
                raise InputError(
                    f"{path}: no frame of it decodes. Copy it again, or convert it to MP4."
                )
            self._origin = track.timestamp(first)
        count = round(duration * track.fps) if duration else None
        check_pixels(path, first.height, first.width)
        check_frames(path, count or 0)
        orientation = Orientation.of(first)
        self._convert = Converter(orientation)
        self._is_hdr = first.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
        height, width = orientation.size(first.height, first.width)
        self.info = MediaInfo(height, width, track.fps, duration, count, still=False)
        self._render(first, 16, 16)  # so that a probe finds colours that cannot be converted

    def frames(self, start: float) -> Iterator[PendingFrame]:
        if self._is_hdr:
            warn(f"{self._path}: HDR video is read without tone mapping, so it looks flat.")
        time = 0.0
        with self._decode_from(start) as (track, frames):
            for index, frame in enumerate(frames):
                check_pixels(self._path, frame.height, frame.width)
                stamped = self._time(track, frame)
                if stamped is not None and stamped > time:
                    time = stamped
                elif index:  # no timestamp, or a clock that stalled or went back
                    time += 1 / self.info.fps
                self._warn_of_damage(track, time)
                yield PendingFrame(time, partial(self._render, frame))
            self._warn_of_damage(track, time)

    @contextmanager
    def _decode_from(self, start: float) -> Iterator[tuple[Track, Iterator[VideoFrame]]]:
        """Frames from `start` or earlier. A seek may land late; then it is tried further back."""
        target = min(start, self.info.duration or start)
        margin = _SEEK_MARGIN_S
        while self._origin is not None and target > margin:
            with open_track(self._path) as track:
                frames = track.frames(seek=self._origin + target - margin)
                first = next(frames, None)
                landed = None if first is None else self._time(track, first)
                if first is not None and landed is not None and 0 <= landed <= start:
                    track.damaged = False  # what lies before a key frame cannot decode
                    yield track, chain([first], frames)
                    return
            margin *= 4
        with open_track(self._path) as track:
            yield track, track.frames()

    def _render(self, frame: VideoFrame, height: int, width: int) -> np.ndarray:
        try:
            return self._convert(frame, height, width)
        except FFmpegError as error:
            raise InputError(
                f"{self._path}: its colours cannot be converted to RGB ({error.strerror}). "
                "Convert it to an ordinary MP4."
            ) from error

    def _time(self, track: Track, frame: VideoFrame) -> float | None:
        timestamp = track.timestamp(frame)
        return None if timestamp is None or self._origin is None else timestamp - self._origin

    def _warn_of_damage(self, track: Track, time: float) -> None:
        if track.damaged and not self._warned:
            self._warned = True
            warn(
                f"{self._path}: damaged or cut short near {time:.1f} s; "
                "the frames that decode are used."
            )
