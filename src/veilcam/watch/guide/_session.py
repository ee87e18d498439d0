"""The steps of one guided set-up. Each is checked by the settings' own reader before it counts."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from veilcam.core.addresses import NETWORK, is_live, redacted, split_login
from veilcam.core.errors import InputError
from veilcam.formats.watch import WatchSettings
from veilcam.media import list_webcams
from veilcam.watch._camera import Camera
from veilcam.watch._run import save_references, send_test
from veilcam.watch.guide._draft import CONTACTS, Draft
from veilcam.watch.guide._preview import Preview
from veilcam.watch.state._identity import receiver_keys

CameraMaker = Callable[[WatchSettings], Sequence[Camera]]


class Session:
    """Take one step at a time. `summary` may be called meanwhile.

    Attributes:
        result: The command and the notes to show, once the file is written.
    """

    def __init__(self, draft: Draft, source: str | None, make_cameras: CameraMaker) -> None:
        """`source` is the command line's, which alone may name a file."""
        self._draft, self._source, self._make_cameras = draft, source, make_cameras
        self._options = draft.camera
        self._preview: Preview | None = None
        self._outputs: list[dict[str, Any]] = []
        self.result: dict[str, Any] | None = None

    def choices(self) -> dict[str, Any]:
        return {
            "given": self._source and _shown(self._source),
            "webcams": [webcam._asdict() for webcam in list_webcams()],
            "stored": [camera.name for camera in self._draft.stored_cameras()],
        }

    def summary(self) -> dict[str, Any]:
        found: dict[str, Any] = {"file": str(self._draft.file), "result": self.result}
        if not (preview := self._preview):
            return found | {"camera": None}
        shown = {"name", "mask", "ignore", "no_movement_minutes", "dark_hours"}
        camera = {name: getattr(preview.settings, name) for name in shown}
        camera["source"] = _shown(preview.settings.source)
        return found | preview.summary() | {"camera": camera, "outputs": self._outputs}

    def add_camera(self, name: str, source: str | None, user: str = "", password: str = "") -> None:
        """Without a `source`, take the command line's."""
        if not (source := self._source if source is None else _camera_address(source.strip())):
            raise InputError("Choose a camera.")
        if not name.strip():
            raise InputError("Name the room. Alerts say that name.")
        if NETWORK.match(source) and (user or password):
            scheme, _, rest = _without_login(source).partition("://")
            source = f"{scheme}://{quote(user, safe='')}:{quote(password, safe='')}@{rest}"
        # A camera that is only renamed keeps its zones.
        kept = self._draft.camera if self._draft.camera.get("source") == source else self._options
        camera = {"name": "", "source": source, **kept} | {"name": name.strip()}
        self._open(replace(self._draft, camera=camera, existing=None))

    def edit_camera(self, name: str) -> None:
        self._open(replace(self._draft, camera=self._options, existing=name))

    def change_camera(self, changes: Mapping[str, Any]) -> None:
        draft = self._draft.with_camera(**changes)
        self._opened().restart_analysis(draft.settings().camera[0])
        self._draft = draft

    def clear_map(self) -> None:
        self._opened().clear_map()

    def add_contact(self, role: str, address: str) -> None:
        self._opened()
        # Checked first, since whatever the settings take as a secret is struck from all messages.
        if not re.fullmatch(r"\w+://\S{4,}", address := address.strip()):
            raise InputError("Give a whole address with no spaces, as in the example.")
        check_contact(address, "That contact")
        self._adopt(self._draft.with_general(**{role: [*self._added(role), address]}))

    def remove_contact(self, role: str, place: int) -> None:
        kept = [address for at, address in enumerate(self._added(role)) if at != place]
        self._adopt(self._draft.with_general(**{role: kept}))

    def test(self) -> dict[str, str]:
        """Return what went wrong at each output, or ""."""
        self._opened()
        troubles = send_test(self._draft.settings())[1]
        return {output: redacted(trouble) for output, trouble in troubles.items()}

    def save(self) -> None:
        preview, file = self._opened(), self._draft.file
        settings, notes = self._draft.settings(), list[str]()
        command = f"veilcam watch {shlex.quote(str(file))}"
        if self._draft.write():
            notes.append(
                "The file now holds a secret, so only its owner can read it. A service that runs "
                "as another user no longer can: see docs/guide/watch.md."
            )
        preview.stop()
        try:
            if preview.reference is None:
                raise InputError("it did not pass its check in a lit room")
            save_references(settings, {settings.camera[0].name: preview.reference})
        except InputError as error:
            if preview.has_film:
                notes.append(
                    f"The film's sharpness was not recorded: {str(error).rstrip('.')}. With the "
                    f"film and the light on, run: {command} --set-up"
                )
        if not preview.settings.live:
            notes.append("Its source is a video. Put the camera's address in its place.")
        if not receiver_keys(settings).keys() - {"log"}:
            notes.append("Nobody is told of an alarm: it shows only on the status page.")
        self.result = {"command": command, "notes": notes}

    def close(self) -> None:
        if self._preview:
            self._preview.stop()

    def _opened(self) -> Preview:
        if not self._preview:
            raise InputError("Choose a camera first.")
        return self._preview

    def _open(self, draft: Draft) -> None:
        settings = draft.settings()
        [camera] = self._make_cameras(settings.model_copy(update={"camera": settings.camera[:1]}))
        preview = Preview(camera)
        self.close()
        preview.start()
        self._adopt(draft)
        self._preview = preview

    def _added(self, role: str) -> list[str]:
        return list(self._draft.general.get(role, []))

    def _adopt(self, draft: Draft) -> None:
        settings, self._draft = draft.settings(), draft
        services = {
            f"{role.replace('_', ' ')} {number}": (role, address)
            for role in CONTACTS
            for number, address in enumerate(getattr(settings, role), 1)
        }
        outputs = []
        for name in receiver_keys(settings):
            role, address = services.get(name, ("", ""))
            added = self._added(role)
            # The rest of an address may be its secret.
            service = address.partition("://")[0] if "://" in address else ""
            place = added.index(address) if address in added else None
            outputs.append({"name": name, "service": service, "role": role, "place": place})
        self._outputs = outputs


def check_contact(address: str, name: str) -> None:
    """The settings take any text, but `watch` would not start with one that Apprise refuses."""
    from veilcam.watch.outputs.notify._service import Service  # Apprise is slow to import

    Service(address, name)


def _camera_address(typed: str) -> str:
    if not is_live(typed):
        raise InputError(
            "A camera's address starts with rtsp://, rtsps://, http:// or https://. "
            "Its manual or its app gives it."
        )
    if NETWORK.match(typed):
        _without_login(typed)
    return typed


def _without_login(address: str) -> str:
    try:
        return split_login(address)[0]
    except ValueError as error:
        raise InputError(f"The camera: {error}") from None


def _shown(source: str) -> str:
    """Some cameras take their password in the path or the query, so only the host is shown."""
    if NETWORK.match(source):
        return urlsplit(_without_login(source)).netloc
    return source if is_live(source) else Path(source).name
