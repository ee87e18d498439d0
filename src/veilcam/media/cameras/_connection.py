"""What every kind of camera is opened with, and what it gives."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av

from veilcam.media._frame import DEFAULT_FPS
from veilcam.media.video._pixels import View

MAX_LIVE_PIXELS = 4096 * 4096
MAX_PICTURE_BYTES = 16_000_000


class StreamError(Exception):
    """Its message never holds the address, where a password may be."""


@dataclass(frozen=True)
class Connection:
    """How to reach a camera, once.

    Attributes:
        source: A webcam or an address.
        timeout_s: The longest that one read may take.
        ca_file: The certificates to trust, in place of the system's.
        clock: The monotonic clock.
        closed: Set from another thread to end the connection.
    """

    source: str = field(repr=False)
    timeout_s: float
    ca_file: Path | None = None
    clock: Callable[[], float] = time.monotonic
    closed: threading.Event = field(default_factory=threading.Event)


class Picture(NamedTuple):
    frame: av.VideoFrame
    stamp_s: float | None  # on the camera's clock
    arrived_s: float


class Video(NamedTuple):
    pictures: Iterator[Picture]
    view: Callable[[av.VideoFrame], View] = lambda _first: View()
    fps: float = DEFAULT_FPS
    backlog_s: float = 0.0  # how old its first picture was when it arrived
    recorded: bool = False


def check_size(height: int, width: int) -> None:
    if height * width > MAX_LIVE_PIXELS:
        raise StreamError(
            f"its pictures are {width} x {height}, over the limit of {MAX_LIVE_PIXELS:,} pixels: "
            "choose a smaller stream"
        )
