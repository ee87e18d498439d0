"""Requests to one camera, and their answers as files that FFmpeg can read."""

import os
from collections.abc import Iterator
from contextlib import closing

import httpx

from veilcam.core.addresses import split_login
from veilcam.media.cameras._connection import Connection, StreamError
from veilcam.media.cameras._tls import Trust, network_trouble

_MOST_REDIRECTS = 8
_ADVICE = {401: ": check the user name and the password", 404: ": check the address"}


class WebClient:
    """The password goes only to the camera's own host, and only once it has asked."""

    def __init__(self, connection: Connection) -> None:
        address, self._login = split_login(connection.source)
        self.url, self._closed = httpx.URL(address), connection.closed
        self.failure: StreamError | None = None  # of a read that FFmpeg made
        self._auth: httpx.Auth | None = None
        self._client = httpx.Client(
            verify=Trust(connection.ca_file),
            timeout=connection.timeout_s,
            headers={"Accept-Encoding": "identity"},
            trust_env=False,  # a proxy would see the room
        )

    def close(self) -> None:
        self._client.close()

    def get(self, address: httpx.URL | str, offset: int = 0) -> httpx.Response:
        try:
            url = httpx.URL(address)
            secure = self.url.scheme == "https"
            for _ in range(_MOST_REDIRECTS):
                if secure and url.scheme == "http":
                    raise StreamError("it leads from https to http, where nothing is verified")
                if url.scheme not in ("http", "https"):
                    raise StreamError("it leads to encrypted HLS, or to something that is not HTTP")
                secure, response = url.scheme == "https", self._logged_in(url, offset)
                if response.is_success:
                    return response
                response.close()
                if not response.next_request:
                    status = response.status_code
                    words = httpx.codes.get_reason_phrase(status)
                    raise StreamError(f"{status} {words}{_ADVICE.get(status, '')}")
                url = response.next_request.url
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise StreamError(network_trouble(error)) from None
        raise StreamError("it redirects in a circle")

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        try:
            with closing(response):
                for chunk in response.iter_raw():
                    if self._closed.is_set():
                        return
                    yield chunk
        except httpx.HTTPError as error:
            raise StreamError(network_trouble(error)) from None

    def _logged_in(self, url: httpx.URL, offset: int) -> httpx.Response:
        own = self.url
        upgraded = (own.scheme, url.scheme) == ("http", "https")
        same = url.host == own.host and (upgraded or url.port == own.port)

        def send() -> httpx.Response:
            headers = {"Range": f"bytes={offset}-"} if offset else {}
            request = self._client.build_request("GET", url, headers=headers)
            return self._client.send(request, stream=True, auth=self._auth if same else None)

        response = send()
        if response.status_code != 401 or not (same and self._login) or self._auth:
            return response
        response.close()
        challenges = response.headers.get_list("WWW-Authenticate")
        digest = any(challenge.lower().startswith("digest") for challenge in challenges)
        self._auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(*self._login)
        try:
            return send()
        except (KeyError, NotImplementedError):
            raise StreamError("its digest login is of a rare kind: choose MD5 or SHA-256") from None


class WebFile:
    """It never raises, since PyAV would print that. It ends, and leaves the cause in `failure`."""

    def __init__(self, client: WebClient, address: httpx.URL | str, offset: int = 0) -> None:
        self._client, self.name = client, str(address)
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes] = iter(())
        self._unread, self._at, self._due = b"", offset, True
        self.size = 0

    def adopt(self, response: httpx.Response, chunks: Iterator[bytes]) -> None:
        """Go on with an answer that has been begun."""
        self._response, self._chunks, self._due = response, chunks, False
        if not self._at:
            self.size = int(response.headers.get("Content-Length", 0))

    def read(self, count: int) -> bytes:
        if self._client.failure:  # or FFmpeg would go from one refused segment to the next
            return b""
        try:
            if self._due and not 0 < self.size <= self._at:
                self._due = False
                response = self._client.get(self.name, self._at)
                self.adopt(response, self._client.chunks(response))
                if self._at and response.status_code != 206:
                    self.close()
                    raise StreamError("it does not send the part of the file that is asked for")
            self._unread = self._unread or next(self._chunks, b"")
        except StreamError as error:
            self._client.failure = error
        taken, self._unread = self._unread[:count], self._unread[count:]
        self._at += len(taken)
        return taken

    def seekable(self) -> bool:
        ranges = self._response and self._response.headers.get("Accept-Ranges")
        return bool(self.size) and ranges == "bytes"

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + {os.SEEK_CUR: self._at, os.SEEK_END: self.size}.get(whence, 0)
        if target != self._at:
            self.close()
            self._at, self._due = target, True
        return target

    def tell(self) -> int:
        return self._at

    def close(self) -> None:
        if self._response:
            self._response.close()
        self._chunks, self._unread = iter(()), b""
