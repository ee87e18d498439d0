"""RTSP cameras: over TCP, over UDP where there is no other way, or through verified TLS."""

import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import SplitResult, quote, urlsplit

import av
from av.container import InputContainer

from veilcam.core.addresses import Login, split_login
from veilcam.media.cameras._connection import Connection, StreamError, Video
from veilcam.media.cameras._demux import PROBING, video_of
from veilcam.media.cameras._tls import Trust
from veilcam.media.video._container import open_container

# The camera then sends no sound at all. Without "tls", no redirect leads to an unverified server.
_OPTIONS = PROBING | {"allowed_media_types": "video", "protocol_whitelist": "tcp,udp,rtp"}
_PORTS = {"rtsp": 554, "rtsps": 322}
_NOT_THE_TRANSPORT = (
    av.ExitError,
    av.HTTPForbiddenError,
    av.HTTPNotFoundError,
    av.HTTPUnauthorizedError,
    ConnectionRefusedError,
)
_CHUNK = 65536  # more than a TLS record, so that none is left half read
_POLL_S = 0.2


@contextmanager
def open_rtsp(connection: Connection) -> Iterator[Video]:
    address, login = split_login(connection.source)
    url, tunnel = urlsplit(address), None
    with ExitStack() as stack:
        host, rest = url.netloc, address[len(f"{url.scheme}://{url.netloc}") :]
        if url.scheme == "rtsps":
            tunnel = _Tunnel(stack.enter_context(_connect(url, connection)), connection.timeout_s)
            host = stack.enter_context(tunnel.running())
        try:
            local = f"rtsp://{_quoted(login)}{host}{rest}"
            container = stack.enter_context(_opened(local, connection, may_use_udp=not tunnel))
        except av.HTTPUnauthorizedError:
            raise StreamError(_why_unauthorised(url, connection)) from None
        except av.FFmpegError:
            if tunnel and tunnel.redirected:
                raise StreamError("it redirects elsewhere: give that address instead") from None
            raise
        yield video_of(container, connection)


def _quoted(login: Login | None) -> str:
    # As little as will do, since FFmpeg keeps only 127 characters.
    return ":".join(quote(part, safe="!$&'()*+,;=") for part in login) + "@" if login else ""


def _opened(address: str, connection: Connection, may_use_udp: bool) -> InputContainer:
    def over(transport: str) -> InputContainer:
        options = _OPTIONS | {"rtsp_transport": transport}
        return open_container(address, options, None, connection.timeout_s)

    try:
        return over("tcp")
    except av.FFmpegError as error:
        # FFmpeg's own prefer_tcp falls back only on status 461, which not every camera sends.
        if isinstance(error, _NOT_THE_TRANSPORT) or not may_use_udp:
            raise
    return over("udp")


def _connect(url: SplitResult, connection: Connection) -> socket.socket:
    trust = Trust(connection.ca_file) if url.scheme == "rtsps" else None
    peer = (url.hostname, url.port or _PORTS[url.scheme])
    plain = socket.create_connection(peer, connection.timeout_s)
    return trust.wrap_socket(plain, server_hostname=url.hostname) if trust else plain


def _why_unauthorised(url: SplitResult, connection: Connection) -> str:
    """FFmpeg answers only Basic and MD5 challenges, and does not say when it met another."""
    answer = b""
    with suppress(OSError), _connect(url, connection) as camera:
        camera.sendall(f"DESCRIBE {url.geturl()} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        while b"\r\n\r\n" not in answer and len(answer) < _CHUNK and (more := camera.recv(_CHUNK)):
            answer += more
    if not (digest := re.search(rb'algorithm="?(SHA-[\d-]*\d)', answer, re.IGNORECASE)):
        return "401 Unauthorized: check the user name and the password"
    return (
        f"401 Unauthorized: it asks for a {digest[1].decode().upper()} digest login, which is not "
        "supported over RTSP: set its digest algorithm to MD5 alone, and check the password"
    )


class _Tunnel:
    """Lets FFmpeg speak plain RTSP, on loopback, to a camera that has been verified."""

    def __init__(self, camera: socket.socket, timeout_s: float) -> None:
        self._camera, self._timeout_s = camera, timeout_s
        self._over = threading.Event()
        self.redirected = False

    @contextmanager
    def running(self) -> Iterator[str]:
        # The port stays taken to the end, so that nobody else can listen for the password.
        with socket.create_server(("127.0.0.1", 0)) as door:
            thread = threading.Thread(target=self._serve, args=(door,), daemon=True)
            thread.start()
            try:
                yield f"127.0.0.1:{door.getsockname()[1]}"
            finally:
                self._over.set()
                thread.join(self._timeout_s)

    def _serve(self, door: socket.socket) -> None:
        door.settimeout(self._timeout_s)
        with suppress(OSError), door.accept()[0] as ffmpeg:
            ffmpeg.settimeout(self._timeout_s)
            while True:
                ready = select.select([ffmpeg, self._camera], [], [], _POLL_S)[0]
                if ffmpeg in ready:
                    if not (request := ffmpeg.recv(_CHUNK)):
                        return
                    self._camera.settimeout(self._timeout_s)
                    self._camera.sendall(request)
                elif self._over.is_set():
                    return
                if self._camera in ready and not self._pass_on(ffmpeg):
                    return

    def _pass_on(self, ffmpeg: socket.socket) -> bool:
        self._camera.setblocking(False)
        try:
            answer = self._camera.recv(_CHUNK)
        except ssl.SSLWantReadError:  # part of a record, or one without data
            return True
        # FFmpeg would take the password along, in the clear.
        self.redirected = answer.startswith(b"RTSP/1.0 3")
        if answer and not self.redirected:
            ffmpeg.sendall(answer)
            return True
        return False
