"""A small HTTP server for pages: who may read them, who may press their buttons, and its bounds."""

import base64
import json
import os
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from veilcam.core.errors import InputError
from veilcam.formats.watch import PageSettings, is_loopback
from veilcam.watch._log import log

MOST_CONNECTIONS = 32
STATIC = Path(__file__).with_name("static")

_USUAL_PORT = 8321
_LONGEST_BODY = 65_536
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Request(NamedTuple):
    values: Mapping[str, str]  # of the query, and of a form
    body: bytes


class Reply(NamedTuple):
    body: str
    content_type: str = "text/html"
    status: HTTPStatus = HTTPStatus.OK
    headers: Mapping[str, str] = {}

    @classmethod
    def json(cls, value: object, status: HTTPStatus = HTTPStatus.OK) -> "Reply":
        return cls(json.dumps(value), "application/json", status)

    @classmethod
    def refusal(cls, status: HTTPStatus, reason: str) -> "Reply":
        return cls(reason, "text/plain", status)


Route = Callable[[Request], Reply]


def static_routes(*files: Path) -> dict[str, Route]:
    """Serve each style sheet, script or SVG file under its own name."""

    def route(file: Path) -> Route:
        reply = Reply(file.read_text("utf-8"), _TYPES[file.suffix])
        return lambda _: reply

    return {f"GET /{file.name}": route(file) for file in files}


class GuardedServer(ThreadingTCPServer):
    """It listens once it is made, and answers from `start` until `stop`.

    `routes` has keys such as "GET /" and "POST /clear". A POST has to carry `key`, as a form's
    field or in the header X-Key: another site can send a request here, but cannot read the key.
    """

    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = os.name == "posix"  # on Windows, it lets two servers share a port

    def __init__(
        self, settings: PageSettings, routes: Mapping[str, Route], key: str | None = None
    ) -> None:
        self.settings, self.key = settings, key or secrets.token_urlsafe()
        self.routes = {**static_routes(STATIC / "base.css", STATIC / "icon.svg"), **routes}
        self._free = threading.BoundedSemaphore(MOST_CONNECTIONS)
        self._peers: dict[socket.socket, str] = {}  # the oldest connection first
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

    @property
    def url(self) -> str:
        """Where it listens."""
        return self._url(self.settings.host)

    @property
    def link(self) -> str | None:
        """Where a phone reaches it, or None if only this machine can."""
        host = self.settings.host
        if self.settings.url or is_loopback(host):
            return self.settings.url
        if host in ("", "0.0.0.0", "::"):
            name = socket.gethostname()
            host = name if "." in name else f"{name}.local"
        return self._url(host)

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._peers.copy():
            _hang_up(connection)

    def process_request(self, request: Any, client_address: Any) -> None:
        """When all threads are taken, the peer that holds most loses its oldest connection.

        An honest request is over in a moment, so idle and slow ones are what goes.
        """
        if len(peers := self._peers.copy()) >= MOST_CONNECTIONS:
            held = Counter(peers.values())
            _hang_up(max(peers, key=lambda connection: held[peers[connection]]))
        if not self._free.acquire(timeout=1):
            super().shutdown_request(request)
            return
        self._peers[request] = client_address[0]
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        if self._peers.pop(request, None) is not None:
            self._free.release()

    def handle_error(self, *_: object) -> None:
        """A browser that hangs up is no news."""

    def _url(self, host: str) -> str:
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: GuardedServer
    timeout = 10

    def do_GET(self) -> None:
        self._send(self._answer(b""))

    def do_POST(self) -> None:
        given = self.headers.get("Content-Length", "")
        length = int(given) if given.isdecimal() else 0
        if length > _LONGEST_BODY:
            self._send(Reply.refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too long."))
        elif len(body := self.rfile.read(length)) == length:
            self._send(self._answer(body))

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self, body: bytes) -> Reply:
        token, address = self.server.settings.token, urlsplit(self.path)
        if token and not _same(self._password(), token):
            challenge = {"WWW-Authenticate": 'Basic realm="veilcam", charset="UTF-8"'}
            reason = "Give the token as the password."
            return Reply(reason, "text/plain", HTTPStatus.UNAUTHORIZED, challenge)
        # Another site may point a name of its own at this machine, and then count as this site.
        if not token and not is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            return Reply.refusal(HTTPStatus.FORBIDDEN, "Under any name but localhost, set a token.")
        if not (route := self.server.routes.get(f"{self.command} {address.path}")):
            return Reply.refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        values = dict(parse_qsl(address.query))
        if self.headers.get_content_type() == "application/x-www-form-urlencoded":
            values.update(parse_qsl(body.decode("latin-1")))
        key = self.headers.get("X-Key") or values.get("key", "")
        if self.command == "POST" and not _same(key, self.server.key):
            return Reply.refusal(HTTPStatus.FORBIDDEN, "Nothing was changed. Load the page again.")
        try:
            return route(Request(values, body))
        except InputError as error:
            return Reply.refusal(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:  # the monitor goes on, and the reader sees that it failed
            log.error(f"page: {address.path} failed ({error!r}).")
            return Reply.refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "The monitor could not do that.")

    def _password(self) -> str:
        with suppress(ValueError):
            encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
            return base64.b64decode(encoded).decode().partition(":")[2]
        return ""

    def _send(self, reply: Reply) -> None:
        body = reply.body.encode(errors="replace")
        about = {"Content-Type": f"{reply.content_type}; charset=utf-8"}
        self.send_response(reply.status)
        for name, value in {**_HEADERS, **about, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
