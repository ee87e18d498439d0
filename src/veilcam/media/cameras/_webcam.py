"""This machine's own cameras."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import av
from av.container import InputContainer

from veilcam.media.cameras._connection import Connection, StreamError, Video
from veilcam.media.cameras._demux import PROBING, video_of
from veilcam.media.video._container import open_container

# AVFoundation takes only the highest rate of one of the camera's modes. FFmpeg's default is 29.97.
_MAC_MODES = [
    {"framerate": rate, **size}
    for rate in ("30", "25", "ntsc", "24", "20", "15", "60", "50", "10")
    for size in ({"video_size": "640x480"}, {"video_size": "1280x720"}, {})
]


class Webcam(NamedTuple):
    source: str  # as `watch` takes it
    description: str


def list_webcams() -> list[Webcam]:
    """Return the cameras that are plugged into this machine."""
    try:
        devices = av.enumerate_input_devices(_driver())
    except (av.FFmpegError, ValueError):  # there is none, or no driver
        return []
    found = [
        Webcam(f"webcam:{device.name.removeprefix('/dev/video')}", device.description)
        for device in devices
        if "video" in (device.media_types or ["video"])
        and not re.match(r"Capture screen \d", device.description)
    ]
    return sorted(found, key=lambda webcam: (len(webcam.source), webcam.source))


@contextmanager
def open_webcam(name: str, connection: Connection) -> Iterator[Video]:
    with _opened(name, connection.timeout_s) as container:
        yield video_of(container, connection)


def _driver() -> str:
    return {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


def _opened(name: str, timeout_s: float) -> InputContainer:
    driver = _driver()
    if driver == "dshow":
        return open_container(f"video={name}", PROBING, driver, timeout_s)
    if driver == "v4l2":
        device = f"/dev/video{name}" if name.isdigit() else name
        return open_container(device, PROBING, driver, timeout_s)
    for mode in _MAC_MODES:
        with suppress(av.FFmpegError):  # every refusal has the same error code
            return open_container(f"{name}:none", PROBING | mode, driver, timeout_s)
    raise StreamError(
        "it opens at no usual frame rate: check that it is plugged in, and allowed in "
        "System Settings under Privacy & Security, Camera"
    )
