"""Addresses of cameras and receivers: which are live, and how to show one without its password."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

NETWORK = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
WEBCAM = re.compile(r"webcam(?::(.+))?|(\d+)|(/dev/(?:video\d+|v4l/.+))")

_HIDDEN = "***"
# A password may hold an @ or a slash, so the last @ ends it. Many cameras take theirs in the query.
_IN_ADDRESSES = (
    (re.compile(r"(\w+:/*)\S*@"), rf"\1{_HIDDEN}@"),
    (re.compile(r"(\w+://[^\s?]*\?|\?(?=\S*=))\S+"), rf"\1{_HIDDEN}"),
)
_CREDENTIALS = re.compile(
    r"(?<=://)\S*@|(?<=[?&])\w*(user|usr|pass|pwd|token|key|secret|auth)\w*=[^&]*", re.IGNORECASE
)
_NUMERIC_HOST = re.compile(r"(localhost|\d+\.\d+\.\d+\.\d+|\[[\da-fA-F:.]+\])(:\d+)?")
_HOST = re.compile(r"[\w.-]+(:\d+)?")
_AT_IN_A_QUERY = re.compile(r"/[^?#@]*\?[^#@]*=[^#]*")
_secrets: set[str] = set()


class Login(NamedTuple):
    user: str
    password: str


def is_live(source: str) -> bool:
    return bool(NETWORK.match(source) or WEBCAM.fullmatch(source))


def split_login(address: str) -> tuple[str, Login | None]:
    """Return a camera's address without its user and password, and those, decoded.

    A password may hold a raw `#`, `/`, `?` or `@`. Where that leaves two readings, part of the
    password could be taken for the host, so this raises a ValueError that quotes nothing.

    >>> split_login("RTSP://ann:a#b/c%21@camera/1")
    ('rtsp://camera/1', Login(user='ann', password='a#b/c!'))
    """
    scheme, _, rest = address.partition("://")
    authority = re.split(r"[/?#]", rest)[0]
    after, host = rest[len(authority) :], authority.rpartition("@")[2]
    if (
        "@" not in after
        or _NUMERIC_HOST.fullmatch(host)
        or (_HOST.fullmatch(host) and (":" not in authority or _AT_IN_A_QUERY.fullmatch(after)))
    ):
        login, rest = authority.rpartition("@")[0], host + after
    elif _HOST.fullmatch(host) or re.search(r"@.*[/?#].*@", rest):
        raise ValueError(
            "it is unclear where the password in its address ends. In a password, write # as %23, "
            "/ as %2F and ? as %3F. After the host, write @ as %40."
        )
    else:
        login, _, rest = rest.rpartition("@")
    address = f"{scheme.lower()}://{rest}"
    try:
        sound = urlsplit(address).hostname and urlsplit(address).port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("its address has no valid host and port. Write USER:PASSWORD@HOST:PORT.")
    user, _, password = login.partition(":")
    return address, Login(unquote(user), unquote(password)) if login else None


def keep_secret(secret: str) -> str:
    """Return `secret`, which `redacted` hides from now on, however it is quoted."""
    _secrets.update(filter(None, (secret, quote(secret, safe=""), unquote(secret))))
    return secret


def redacted(text: str) -> str:
    """Return `text` without secrets, passwords or queries.

    >>> redacted("cannot open rtsp://ann:p@ss@camera/1?key=2")
    'cannot open rtsp://***@camera/1?***'
    """
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    for pattern, replacement in _IN_ADDRESSES:
        text = pattern.sub(replacement, text)
    return text


def without_credentials(address: str) -> str:
    """What tells one camera from another. It is not fit to be shown.

    >>> without_credentials("rtsp://ann:p@ss@camera/1?channel=2&pwd=3")
    'rtsp://camera/1?channel=2&'
    """
    return _CREDENTIALS.sub("", address)
