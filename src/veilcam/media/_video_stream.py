"""The picture track of a local file: what its header claims, and what decodes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from veilcam._errors import InputError
from veilcam.media._container import main_stream, open_container
from veilcam.media._frame import DEFAULT_FPS, MAX_FRAMES, check_pixels

# No playlists: they would make FFmpeg open other files or addresses.
_CONTAINERS = (
    "asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,"
    "jpeg_pipe,nut,ogg,yuv4mpegpipe"
)
# A header's length may be out by this much in an undamaged file.
_SLACK_FRAMES = 4


class Track:
    """Decodes what it can, and notes in `damaged` whether anything was lost."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._tick = float(stream.time_base or 1 / av.time_base)
        self._is_avi = container.format.name == "avi"
        self._reached = 0.0
        self.damaged = False
        # An AVI's average rate counts the empty frames that pad it.
        rate = None if self._is_avi else stream.average_rate
        self.fps = float(rate or stream.guessed_rate or DEFAULT_FPS)

    def frames(self, seek: float | None = None) -> Iterator[av.VideoFrame]:
        """From the beginning, or from a key frame near the timestamp `seek`."""
        try:
            if seek is not None:
                self._container.seek(int(seek / self._tick), stream=self._stream)
            for packet in self._container.demux(self._stream):
                if packet.size:  # an empty packet would tell the decoder that the stream is over
                    self._note(packet)
                    yield from self._decode(packet)
        except av.FFmpegError:
            self.damaged = True
        yield from self._decode(None)
        self.damaged |= self._reached < self._promised_end() - _SLACK_FRAMES / self.fps

    def timestamp(self, frame: av.VideoFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = frame.dts if self._is_avi else frame.pts
        return None if ticks is None else float(ticks * self._tick)

    def duration(self) -> float | None:
        """Seconds, where the header says and can be believed."""
        if self._is_avi:
            # Its frame count is often wrong, so the index has to bear it out.
            index = self._stream.index_entries
            indexed = float(index[-1].timestamp * self._tick) if len(index) else 0.0
            if abs(indexed - self._own_duration()) > _SLACK_FRAMES / self.fps:
                return None
        return self._own_duration() or self._overall_duration() or None

    def _note(self, packet: av.Packet) -> None:
        self.damaged |= packet.is_corrupt
        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is not None:
            end = float((ticks + (packet.duration or 0)) * self._tick)
            self._reached = max(self._reached, end)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    def _promised_end(self) -> float:
        if self._is_avi:
            # FFmpeg shortens a cut AVI's duration, not its count. A huge count is a placeholder.
            count = self._stream.frames
            return float(count * self._tick) if count <= MAX_FRAMES else 0.0
        # With sound, the overall duration may be the sound's.
        silent = len(self._container.streams) == 1
        return self._own_duration() or (self._overall_duration() if silent else 0.0)

    def _own_duration(self) -> float:
        if self._stream.duration and self._stream.duration > 0:
            return float(self._stream.duration * self._tick)
        try:  # Matroska keeps it in a tag
            hours, minutes, seconds = self._stream.metadata.get("DURATION", "").split(":")
            return 3600 * int(hours) + 60 * int(minutes) + float(seconds)
        except ValueError:
            return 0.0

    def _overall_duration(self) -> float:
        return max(self._container.duration or 0, 0) / av.time_base


@contextmanager
def open_track(path: Path) -> Iterator[Track]:
    options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
    try:
        container = open_container(f"file:{path.absolute()}", options)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: not a readable video ({error.strerror}). "
            "If it was cut short, copy it again; otherwise convert it to MP4."
        ) from error
    with container:
        if (stream := main_stream(container)) is None:
            raise InputError(f"{path}: holds no video that can be decoded. Convert it to MP4.")
        check_pixels(path, stream.codec_context.height, stream.codec_context.width)
        yield Track(container, stream)
