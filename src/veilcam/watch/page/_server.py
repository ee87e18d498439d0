"""The status page: what it shows, who may read it, and who may press its button."""

import base64
import binascii
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from jinja2 import Template

from veilcam.core.errors import InputError
from veilcam.formats.watch import PageSettings, is_loopback
from veilcam.watch.outputs._delivery import DeliveryWorker
from veilcam.watch.outputs._site import Site

_USUAL_PORT = 8321
_LONGEST_FORM = 4096
_RECENT_EVENTS = 30
_TEMPLATE = Template(Path(__file__).with_name("status.html").read_text("utf-8"), autoescape=True)
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Page(ThreadingHTTPServer):
    link: str | None = None

    def __init__(
        self, settings: PageSettings, site: Site, workers: Callable[[], list[DeliveryWorker]]
    ) -> None:
        self.settings, self.site, self._workers = settings, site, workers
        # Another site can send a form here, but cannot read this out of the page.
        self.form_key = secrets.token_urlsafe()
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        for port in (_USUAL_PORT, 0) if settings.port is None else (settings.port,):
            try:
                super().__init__((settings.host, port), _Handler)
                break
            except OSError as error:
                if port == 0 or settings.port:
                    raise InputError(
                        f"page: cannot listen on {settings.host}, port {port} ({error.strerror}). "
                        "Choose another."
                    ) from error
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    @property
    def url(self) -> str:
        host = self.settings.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"

    def render(self) -> str:
        site = self.site
        cameras = {name: site.outbox.open_events(name) for name in site.labels}
        return _TEMPLATE.render(
            name=site.name,
            now=datetime.now(UTC),
            cameras=cameras,
            alarmed=any(event.kind == "alarm" for events in cameras.values() for event in events),
            workers=self._workers(),
            notices=site.notices,
            recent=site.outbox.recent(_RECENT_EVENTS),
            form_key=self.form_key,
        )

    def handle_error(self, *_: object) -> None:
        """A browser that hangs up is no news."""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Page
    timeout = 10

    def do_GET(self) -> None:
        if self._admitted("/"):
            self._reply(HTTPStatus.OK, self.server.render())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), _LONGEST_FORM) if length.isdecimal() else 0)
        if not self._admitted("/clear"):
            return
        form = {name: values[0] for name, values in parse_qs(body.decode("latin-1")).items()}
        if not _same(form.get("key", ""), self.server.form_key):
            self._reply(HTTPStatus.FORBIDDEN, "Nothing was cleared. Load the page again.")
        elif form.get("camera") not in self.server.site.labels:
            self._reply(HTTPStatus.NOT_FOUND, "There is no such camera.")
        else:
            self.server.site.clear(form["camera"], form.get("label"))
            self._reply(HTTPStatus.SEE_OTHER, "Cleared.", {"Location": "./"})

    def log_message(self, *_: object) -> None:
        pass

    def _admitted(self, path: str) -> bool:
        token = self.server.settings.token
        if token and not _same(self._password(), token):
            challenge = {"WWW-Authenticate": 'Basic realm="veilcam", charset="UTF-8"'}
            self._reply(HTTPStatus.UNAUTHORIZED, "Give the token as the password.", challenge)
        # Another site may point a name of its own at this machine, and then count as this site.
        elif not token and not is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            self._reply(HTTPStatus.FORBIDDEN, "Under any name but localhost, set a token.")
        elif urlsplit(self.path).path != path:
            self._reply(HTTPStatus.NOT_FOUND, "There is no such page.")
        else:
            return True
        return False

    def _password(self) -> str:
        with suppress(binascii.Error, ValueError):
            encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
            return base64.b64decode(encoded).decode().partition(":")[2]
        return ""

    def _reply(self, status: HTTPStatus, text: str, more: dict[str, str] | None = None) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Length": str(len(body))} | (more or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
