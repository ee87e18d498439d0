"""An open container's video, decoded as it arrives."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import av
from av.container import InputContainer

from veilcam.media._frame import DEFAULT_FPS
from veilcam.media.cameras._connection import (
    MAX_LIVE_PIXELS,
    MAX_PICTURE_BYTES,
    Connection,
    Picture,
    StreamError,
    Video,
    check_size,
)
from veilcam.media.video._container import video_tracks
from veilcam.media.video._pixels import View
from veilcam.media.video._stream import RAW_STREAMS

PROBING = {"analyzeduration": "500000"}
_AGAIN_S = 0.005
_CAUGHT_UP_S, _LONGEST_CATCHING_UP_S = 0.3, 2.0
_LONGEST_STEP_S = 1.0
_MOST_PACKETS = 2000
_PLAYLIST_DELAY_S = 1.5  # a later segment may be noticed this much sooner than the first


class _Arrival(NamedTuple):
    packet: av.Packet | None  # None for anything but a picture
    time_s: float


def video_of(container: InputContainer, connection: Connection, recorded: bool = False) -> Video:
    if not (streams := video_tracks(container)):
        raise StreamError("it sends no video that can be decoded")
    stream, kind = streams[0], container.format.name
    decoder = stream.codec_context
    check_size(decoder.height, decoder.width)
    limit(decoder)
    arrivals, backlog_s = _arrivals(container, stream, connection), 0.0
    if not recorded:
        arrivals, backlog_s = _with_backlog(arrivals)
    return Video(
        _pictures(decoder, arrivals, connection, timed=recorded or kind not in RAW_STREAMS),
        partial(View.of, container, stream),
        float(rate) if (rate := stream.guessed_rate) and 1 <= rate <= 120 else DEFAULT_FPS,
        backlog_s + (_PLAYLIST_DELAY_S if kind == "hls" else 0),
        recorded,
    )


def limit(decoder: av.VideoCodecContext, **options: str) -> None:
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(MAX_LIVE_PIXELS), **options}


def decoded(decoder: av.VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
    """Damage would look like motion, so only sound frames are given."""
    try:
        return [frame for frame in decoder.decode(packet) if not frame.is_corrupt]
    except av.FFmpegError:  # until the first key frame, or after a loss
        return []


def _arrivals(
    container: InputContainer, stream: av.VideoStream, connection: Connection
) -> Iterator[_Arrival]:
    while True:
        try:
            # Asked for video alone, PyAV would never return from a stream of sound.
            for packet in container.demux():
                if connection.closed.is_set():
                    return
                # V4L2 empties a corrupt frame, and a decoder takes an empty packet for the end.
                wanted = packet.size and packet.stream.index == stream.index
                yield _Arrival(packet if wanted else None, connection.clock())
            return
        except av.BlockingIOError:  # AVFoundation does not wait for its next frame
            if connection.closed.wait(_AGAIN_S):
                return


def _with_backlog(arrivals: Iterator[_Arrival]) -> tuple[Iterator[_Arrival], float]:
    """Read on while packets come faster than they were filmed, to learn how old the first is."""
    held, failure = deque[_Arrival](), None
    size, filmed_s, backlog_s, grew_s, last_s = 0, 0.0, 0.0, math.inf, math.nan
    try:
        for packet, time_s in arrivals:
            if packet is None:
                if time_s - grew_s > _CAUGHT_UP_S:
                    break
                continue
            held.append(_Arrival(packet, time_s))
            ticks = packet.pts if packet.dts is None else packet.dts
            stamp_s = last_s if ticks is None else float(ticks * (packet.time_base or 0))
            filmed_s += stamp_s - last_s if 0 < stamp_s - last_s < _LONGEST_STEP_S else 0
            size, last_s, lead_s = size + packet.size, stamp_s, filmed_s - (time_s - held[0].time_s)
            if len(held) == 1 or lead_s > backlog_s + 0.05:
                backlog_s, grew_s = lead_s, time_s
            full = size > MAX_PICTURE_BYTES or len(held) > _MOST_PACKETS
            late = time_s - held[0].time_s > _LONGEST_CATCHING_UP_S
            if full or late or time_s - grew_s > _CAUGHT_UP_S:
                break
    except av.FFmpegError as error:
        failure = error

    def again() -> Iterator[_Arrival]:
        while held:
            yield held.popleft()
        if failure:
            raise failure
        yield from arrivals

    return again(), backlog_s


def _pictures(
    decoder: av.VideoCodecContext, arrivals: Iterable[_Arrival], connection: Connection, timed: bool
) -> Iterator[Picture]:
    for packet, arrived_s in arrivals:
        for frame in [] if packet is None else decoded(decoder, packet):
            yield Picture(frame, frame.time if timed else None, arrived_s)
    for frame in decoded(decoder, None):
        yield Picture(frame, frame.time if timed else None, connection.clock())
