"""From a settings file or a source, and options, to the settings of `watch`."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from veilcam.core.addresses import redacted, without_credentials
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.keys import key
from veilcam.formats._toml import read_toml
from veilcam.formats.watch._settings import CAMERA_FIELDS, WatchSettings

_PATH_KEYS = ("model", "log", "state", "ca_file")


def read_settings(
    source: str | Path, options: Mapping[str, Any], document: dict[str, Any] | None = None
) -> WatchSettings:
    """Return the settings that a file or a single source, and the options, amount to.

    Args:
        source: A TOML file, or the source of one camera.
        options: Keys of that file, which win over it. None counts as not given.
        document: Stands in for the contents of a settings file that is not written yet.
    """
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


@contextmanager
def without_secrets() -> Iterator[None]:
    """Keep passwords out of the errors that are raised within."""
    try:
        yield
    except InputError as error:
        raise InputError(redacted(str(error))) from None
