"""One connection to a webcam or a network camera, as frames on the monotonic clock."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import NamedTuple

import av

from veilcam.core.addresses import WEBCAM
from veilcam.media._frame import Frame
from veilcam.media._read import Throttle, fitted
from veilcam.media.cameras._clock import FrameClock, StampRepair
from veilcam.media.cameras._connection import Connection, Picture, StreamError, Video
from veilcam.media.cameras._rtsp import open_rtsp
from veilcam.media.cameras._tls import network_trouble
from veilcam.media.cameras._webcam import open_webcam
from veilcam.media.video._container import silence_ffmpeg
from veilcam.media.video._pixels import Converter


class Feed(NamedTuple):
    frames: Iterator[Frame]
    width: int  # before shrinking
    recorded: bool  # a file on a web server, which ends, can wait, and may outrun the clock


@contextmanager
def open_feed(connection: Connection, longest_side: int, max_fps: float) -> Iterator[Feed]:
    """Connect, and wait for the first picture. Every failure is a `StreamError`.

    Args:
        connection: The camera. Until it is `closed`, one that sends no pictures is read for ever.
        longest_side: Larger frames are shrunk to fit this many pixels.
        max_fps: Frames are dropped to keep to this rate on average.
    """
    silence_ffmpeg()  # FFmpeg's messages quote the address
    try:
        with _open(connection) as video:
            if not (first := next(video.pictures, None)):
                raise StreamError("it sent no picture that can be decoded")
            convert = Converter(video.view(first.frame))
            timed = _timed(chain([first], video.pictures), video)
            throttle = Throttle(max_fps, video.fps)
            frames = (
                Frame(time_s, convert(frame, *fitted(*convert.view.size(frame), longest_side)))
                for time_s, frame in timed
                if throttle.admits(time_s)
            )
            yield Feed(frames, convert.view.size(first.frame)[1], video.recorded)
    except av.ExitError:
        raise StreamError("it does not answer") from None
    except av.FFmpegError as error:
        raise StreamError(error.strerror) from None
    except OSError as error:
        raise StreamError(network_trouble(error)) from None


def _open(connection: Connection) -> AbstractContextManager[Video]:
    if webcam := WEBCAM.fullmatch(connection.source):
        return open_webcam(webcam[1] or webcam[2] or webcam[3] or "0", connection)
    if connection.source.lower().startswith("rtsp"):
        return open_rtsp(connection)
    from veilcam.media.cameras._web import open_web  # httpx is slow to import

    return open_web(connection)


def _timed(pictures: Iterable[Picture], video: Video) -> Iterator[tuple[float, av.VideoFrame]]:
    clock, repair, time_s = FrameClock(video.fps, video.backlog_s), StampRepair(video.fps), None
    for frame, stamp_s, arrived_s in pictures:
        if video.recorded:
            step_s = repair.step(math.nan if stamp_s is None else stamp_s)
            time_s = arrived_s if time_s is None else time_s + step_s
        else:
            time_s = clock(stamp_s, arrived_s)
        yield time_s, frame
