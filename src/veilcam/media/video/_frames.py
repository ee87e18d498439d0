"""A video file as frames on one rising clock, from any starting time."""

import math
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from av import FFmpegError, VideoFrame
from av.video.reformatter import ColorTrc

from veilcam.core.errors import InputError, warn
from veilcam.core.keys import file_version
from veilcam.media._frame import DEFAULT_FPS, MediaInfo, PendingFrame, check_frames, check_pixels
from veilcam.media._paths import sidecar_path
from veilcam.media._sidecar import given_rate
from veilcam.media.video._pixels import Converter
from veilcam.media.video._stream import RAW_STREAM_FPS, Track, open_track
from veilcam.media.video._timeline import Timeline, measured_rate, next_time, timeline

_SEEK_MARGIN_S = 1.0
_SAME_TIME_S = 1e-6
_REMEMBERED_FROM_BYTES = 10_000_000  # a long recording is opened again for each of its rows


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False
        with ExitStack() as opened:
            track = opened.enter_context(open_track(path))
            first = next(frames := track.frames(), None)
            if first is None:
                raise InputError(
                    f"{path}: no frame of it decodes. Copy it again, or convert it to MP4."
                )
            check_pixels(path, first.height, first.width)
            self._convert = Converter(track.view(first))
            self._timeline = _measure(path, track, first)
            self._origin = track.timestamp(first) - self._timeline.start
            # A reading from the start goes on from here, since a key frame is slow to decode.
            self._begun: list[tuple[Track, Iterator[VideoFrame]]] = [
                (track, chain([first], frames))
            ]
            self._close_begun = weakref.finalize(self, opened.pop_all().close)
        if track.has_alternatives:
            warn("holds several video tracks; only the main one is read.", about=path)
        start, end, fps, count, _ = self._timeline
        height, width = self._convert.view.size(first)
        check_pixels(path, height, width)
        check_frames(path, count)
        self._is_hdr = first.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
        self.info = MediaInfo(height, width, fps, end, count, still=False, start=start)
        self._render(first, 16, 16)  # so that a probe finds colours that cannot be converted

    def frames(self, start: float) -> Iterator[PendingFrame]:
        if self._is_hdr:
            warn("HDR video is read without tone mapping, so it looks flat.", about=self._path)
        time = self.info.start
        with self._decode_from(start) as (track, frames):
            for index, frame in enumerate(frames):
                check_pixels(self._path, frame.height, frame.width)
                stamp = track.timestamp(frame) - self._origin
                if index or stamp > time + _SAME_TIME_S:
                    time = next_time(time, stamp, self.info.fps)
                self._warn_of_damage(track, time)
                yield PendingFrame(time, partial(self._render, frame))
            self._warn_of_damage(track, time)

    @contextmanager
    def _decode_from(self, start: float) -> Iterator[tuple[Track, Iterator[VideoFrame]]]:
        """Frames from `start` or earlier. A seek may land late; then it is tried further back."""
        target = min(start, self._timeline.end)
        margin = _SEEK_MARGIN_S
        while self._timeline.seekable and target - margin > self.info.start:
            with open_track(self._path) as track:
                frames = track.frames(seek=self._origin + target - margin)
                first = next(frames, None)
                if first is not None and 0 <= track.timestamp(first) - self._origin <= start:
                    track.damaged = False  # what lies before a key frame cannot decode
                    yield track, chain([first], frames)
                    return
            margin *= 4
        if self._begun:
            with ExitStack() as opened:
                opened.callback(self._close_begun)
                yield self._begun.pop()
        else:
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

    def _warn_of_damage(self, track: Track, time: float) -> None:
        if track.damaged and not self._warned:
            self._warned = True
            warn(
                f"damaged or cut short near {time:.1f} s; the frames that decode are used.",
                about=self._path,
            )


def _measure(path: Path, track: Track, first: VideoFrame) -> Timeline:
    first_stamp = track.timestamp(first)
    stamps, last_shown_s = track.indexed_stamps(), 0.0
    if stamps is None:
        scan = _scan if path.stat().st_size < _REMEMBERED_FROM_BYTES else _remembered_scan
        version = file_version(path)
        stamps, last_shown_s = scan(path.absolute(), 0.0 if track.is_raw else first_stamp, version)
    if track.is_raw:
        fps = given_rate(path) or track.codec_fps
        if not fps and len(stamps) > 1:
            warn(
                f"states no frame rate, so {RAW_STREAM_FPS:g} fps is a guess.",
                about=path,
                details=f'To give the rate, write {{"fps": 30}} into {sidecar_path(path).name}.',
            )
        return timeline(stamps, 0.0, fps or RAW_STREAM_FPS, 0.0)
    fps = measured_rate(stamps, track.header_rates) or [*track.header_rates, DEFAULT_FPS][0]
    if first.interlaced_frame and math.isclose(fps / 2, track.codec_fps or 0, rel_tol=0.01):
        stamps, fps, last_shown_s = stamps[::2], fps / 2, 0.0  # a packet for each field
    start = track.lead_in(first_stamp, fps)
    return timeline(stamps + start, start, fps, last_shown_s)


def _scan(path: Path, first_stamp: float, _version: tuple[int, ...]) -> tuple[np.ndarray, float]:
    with open_track(path) as track:
        return track.scanned_stamps(first_stamp)


_remembered_scan = lru_cache(maxsize=16)(_scan)
