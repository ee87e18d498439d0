"""`watch` as users call it. Torch is imported only if an optic is to be simulated."""

from collections.abc import Generator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

from veilcam import watch
from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores, WatchKeywords, documented
from veilcam.formats.watch import WATCH_FIELDS, WatchSettings
from veilcam.formats.watch.reading import read_settings, without_secrets
from veilcam.watch import Camera, LiveModel, exported


@documented(WATCH_FIELDS)
def run_watch(
    source: str | Path, **options: Unpack[WatchKeywords]
) -> Generator[Event | Scores, None, None]:
    """Watch cameras or a recording, and send each event to the outputs that are set up.

    Args:
        source: "webcam", an rtsp:// or http:// address, a video, "-" for single-pixel readings on
            standard input, or a TOML file of cameras. The options are that file's keys, and win
            over it. For `webhook` and `mqtt`, a dict with the key "url" gives further settings.
        **options

    Returns:
        A generator of the events, and with `scores` of the scores. Closing it stops everything.

    >>> for event in run_watch("webcam", no_movement_minutes=30):  # doctest: +SKIP
    ...     print(event.label, event.type)
    """
    with without_secrets():
        settings = read_settings(source, options)
        yield from watch.watch(settings, _cameras(settings))


@documented(WATCH_FIELDS)
def set_up_watch(source: str | Path, **options: Unpack[WatchKeywords]) -> dict[str, float]:
    """Record how sharp each camera is with its film on, so that `watch` notices its removal.

    Args:
        source: As for `run_watch`.
        **options

    Returns:
        The sharpness of each camera, by its name.
    """
    with without_secrets():
        settings = read_settings(source, options)
        return watch.set_up(settings, _cameras(settings))


@documented(WATCH_FIELDS)
def send_test_alert(
    source: str | Path, **options: Unpack[WatchKeywords]
) -> tuple[Event, dict[str, str]]:
    """Send a test event to every output that is set up. No camera is opened.

    Args:
        source: As for `run_watch`.
        **options

    Returns:
        The event, and by each output's name what went wrong there, or "" if it arrived.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     send_test_alert("webcam", log=folder)[1]
    {'log': ''}
    """
    with without_secrets():
        return watch.send_test(read_settings(source, options))


@documented(WATCH_FIELDS)
def guide_watch(source: str | Path | None = None, **options: Unpack[WatchKeywords]) -> Path:
    """Serve a page that sets a camera up step by step, until it has written the settings file.

    It shows no picture, only a map of motion 16 cells wide, and never searches the network. It
    writes the file when you press Save, and keeps its other cameras, contacts and comments. What
    you type is taken literally, and a file that gains a secret becomes readable by its owner only.

    Args:
        source: A camera, a video that stands in for one, or a TOML file to write or to extend.
            By default the page asks for the camera, and the file is home.toml. The options go
            into that file, and `page` also says where the guide listens.
        **options

    Returns:
        The settings file.

    >>> guide_watch("home.toml", page={"host": "0.0.0.0"})  # doctest: +SKIP
    """
    from veilcam.watch.guide import run_guide

    with without_secrets():
        return run_guide(
            source, options, lambda file, found: read_settings(file, {}, found), _cameras
        )


def _cameras(settings: WatchSettings) -> list[Camera]:
    load, cameras = cache(lambda folder: LiveModel(exported(folder))), []
    for camera in settings.camera:
        model, optic = load(camera.model), None
        if camera.simulate:
            if not find_spec("torch"):
                raise InputError("Simulating an optic takes torch. Install veilcam in full.")
            from veilcam.deploy import simulator

            optic = simulator(camera.simulate, model.settings)
        cameras.append(Camera(camera, model, optic))
    return cameras
