"""Video files: opening, timing, seeking and damage."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import ColorTrc
from av.video.stream import VideoStream

from veilcam._errors import InputError, warn
from veilcam.media._frame import (
    DEFAULT_FPS,
    MediaInfo,
    PendingFrame,
    check_frames,
    check_pixels,
)
from veilcam.media._video_pixels import Converter, Orientation

# No playlists: they would make FFmpeg open other files or addresses.
_CONTAINERS = (
    "asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,"
    "jpeg_pipe,nut,ogg,yuv4mpegpipe"
)
_SEEK_MARGIN_S = 1.0
# A file that ends this much before its header says was cut short.
_SHORTFALL_FRAMES = 4


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with _open(path) as (container, stream):
            # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
            self._by_decode_time = container.format.name == "avi"
            first = next(_Decoder(container, stream).frames(), None)
            if first is None:
                raise InputError(
                    f"{path}: no frame of it decodes. Copy it again, or convert it to MP4."
                )
            check_pixels(path, first.height, first.width)
            self._origin = self._timestamp(first)
            self._orientation = Orientation.of(first)
            self._high_dynamic_range = first.color_trc in (
                ColorTrc.SMPTE2084,
                ColorTrc.ARIB_STD_B67,
            )
            fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
            duration = _declared_duration(container, stream)
        frames = round(duration * fps) if duration else None
        height, width = self._orientation.size(first.height, first.width)
        self.info = MediaInfo(height, width, fps, duration, frames, still=False)
        check_frames(path, frames or 0)

    def frames(self, start: float) -> Iterator[PendingFrame]:
        if self._high_dynamic_range:
            warn(f"{self._path}: HDR video is read without tone mapping, so it looks flat.")
        convert = Converter(self._orientation)
        interval = 1 / self.info.fps
        time: float | None = None
        with self._decode_from(start) as (decoder, frames):
            for frame in frames:
                check_pixels(self._path, frame.height, frame.width)
                stamped = self._time(frame)
                if time is None:
                    time = stamped or 0.0
                else:
                    time = stamped if stamped is not None and stamped > time else time + interval
                if decoder.damaged and time >= start:
                    decoder.report(self._path, time)
                yield PendingFrame(time, partial(convert, frame))
            end = (time or 0.0) + interval
            if decoder.damaged or self._ends_early(decoder):
                decoder.report(self._path, end)

    def _ends_early(self, decoder: "_Decoder") -> bool:
        declared = decoder.declared_end()
        slack = _SHORTFALL_FRAMES / self.info.fps
        return declared is not None and decoder.reached < declared - slack

    @contextmanager
    def _decode_from(self, start: float) -> Iterator[tuple["_Decoder", Iterator[av.VideoFrame]]]:
        """Frames from `start` or earlier. A seek may land late; then it is tried further back."""
        margin = _SEEK_MARGIN_S
        while self._origin is not None and start > margin:
            with _open(self._path) as (container, stream):
                decoder = _Decoder(container, stream)
                frames = decoder.frames(seek=self._origin + start - margin)
                first = next(frames, None)
                if first and (landed := self._time(first)) is not None and 0 <= landed <= start:
                    decoder.damaged = False  # frames before a key frame cannot decode
                    yield decoder, chain([first], frames)
                    return
            margin *= 4
        with _open(self._path) as (container, stream):
            decoder = _Decoder(container, stream)
            yield decoder, decoder.frames()

    def _timestamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.dts if self._by_decode_time else frame.pts
        return None if ticks is None or not frame.time_base else float(ticks * frame.time_base)

    def _time(self, frame: av.VideoFrame) -> float | None:
        timestamp = self._timestamp(frame)
        return None if timestamp is None or self._origin is None else timestamp - self._origin


class _Decoder:
    """Decodes what it can of a stream, and notes whether anything was lost."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._time_base = stream.time_base
        self._reported = False
        self.damaged = False
        self.reached = 0.0  # the container's clock at the end of the latest packet

    def frames(self, seek: float | None = None) -> Iterator[av.VideoFrame]:
        try:
            if seek is not None and self._time_base:
                self._container.seek(int(seek / self._time_base), stream=self._stream)
            for packet in self._container.demux(self._stream):
                if packet.size:  # an empty packet would tell the decoder that the stream is over
                    self._note(packet)
                    yield from self._decode(packet)
        except av.FFmpegError:
            self.damaged = True
        yield from self._decode(None)

    def _note(self, packet: av.Packet) -> None:
        self.damaged |= packet.is_corrupt
        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is not None and self._time_base:
            end = float((ticks + (packet.duration or 0)) * self._time_base)
            self.reached = max(self.reached, end)

    def _decode(self, packet: av.Packet | None) -> Iterator[av.VideoFrame]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return
        for frame in frames:
            self.damaged |= frame.is_corrupt
            if self._time_base:
                frame.time_base = self._time_base  # flushed frames come without one
            yield frame

    def declared_end(self) -> float | None:
        """Where the header says that the picture ends, unless it may be speaking of the sound."""
        if self._stream.duration or len(self._container.streams) == 1:
            return _declared_duration(self._container, self._stream)
        return _tagged_duration(self._stream)

    def report(self, path: Path, time: float) -> None:
        if not self._reported:
            self._reported = True
            warn(
                f"{path}: damaged or cut short near {time:.1f} s; the frames that decode are used."
            )


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": _CONTAINERS,
        # FFmpeg otherwise decodes a little sound while it examines a file.
        "codec_whitelist": _video_decoders(),
    }
    try:
        container = av.open(
            f"file:{path.absolute()}", container_options=options, metadata_errors="replace"
        )
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: not a readable video ({error.strerror}). "
            "If it was cut short, copy it again; otherwise convert it to MP4."
        ) from error
    with container:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        if not streams:
            raise InputError(f"{path}: holds no video that can be decoded. Convert it to MP4.")
        check_pixels(path, streams[0].height, streams[0].width)
        yield container, streams[0]


@cache
def _video_decoders() -> str:
    names = []
    for name in av.codecs_available:
        try:
            codec = av.Codec(name, "r")
        except ValueError:  # an encoder only
            continue
        if codec.type == "video":
            names.append(codec.name)
    return ",".join(names)


def _declared_duration(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.duration > 0 and stream.time_base:
        return float(stream.duration * stream.time_base)
    overall = container.duration / av.time_base if (container.duration or 0) > 0 else None
    return _tagged_duration(stream) or overall


def _tagged_duration(stream: VideoStream) -> float | None:
    """Matroska keeps a track's length in a tag, as hours:minutes:seconds."""
    try:
        hours, minutes, seconds = stream.metadata.get("DURATION", "").split(":")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds)
    except ValueError:
        return None
