"""Whom to trust with a camera's password.

FFmpeg is never left to decide: what it verifies depends on its version and TLS library, PyAV's
build looks for the system's roots where only Red Hat keeps them, and it reports no cause.
"""

import re
import socket
import ssl
from pathlib import Path
from typing import Any, Self

from veilcam.core.errors import InputError

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def read_certificates(ca_file: Path) -> list[bytes]:
    """Return the certificates in a file, as DER.

    Args:
        ca_file: Certificates as PEM, or one as DER.
    """
    try:
        content = ca_file.read_bytes()
        found = [ssl.PEM_cert_to_DER_cert(pem.decode()) for pem in _PEM.findall(content)]
        found = found or [content]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(found))
    except (OSError, ValueError) as error:
        unread = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
        cause = f"cannot be read ({error})" if unread else "holds no certificate"
        raise InputError(
            f"{ca_file}: {cause}. As ca_file, give the camera's certificate, or its issuer's."
        ) from None
    return found


class Trust(ssl.SSLContext):
    """Accepts a valid chain that names the host, or exactly a certificate in `ca_file`.

    A camera's own certificate seldom names its address, and is often out of date. If it is the
    very one that the user gave, the handshake has proved that the peer holds its key.
    """

    def __new__(cls, _ca_file: Path | None) -> Self:
        return super().__new__(cls, ssl.PROTOCOL_TLS_CLIENT)

    def __init__(self, ca_file: Path | None) -> None:
        self._own = read_certificates(ca_file) if ca_file else []
        self._showing_own: set[tuple[str, int]] = set()
        self._roots_due = not ca_file  # they are slow to load, and plain HTTP needs none
        if ca_file:
            self.load_verify_locations(cadata=b"".join(self._own))
            self.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN

    def wrap_socket(self, sock: socket.socket, *args: Any, **options: Any) -> ssl.SSLSocket:
        if self._roots_due:
            self._roots_due = False
            self.load_default_certs()
        peer, timeout_s = sock.getpeername()[:2], sock.gettimeout()
        failure = ssl.SSLCertVerificationError("it has changed")
        if peer not in self._showing_own:
            try:
                return super().wrap_socket(sock, *args, **options)
            except ssl.SSLCertVerificationError as error:
                if not self._own:
                    raise
                failure, sock = error, socket.create_connection(peer, timeout_s)
        by_comparison = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        by_comparison.check_hostname, by_comparison.verify_mode = False, ssl.CERT_NONE
        secured = by_comparison.wrap_socket(sock, *args, **options)
        if secured.getpeercert(binary_form=True) not in self._own:
            secured.close()
            raise failure
        self._showing_own.add(peer)
        return secured


def network_trouble(error: BaseException) -> str:
    """The cause of a failed connection, in words that quote nothing of its address."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        why = getattr(cause, "verify_message", "it has changed")
        why = "it names another host" if "mismatch" in why else why
        return (
            f"its TLS certificate is not trusted ({why}), so no password was sent: save the "
            "camera's own certificate in a file, and give that as ca_file"
        )
    if isinstance(cause, ssl.SSLError):
        return f"TLS failed ({cause.reason}): check the port, and that it has TLS 1.2 or later"
    if isinstance(cause, TimeoutError):
        return "it does not answer"
    return getattr(cause, "strerror", None) or "its answer is broken off, or is not HTTP"
