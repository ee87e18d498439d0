"""The guide from start to end: its file, its server, and what it says in the terminal."""

import secrets
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from veilcam.core.addresses import is_live
from veilcam.core.errors import InputError
from veilcam.core.files import check_writable, expand_home
from veilcam.formats.watch import CAMERA_FIELDS, STDIN, PageSettings, WatchSettings, is_loopback
from veilcam.watch.guide._draft import CONTACTS, Draft, SettingsReader, as_list
from veilcam.watch.guide._server import GuidePage
from veilcam.watch.guide._session import CameraMaker, Session, check_contact

_USUAL_FILE = "home.toml"
_PATH_KEYS = ("model", "ca_file", "log", "state")
_EASY_TO_TYPE = "abcdefghjkmnpqrstuvwxyz"  # twenty of them hold 90 bits


def run_guide(
    source: str | Path | None,
    options: Mapping[str, Any],
    read: SettingsReader,
    make_cameras: CameraMaker,
) -> Path:
    """Serve the guide until it has written the settings file, and return that.

    Args:
        source: A camera, a video, a settings file, or None.
        options: Settings to write. `page` also says where the guide listens.
        read: Checks a settings file's contents, as `watch` does.
        make_cameras: Makes the cameras of some settings, as `watch` does.
    """
    file, camera = _file_and_camera(None if source is None else str(source))
    given = {
        name: expand_home(str(value)).absolute() if name in _PATH_KEYS else value
        for name, value in options.items()
        if value is not None
    }
    page = given.pop("page", None)
    draft = _first_draft(file, read, given)
    # What would fail at the end of the set-up fails now. This opens no camera.
    trial = draft.with_camera(name="the camera to be set up", source=camera or "webcam")
    settings = trial.settings()
    for role in CONTACTS:
        for address in getattr(settings, role):
            check_contact(address, role)
    if camera:
        make_cameras(settings.model_copy(update={"camera": settings.camera[:1]}))

    listen = settings.page.model_dump(include={"host", "token"}) if settings.page else {}
    listen |= page if isinstance(page, Mapping) else {}
    new_token = None
    if not is_loopback(listen.get("host", "localhost")) and not listen.get("token"):
        new_token = listen["token"] = "".join(secrets.choice(_EASY_TO_TYPE) for _ in range(20))
    server_settings = WatchSettings.checked(dict(settings) | {"page": listen}, "watch").page
    assert isinstance(server_settings, PageSettings)
    # Whoever needs another machine for the guide needs it to clear an alarm too.
    lasting = {name: value for name, value in listen.items() if name != "port"}
    if lasting and "page" not in draft.stored():
        draft = draft.with_general(page=lasting)

    with closing(Session(draft, camera, make_cameras)) as session:
        server = GuidePage(server_settings, session)
        server.start()
        try:
            _say(f"The guide is at {server.link or server.url}")
            if new_token:
                _say(f"Log in with any name, and the password {new_token}")
            if new_token and "page" in draft.general:
                _say("The status page will take the same password.")
            if not server.link:
                _say("To open it on a phone, start it with --host 0.0.0.0.")
            _say(f"Its last step will {'change' if file.exists() else 'write'} {file}")
            server.wait_until_saved()
        finally:
            server.stop()
            if result := session.result:
                _say(f"Wrote {file}", *result["notes"], f"Start watching with: {result['command']}")
            else:
                _say("The guide was stopped, and no settings were written.")
    return file


def _file_and_camera(source: str | None) -> tuple[Path, str | None]:
    if source and source.lower().endswith(".toml") and "://" not in source:
        return expand_home(source).absolute(), None
    if source and not (is_live(source) or source == STDIN or ":/" in source[2:]):
        source = str(expand_home(source).absolute())
    return Path(_USUAL_FILE).absolute(), source


def _first_draft(file: Path, read: SettingsReader, given: Mapping[str, Any]) -> Draft:
    if "camera" in given:
        raise InputError(
            "The guide sets up one camera at a time. Name its source, or leave it out."
        )
    if file.is_dir():
        raise InputError(f"{file}: is a folder. Name another settings file.")
    check_writable(file)
    camera = {name: value for name, value in given.items() if name in CAMERA_FIELDS}
    general = {
        name: as_list(value) if name in CONTACTS else value
        for name, value in given.items()
        if name not in camera
    }
    draft = Draft(file, read, general, camera)
    stored = draft.stored()
    for name in general.keys() & stored.keys() - set(CONTACTS):
        if str(general[name]) != str(stored[name]):
            raise InputError(
                f"{file}: sets {name} already. Change it there, or leave the option out."
            )
    draft.stored_cameras()  # so that the file's own faults are reported as such
    return draft


def _say(*lines: str) -> None:
    """Not through the log, which would strike out the new password, and which a service keeps."""
    print(*lines, sep="\n", file=sys.stderr, flush=True)
