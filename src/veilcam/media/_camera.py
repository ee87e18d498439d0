"""One connection to a webcam or a network camera, as frames on the monotonic clock."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import av
from av.container import InputContainer

from veilcam.core.addresses import NETWORK, WEBCAM
from veilcam.media._frame import DEFAULT_FPS, MAX_PIXELS, Frame
from veilcam.media._read import Throttle, fitted
from veilcam.media.video._container import (
    container_crop,
    open_container,
    silence_ffmpeg,
    video_tracks,
)
from veilcam.media.video._pixels import Converter, View
from veilcam.media.video._stream import RAW_STREAMS

_BEHIND_S = 5.0


class StreamError(Exception):
    """Its message never holds the address, where a password may be."""


class Feed(NamedTuple):
    frames: Iterator[Frame]
    width: int  # before shrinking
    recorded: bool  # a file on a web server, which ends and can wait


@contextmanager
def open_feed(source: str, longest_side: int, max_fps: float, timeout_s: float) -> Iterator[Feed]:
    silence_ffmpeg()  # FFmpeg's messages quote the address
    options = {
        "protocol_whitelist": "http,https,tcp,tls,udp,rtp,crypto",
        "analyzeduration": "500000",
    }
    address, kind = _located(source)
    if address.startswith("rtsp"):  # PyAV 19 warns of options that a demuxer does not know
        # The camera then sends no sound at all.
        options |= {"allowed_media_types": "video", "rtsp_transport": "tcp"}
    try:
        with open_container(address, options, kind, timeout_s) as container:
            if not (streams := video_tracks(container)):
                raise StreamError("it sends no video that can be decoded")
            stream = streams[0]
            # A live stream may state a duration too, but only a file has a size.
            recorded = address.startswith("http") and bool(container.duration)
            recorded = recorded and (container.size or 0) > 0
            frames = _frames(container, stream, longest_side, max_fps, timeout_s, recorded)
            crop = container_crop(container, stream)
            width = stream.codec_context.width - crop.left - crop.right
            yield Feed(frames, round(width * float(stream.sample_aspect_ratio or 1)), recorded)
    except av.ExitError:
        raise StreamError(f"no picture for {timeout_s:g} s") from None
    except av.FFmpegError as error:
        raise StreamError(error.strerror) from None


def _located(source: str) -> tuple[str, str | None]:
    """What FFmpeg opens, and with which driver."""
    if not (webcam := WEBCAM.fullmatch(source)):
        return NETWORK.sub(lambda scheme: scheme[0].lower(), source, 1), None
    name = webcam[1] or webcam[2] or webcam[3] or "0"
    if sys.platform == "darwin":
        return f"{name}:none", "avfoundation"
    if sys.platform == "win32":
        return f"video={name}", "dshow"
    return f"/dev/video{name}" if name.isdigit() else name, "v4l2"


def _frames(
    container: InputContainer,
    stream: av.VideoStream,
    longest_side: int,
    max_fps: float,
    timeout_s: float,
    waits: bool,
) -> Iterator[Frame]:
    timed = container.format.name not in RAW_STREAMS
    throttle = Throttle(max_fps, float(stream.guessed_rate or DEFAULT_FPS))
    stamp_s: float | None = None
    convert, time_s = None, -math.inf
    for frame in _decoded(container, stream, timeout_s):
        if frame.height * frame.width > MAX_PIXELS:
            raise StreamError(f"its pictures are over the limit of {MAX_PIXELS:,} pixels")
        # Frames arrive in bursts, so the camera has to say how far apart they are.
        now_s, before_s, stamp_s = time.monotonic(), stamp_s, frame.time if timed else None
        if stamp_s is not None and before_s is not None and 0 < stamp_s - before_s < timeout_s:
            time_s += stamp_s - before_s
            time_s = now_s if time_s < now_s - _BEHIND_S and not waits else time_s
        else:
            time_s = max(now_s, time_s + 1e-3)
        if throttle.admits(time_s):
            convert = convert or Converter(View.of(container, stream, frame))
            size = convert.view.size(frame)
            yield Frame(time_s, convert(frame, *fitted(*size, longest_side)))


def _decoded(
    container: InputContainer, stream: av.VideoStream, timeout_s: float
) -> Iterator[av.VideoFrame]:
    stream.codec_context.thread_count = 1
    waiting_since_s = time.monotonic()
    for packet in container.demux(stream):
        frames = []
        with suppress(av.InvalidDataError):  # until the first key frame, or after a loss
            frames = packet.decode()
        if frames:
            yield from frames
            waiting_since_s = time.monotonic()
        elif time.monotonic() - waiting_since_s > 2 * timeout_s:
            raise StreamError("what it sends does not decode")
