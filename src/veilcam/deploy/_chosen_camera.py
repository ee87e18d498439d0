"""The camera of a settings file that some recordings come from."""

from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.formats.watch import STDIN, CameraSettings, WatchSettings
from veilcam.formats.watch.reading import read_settings, without_secrets


def chosen_camera(
    file: str | Path | None, name: str | None
) -> tuple[WatchSettings | None, CameraSettings]:
    """Return the settings in `file` and its camera `name`. Without a file, a camera's defaults."""
    if file is None:
        if name:
            raise InputError(f"The camera {name!r} needs its settings file. Add --settings FILE.")
        return None, CameraSettings(source=STDIN)
    with without_secrets():
        if Path(file).suffix.lower() != ".toml" or "://" in str(file):
            raise InputError(f"{file}: is no settings file. Name the .toml file that watch reads.")
        settings = read_settings(file, {})
    cameras = {camera.name: camera for camera in settings.camera}
    if name is None and len(cameras) == 1:
        [name] = cameras
    if name not in cameras:
        cause = "has several cameras" if name is None else f"has no camera {name!r}"
        raise InputError(f"{file}: {cause}. Give --camera one of {', '.join(cameras)}.")
    return settings, cameras[name]
