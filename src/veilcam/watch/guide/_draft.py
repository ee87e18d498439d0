"""What the guide is going to write, and the settings file that results from it."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Table

from veilcam.core.errors import InputError
from veilcam.core.files import reading, staged, writing
from veilcam.formats import read_toml
from veilcam.formats.watch import CameraSettings, WatchSettings
from veilcam.watch.state._files import open_private, sync_folder

CONTACTS = ("notify", "second_contact")

# The reader of `watch`, given a file's path and its parsed contents.
SettingsReader = Callable[[Path, dict[str, Any]], WatchSettings]

_HEADER = "# Settings for `veilcam watch`. To add or change a camera, run it with --guide.\n"
_OF_OTHERS = 0o077


@dataclass(frozen=True)
class Draft:
    """Changes to a file. They apply to what it holds at that moment, so edits meanwhile are kept.

    Attributes:
        general: Keys for the top of the file. Contacts are added to those that are there.
        camera: Keys for the camera's table. None removes one.
        existing: The name of the file's camera that is changed, or None to add one.
    """

    file: Path
    read: SettingsReader
    general: Mapping[str, Any] = field(default_factory=dict)
    camera: Mapping[str, Any] = field(default_factory=dict)
    existing: str | None = None

    def with_general(self, **changes: Any) -> Self:
        return replace(self, general={**self.general, **changes})

    def with_camera(self, **changes: Any) -> Self:
        return replace(self, camera={**self.camera, **changes})

    def stored(self) -> dict[str, Any]:
        return read_toml(self.file) if self.file.exists() else {}

    def stored_cameras(self) -> list[CameraSettings]:
        stored = self.stored()
        return self.read(self.file, stored).camera if stored.get("camera") else []

    def settings(self) -> WatchSettings:
        """Return what `watch` would read from the file, with this draft's camera first."""
        settings = self.read(self.file, tomllib.loads(self.text()))
        settings.camera.insert(0, settings.camera.pop(self._place()))
        return settings

    def text(self) -> str:
        try:
            text = self._edited()
            # An unusual layout must not be misread, so the result is checked by another parser.
            if tomllib.loads(text.encode().decode()) == self._expected():
                return text
        except UnicodeError:
            raise InputError(f"{self.file}: cannot hold a name that is not UTF-8.") from None
        except (tomllib.TOMLDecodeError, TOMLKitError):
            pass
        raise InputError(
            f"{self.file}: the guide cannot change it safely. Give each camera a [[camera]] table."
        )

    def write(self) -> bool:
        """Replace the file whole. Return whether other users lost the right to read it."""
        text, before = self.text(), self.file.stat() if self.file.exists() else None
        # A service may read it as another user, which only a new secret is worth breaking.
        secret = "://" in repr([self.general, self.camera]) or "page" in self.general
        with staged(self.file) as new, writing(self.file):
            with open(new, "xb", opener=open_private) as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            if before and os.name == "posix":
                with suppress(PermissionError):
                    os.chown(new, before.st_uid, before.st_gid)
                new.chmod(before.st_mode & (0o600 if secret else 0o666))
        sync_folder(self.file.resolve().parent)
        return bool(before and secret and os.name == "posix" and before.st_mode & _OF_OTHERS)

    def _place(self) -> int:
        if self.existing is None:
            return -1
        names = [camera.name for camera in self.stored_cameras()]
        if self.existing not in names:
            raise InputError(f"{self.file}: no longer has this camera. Choose the camera again.")
        return names.index(self.existing)

    def _general(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        general = {name: value for name, value in _literal(self.general).items() if value != []}
        for name in general.keys() & CONTACTS:
            general[name] = list(dict.fromkeys([*as_list(stored.get(name, [])), *general[name]]))
        return general

    def _expected(self) -> dict[str, Any]:
        stored = self.stored()
        cameras = as_list(stored.get("camera", [])) + [{}] * (self.existing is None)
        _update(cameras[self._place()], _literal(self.camera))
        return stored | self._general(stored) | {"camera": cameras}

    def _edited(self) -> str:
        """What is new goes before or after the old text, so that no comment loses its subject."""
        stored, old = self.stored(), ""
        if self.file.exists():
            with reading(self.file):
                old = self.file.read_bytes().decode("utf-8-sig")
        document, new = tomlkit.parse(old), self._general(stored)
        for name in new.keys() & stored.keys():
            value, there = new.pop(name), document[name]
            if name in CONTACTS and isinstance(there, list):
                there.extend(address for address in value if address not in stored[name])
            else:
                document[name] = value
        if isinstance(only := document.get("camera"), Table):
            document["camera"] = AoT([only])
        elif isinstance(only, Mapping):  # written inline, or with dotted keys
            (inline := tomlkit.array()).append(stored["camera"])
            document["camera"] = inline
        cameras, changes = document.get("camera"), _literal(self.camera)
        if self.existing is not None and cameras:
            _update(cameras[self._place()], changes)
        elif isinstance(cameras, Array):
            cameras.append(_update({}, changes))
        else:
            new["camera"] = [_update({}, changes)]
        tables = {name: new.pop(name) for name in list(new) if _is_table(new[name])}
        parts = [tomlkit.dumps(new), tomlkit.dumps(document), tomlkit.dumps(tables)]
        ended = (part if part.endswith("\n") else f"{part}\n" for part in parts if part)
        return ("" if old else _HEADER) + "\n".join(ended)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_table(value: Any) -> bool:
    return all(isinstance(item, dict) for item in as_list(value))


def _update(table: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in changes.items():
        if value is None:
            table.pop(name, None)
        elif table.get(name) != value:  # or a list would lose the comments inside it
            table[name] = value
    return table


def _literal(value: Any) -> Any:
    """Return it in TOML's types. Typed text must not be read as an environment variable."""
    if isinstance(value, Mapping):
        return {name: _literal(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_literal(item) for item in value]
    return re.sub(r"\$\{\w+\}", r"$\g<0>", str(value)) if isinstance(value, str | Path) else value
