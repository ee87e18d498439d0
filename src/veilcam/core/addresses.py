"""Addresses of cameras and receivers: which are live, and how to show one without its password."""

import re
from urllib.parse import quote, unquote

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
_secrets: set[str] = set()


def is_live(source: str) -> bool:
    return bool(NETWORK.match(source) or WEBCAM.fullmatch(source))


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
