"""The guide's routes. They take JSON, and answer with the session's summary."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from veilcam.core.addresses import redacted
from veilcam.core.errors import InputError
from veilcam.formats.watch import PageSettings
from veilcam.watch.guide._session import Session
from veilcam.watch.page._http import GuardedServer, Reply, Request, Route, static_routes

_STATIC = Path(__file__).with_name("static")
_FILES = ("guide.css", "guide.js", "map.js", "zones.js")


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _NewCamera(_Form):
    name: str
    source: str | None = None
    user: str = ""
    password: str = ""


class _StoredCamera(_Form):
    name: str


class _Changes(_Form):
    """The only keys of a camera that the page may set. None of them names a file."""

    mask: list[list[float]] = []
    ignore: list[list[float]] = []
    no_movement_minutes: float | None = None
    dark_hours: list[str] = []


class _Contact(_Form):
    role: Literal["notify", "second_contact"]
    address: str = ""
    place: int = 0


_Given = TypeVar("_Given", bound=_Form)


class GuidePage(GuardedServer):
    def __init__(self, settings: PageSettings, session: Session) -> None:
        self._session, self._one_step = session, threading.Lock()
        self._saved, self._saver = threading.Event(), threading.current_thread()
        step = self._step
        routes = {
            "GET /": self._index,
            "GET /state": lambda _: Reply.json(session.summary()),
            "GET /choices": self._choices,
            "POST /camera/add": step(_NewCamera, lambda new: session.add_camera(**dict(new))),
            "POST /camera/edit": step(_StoredCamera, lambda old: session.edit_camera(old.name)),
            "POST /camera/change": step(
                _Changes, lambda keys: session.change_camera(keys.model_dump(exclude_unset=True))
            ),
            "POST /map/clear": step(_Form, lambda _: session.clear_map()),
            "POST /contact/add": step(
                _Contact, lambda to: session.add_contact(to.role, to.address)
            ),
            "POST /contact/remove": step(
                _Contact, lambda to: session.remove_contact(to.role, to.place)
            ),
            "POST /test": step(_Form, lambda _: session.test()),
            "POST /save": step(_Form, lambda _: self._save()),
            **static_routes(*(_STATIC / name for name in _FILES)),
        }
        super().__init__(settings, routes)

    def wait_until_saved(self) -> None:
        while not self._saved.wait(1):  # Windows delivers no Ctrl+C during an endless wait
            pass
        self._saver.join()  # which still has to send its answer

    def _index(self, _: Request) -> Reply:
        return Reply((_STATIC / "guide.html").read_text("utf-8").replace("{key}", self.key))

    def _choices(self, _: Request) -> Reply:
        try:
            return Reply.json(self._session.choices())
        except InputError as error:
            raise InputError(redacted(str(error))) from None

    def _save(self) -> None:
        self._session.save()
        self._saver = threading.current_thread()
        self._saved.set()

    def _step(self, form: type[_Given], take: Callable[[_Given], object]) -> Route:
        def route(request: Request) -> Reply:
            try:
                given = form.model_validate_json(request.body or b"{}")
            except ValidationError:
                raise InputError("The guide cannot use that. Check what you typed.") from None
            with self._one_step:
                if self._session.result:
                    raise InputError("The file is written already. Run the guide again.")
                try:
                    outcome = take(given)
                except InputError as error:
                    raise InputError(_plain(error)) from None
                return Reply.json(self._session.summary() | {"outcome": outcome})

        return route


def _plain(error: InputError) -> str:
    """The reader names the file and the key, where the page's user has typed in a form."""
    text = redacted(str(error))
    if "Value error, " not in text:
        return text
    complaint = text.rpartition("Value error, ")[2].removesuffix(" Correct it.")
    return complaint[:1].upper() + complaint[1:]
