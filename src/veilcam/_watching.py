"""`watch` as users call it. Torch is imported only if an optic is to be simulated."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from veilcam import watch
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.keys import key
from veilcam.formats import Event, Scores, read_toml
from veilcam.watch import Camera, CameraSettings, LiveModel, WatchSettings, exported, redacted

_CAMERA_KEYS = CameraSettings.model_fields.keys() - {"name", "source"}
_PATH_KEYS = ("model", "log", "state")


def run_watch(source: str | Path, **options: Any) -> Generator[Event | Scores, None, None]:
    """Watch a camera, a recording, or the cameras of a TOML file, and yield each event.

    `options` are the keys of that file, and win over it. Events also go to the outputs that are
    set up. Leaving the loop stops everything.
    """
    with _without_secrets():
        settings = _settings(source, options)
        yield from watch.watch(settings, _cameras(settings))


def set_up_watch(source: str | Path, **options: Any) -> dict[str, float]:
    """Record how sharp each camera's picture is. Later, a sharper one means its film is off."""
    with _without_secrets():
        settings = _settings(source, options)
        return watch.set_up(settings, _cameras(settings))


def send_test_alert(source: str | Path, **options: Any) -> tuple[Event, dict[str, str]]:
    """Send a test event. Gives it back, with each output's trouble, or "" where it arrived."""
    with _without_secrets():
        return watch.send_test(_settings(source, options))


def _settings(source: str | Path, options: Mapping[str, Any]) -> WatchSettings:
    options = {
        name: expand_home(str(value)).absolute() if name in _PATH_KEYS else value
        for name, value in options.items()
        if value is not None
    }
    file, text = Path(source), str(source)
    if file.suffix.lower() == ".toml" and "://" not in text:
        values = {"name": file.stem} | watch.with_variables(read_toml(file), file)
        where, folder = text, file.parent
    else:
        # Each source has its own state and topics, which a new password leaves as they are.
        name = f"camera-{key(watch.without_credentials(text))[:6]}"
        values = {"name": name, "camera": {"source": text}}
        where, folder = "watch", Path()
    # At the top of the file, a camera's key holds for every camera that lacks it.
    shared = {name: values.pop(name) for name in _CAMERA_KEYS & values.keys()}
    forced = {name: options.pop(name) for name in _CAMERA_KEYS & options.keys()}
    cameras = values.get("camera", [])
    values["camera"] = [
        _merged(_merged(shared, one), forced) if isinstance(one, dict) else one
        for one in (cameras if isinstance(cameras, list) else [cameras])
    ]
    return WatchSettings.checked(_merged(values, options), where, folder)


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
