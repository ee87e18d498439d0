"""Which monitor this is, and where its state lies. No two monitors share either by default."""

import os
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from veilcam.core.addresses import without_credentials
from veilcam.core.errors import InputError
from veilcam.core.keys import key
from veilcam.formats import Identity
from veilcam.formats.watch import WatchSettings
from veilcam.watch.outputs._topics import slug

IDENTITY = "identity.json"

_LONGEST_FILE_NAME = 255
# A Raspberry Pi's. The hostname and /etc/machine-id are cloned with a card, and change with a
# container, so neither tells machines apart.
_SERIAL_NUMBER = Path("/sys/firmware/devicetree/base/serial-number")


def state_folder(settings: WatchSettings) -> Path:
    if settings.state:
        return settings.state
    root = user_state_path("veilcam")
    if file := _settings_file(settings):
        return _folder_of_file(root, settings, file)
    name = slug(settings.name)
    with suppress(OSError):
        if name in os.listdir(root):  # noqa: PTH208 (in its exact case)
            return root / name
    # Some file systems take "Home" for "home".
    plain = name == name.lower() and len(name) <= _LONGEST_FILE_NAME
    return root / (name if plain else f"{_plain(settings.name)}.{key(settings.name)[:12]}")


def released_folder(settings: WatchSettings) -> Path | None:
    """Where format 1 lay, when all settings files of one name shared it."""
    if settings.state or not isinstance(settings.named_after, Path):
        return None
    return user_state_path("veilcam") / slug(settings.name)


def current_identity(settings: WatchSettings, stored: Identity | None) -> Identity:
    """Keep the stored id, unless the state was cloned onto other hardware."""
    hardware = ""
    with suppress(OSError):
        hardware = key(_SERIAL_NUMBER.read_bytes())
    if not stored or (hardware and stored.hardware not in ("", hardware)):
        stored = Identity(id=f"{_plain(settings.name)}-{secrets.token_hex(4)}")
    return Identity(
        id=stored.id,
        hardware=hardware or stored.hardware,
        settings_file=_settings_file(settings),
        contents=_contents(settings),
    )


def unsaved_id(settings: WatchSettings) -> str:
    """An id that repeats without being stored, for a disk that takes nothing."""
    place = key(socket.gethostname(), str(state_folder(settings)))
    return f"{_plain(settings.name)}-{place[:8]}"


def receiver_keys(settings: WatchSettings) -> dict[str, str]:
    """By each output's name, a key that follows its address to another place in the list."""
    keys = {}
    for name, urls, role in (
        ("notify", settings.notify, ["notify"]),
        ("second contact", settings.second_contact, ["second contact"]),
        ("webhook", tuple(webhook.url for webhook in settings.webhook), []),
    ):
        for place, url in enumerate(urls):
            keys[f"{name} {place + 1}"] = key(url, urls[:place].count(url), *role)
    return keys | {name: name for name in ("mqtt", "log") if getattr(settings, name)}


def _folder_of_file(root: Path, settings: WatchSettings, file: str) -> Path:
    """The state that knows this path, or else the only one whose file was alike and is gone."""
    known = {}
    with suppress(OSError):
        for stored in sorted(root.glob(f"*.*/{IDENTITY}")):
            with suppress(InputError):
                known[stored.parent] = Identity.load(stored)
    same = [folder for folder, identity in known.items() if identity.settings_file == file]
    moved = [
        folder
        for folder, identity in known.items()
        if identity.contents == _contents(settings)
        and identity.settings_file
        and not os.path.exists(identity.settings_file)  # noqa: PTH110 (it never raises)
    ]
    if same or len(moved) == 1:
        return (same or moved)[0]
    folder = root / f"{_plain(settings.name)}.{key(file)[:12]}"  # no slug has a dot
    while folder in known:  # it went with a file that has moved away from here
        folder = root / f"{_plain(settings.name)}.{key(folder.name)[:12]}"
    return folder


def _settings_file(settings: WatchSettings) -> str:
    file = settings.named_after
    return os.fsencode(file.resolve()).decode(errors="replace") if isinstance(file, Path) else ""


def _contents(settings: WatchSettings) -> str:
    """A digest of what is watched and who is told, by which a moved file is recognised."""
    cameras = sorted(
        (camera.name, without_credentials(camera.source) if camera.live else "")
        for camera in settings.camera
    )
    broker = settings.mqtt and settings.mqtt.address
    return key(cameras, sorted(receiver_keys(settings).values()), broker)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:32].strip("-") or "monitor"
