"""`watch` as users call it. Torch is imported only if an optic is to be simulated."""

import os
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Unpack

from veilcam import watch
from veilcam.core.addresses import redacted, without_credentials
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.keys import key
from veilcam.formats import Event, Scores, WatchKeywords, documented, read_toml
from veilcam.formats.watch import CAMERA_FIELDS, WATCH_FIELDS, WatchSettings
from veilcam.watch import Camera, LiveModel, exported

_PATH_KEYS = ("model", "log", "state", "ca_file")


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
    with _without_secrets():
        settings = _settings(source, options)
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
    with _without_secrets():
        settings = _settings(source, options)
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
    with _without_secrets():
        return watch.send_test(_settings(source, options))


@documented(WATCH_FIELDS)
def guide_watch(source: str | Path | None = None, **options: Unpack[WatchKeywords]) -> Path:
    """Serve a page that sets a camera up step by step, until it has written the settings file.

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

    with _without_secrets():
        return run_guide(source, options, lambda file, found: _settings(file, {}, found), _cameras)


def _settings(
    source: str | Path, options: Mapping[str, Any], document: dict[str, Any] | None = None
) -> WatchSettings:
    """`document` stands in for the contents of a settings file that is not written yet."""
    options = {
        name: expand_home(str(value)).absolute() if name in _PATH_KEYS else value
        for name, value in options.items()
        if value is not None
    }
    if isinstance(options.get("mqtt"), str):  # as a table, so that the file's other keys stay
        options["mqtt"] = {"url": options["mqtt"]}
    file, text = Path(source), str(source)
    named_after: Path | Literal["source"] | None
    if file.suffix.lower() == ".toml" and "://" not in text:
        values = _with_variables(read_toml(file) if document is None else document, file)
        name, named_after = _printable(file.stem), file.absolute()
        where, folder = text, file.parent
    else:
        # Each source has its own state and topics, which a new password leaves as they are.
        name, named_after = f"camera-{key(without_credentials(text))[:6]}", "source"
        values = {"camera": {"source": text}}
        where, folder = "watch", Path()
    if "name" in values | options:
        named_after = None
    values = {"name": name} | values
    # At the top of the file, a camera's key holds for every camera that lacks it.
    shared = {name: values.pop(name) for name in CAMERA_FIELDS.keys() & values.keys()}
    forced = {name: options.pop(name) for name in CAMERA_FIELDS.keys() & options.keys()}
    cameras = options.pop("camera", values.get("camera", []))
    values["camera"] = [
        _merged(_merged(shared, camera), forced) if isinstance(camera, dict) else camera
        for camera in (cameras if isinstance(cameras, list | tuple) else [cameras])
    ]
    return WatchSettings.checked(_merged(values, options), where, folder, named_after)


def _printable(stem: str) -> str:
    """A file's name may be longer than a monitor's, and need not be UTF-8."""
    return stem.encode(errors="replace").decode()[:64]


def _with_variables(value: Any, where: Path) -> Any:
    """`${NAME}` in any text stands for that environment variable, and `$${` for `${`."""

    def looked_up(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if found[2] not in os.environ:
            raise InputError(f"{where}: the environment has no variable {found[2]}. Set it.")
        return os.environ[found[2]]

    if isinstance(value, dict):
        return {name: _with_variables(item, where) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_variables(item, where) for item in value]
    return re.sub(r"(\$?)\$\{(\w+)\}", looked_up, value) if isinstance(value, str) else value


def _merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for name, value in changes.items():
        tables = isinstance(value, Mapping) and isinstance(values.get(name), Mapping)
        merged[name] = _merged(values[name], value) if tables else value
    return merged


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


@contextmanager
def _without_secrets() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(redacted(str(error))) from None
