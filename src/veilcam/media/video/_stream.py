"""The video track of a local file: its timestamps, and what decodes."""

import math
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import SupportsFloat

import av
import numpy as np
from av.container import InputContainer

from veilcam.core.errors import InputError
from veilcam.media._frame import DEFAULT_FPS, MAX_FRAMES, check_pixels
from veilcam.media.video._container import open_container, stated_duration, video_tracks
from veilcam.media.video._pixels import View
from veilcam.media.video._timeline import presentation_order

# Streams with no timestamps: FFmpeg makes them up, at this rate unless the stream states one.
RAW_STREAMS = ("h264", "hevc", "jpeg_pipe", "mjpeg", "mpjpeg")
RAW_STREAM_FPS = 25.0
# The comment in a file of ours whose first frame is late. Without sound, nothing else in it says
# that its clock starts at 0 and not with that frame.
CLOCK_FROM_ZERO = "veilcam: times count from 0"

# No playlists: they would make FFmpeg open other files or addresses.
_CONTAINERS = "asf,avi,dhav,dv,flv,gif,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,"
_CONTAINERS += ",".join(["yuv4mpegpipe", *RAW_STREAMS])
# A header's length may be out by this much in an undamaged file.
_SLACK_FRAMES = 4
_ENCODER_DELAY_S = 0.05
_LONGEST_BOUNDARY = 80  # bytes; multipart JPEG ends with one, which FFmpeg takes for an error
_CLOCK_RATES_FROM = 1000  # so high a "frame rate" in a header is the unit of its timestamps


class Track:
    """Decodes what it can, and notes in `damaged` whether anything was lost."""

    def __init__(self, container: InputContainer, streams: list[av.VideoStream]) -> None:
        self._container = container
        self._stream = stream = streams[0]
        self._tick = float(stream.time_base or 1 / av.time_base)
        self._format = container.format.name.split(",")[0]
        self._reached, self._bytes_read = 0.0, 0
        self.damaged = False
        self.has_alternatives = len(streams) > 1
        self.is_raw = self._format in RAW_STREAMS
        self.codec_fps = next(_plausible(stream.codec_context.framerate), None)
        self.header_rates = list(_plausible(stream.guessed_rate, stream.average_rate))

    def view(self, first: av.VideoFrame) -> View:
        return View.of(self._container, self._stream, first)

    def frames(self, seek: float | None = None) -> Iterator[av.VideoFrame]:
        """From the beginning, or from a key frame near the timestamp `seek`."""
        try:
            if seek is not None:
                self._container.seek(int(seek / self._tick), stream=self._stream)
            for packet in self._packets():
                self._note(packet)
                yield from self._decode(packet)
        except av.FFmpegError:
            unread = (self._container.size or 0) - self._bytes_read
            self.damaged |= self._format != "mpjpeg" or unread > _LONGEST_BOUNDARY
        yield from self._decode(None)
        self.damaged |= self._reached < self._promised_end() - self._slack_s

    def timestamp(self, frame: av.VideoFrame) -> float:
        """Return a frame's timestamp in seconds, or NaN."""
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        return self._seconds(frame.dts if self._format == "avi" else frame.pts)

    def lead_in(self, first: float, fps: float) -> float:
        """Return how long a player runs before it shows the frame with the timestamp `first`."""
        if math.isnan(first):
            return 0.0
        if self._format == "avi":  # where reordered frames also delay the first timestamp
            index = self._stream.index_entries
            return max(0.0, self._seconds(index[0].timestamp)) if len(index) else 0.0
        comments = (v for key, v in self._container.metadata.items() if key.lower() == "comment")
        if CLOCK_FROM_ZERO in comments:
            return max(0.0, first)
        starts = [first]
        for stream in (self._stream, *self._container.streams.audio):
            if stream.start_time is not None and stream.time_base:
                start = stream.start_time * float(stream.time_base)
                # Sound that ends before the video begins runs on a clock of its own.
                if start + (stated_duration(stream) or math.inf) >= first:
                    starts.append(start)
        # Sound starts a little early, or below 0, by its encoder's delay. That shifts no label.
        lead_in = first - max(min(starts), min(first, 0.0))
        return lead_in if lead_in >= min(1 / fps, _ENCODER_DELAY_S) else 0.0

    def indexed_stamps(self) -> np.ndarray | None:
        """Return the seconds from the first frame to each, if a whole index spaces them evenly."""
        index = self._stream.index_entries
        if self._format not in ("avi", "mov") or not 1 < len(index) == self._stream.frames:
            return None
        if index[-1].pos + index[-1].size > (self._container.size or 0):
            return None
        ticks = np.fromiter((entry.timestamp for entry in index if not entry.is_discard), np.int64)
        if len(ticks) < len(index) or np.ptp(np.diff(ticks)):
            return None
        stamps = (ticks - ticks[0]) * self._tick
        return stamps if abs(stamps[-1] - stated_duration(self._stream)) < self._slack_s else None

    def scanned_stamps(self, first: float) -> tuple[np.ndarray, float]:
        """Read every packet of a newly opened track, and decode none.

        Returns:
            The seconds from the frame with the timestamp `first` to each frame (NaN where there is
            no timestamp), and how long the last frame is shown (0 if the file does not say).
        """
        shown, decoded, first_key, last = array("d"), array("d"), None, (-math.inf, 0)
        with suppress(av.FFmpegError):  # reading stops here too, and warns
            for packet in self._packets():
                if not packet.is_discard:
                    if first_key is None and packet.is_keyframe:
                        first_key = len(shown)
                    shown.append(self._seconds(packet.pts))
                    decoded.append(self._seconds(packet.dts))
                    last = max(last, (shown[-1], packet.duration or 0))
        if not shown:
            return np.array([math.nan]), 0.0
        if self._format == "avi" or np.isnan(shown).any():
            stamps = np.asarray(decoded)[first_key:]
            stamps = stamps - next((stamp for stamp in stamps if not math.isnan(stamp)), 0.0)
        else:
            stamps = presentation_order(np.asarray(shown), np.asarray(decoded)) - first
            stamps = stamps[np.argmax(stamps >= 0) :]  # those before do not decode
        # Elsewhere, a packet's duration only repeats the rate in the header.
        return stamps, last[1] * self._tick if self._format in ("gif", "mov") else 0.0

    @property
    def _slack_s(self) -> float:
        return _SLACK_FRAMES / min(self.header_rates, default=DEFAULT_FPS)

    def _seconds(self, ticks: int | None) -> float:
        return math.nan if ticks is None or self.is_raw else ticks * self._tick

    def _packets(self) -> Iterator[av.Packet]:
        # An empty packet would tell the decoder that the stream is over.
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def _note(self, packet: av.Packet) -> None:
        self.damaged |= packet.is_corrupt
        self._bytes_read = (packet.pos or 0) + packet.size
        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is not None:
            self._reached = max(self._reached, (ticks + (packet.duration or 0)) * self._tick)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    def _promised_end(self) -> float:
        if self._format == "avi":
            # FFmpeg shortens a cut AVI's duration, not its count. A huge count is a placeholder.
            count = self._stream.frames
            return count * self._tick if count <= MAX_FRAMES else 0.0
        # With sound, the overall duration may be the sound's.
        silent = len(self._container.streams) == 1
        overall = (self._container.duration or 0) / av.time_base
        return stated_duration(self._stream) or (overall if silent else 0.0)


def _plausible(*rates: SupportsFloat | None) -> Iterator[float]:
    return (float(rate) for rate in rates if rate and 0 < float(rate) < _CLOCK_RATES_FROM)


def open_file(path: Path) -> InputContainer:
    options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
    return open_container(f"file:{path.absolute()}", options)


@contextmanager
def open_track(path: Path) -> Iterator[Track]:
    try:
        container = open_file(path)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: not a readable video ({error.strerror}). "
            "If it was cut short, copy it again; otherwise convert it to MP4."
        ) from error
    with container:
        if not (streams := video_tracks(container)):
            raise InputError(f"{path}: holds no video that can be decoded. Convert it to MP4.")
        check_pixels(path, streams[0].codec_context.height, streams[0].codec_context.width)
        yield Track(container, streams)
