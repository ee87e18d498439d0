"""What `watch` says on stderr, with no password in it."""

import logging
import re
from urllib.parse import quote, unquote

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


def keep_secret(secret: str) -> None:
    """From now on `redacted` hides this text, however it is quoted."""
    _secrets.update(filter(None, (secret, quote(secret, safe=""), unquote(secret))))


def redacted(text: str) -> str:
    """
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


def _redact(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), None
    return True


log = logging.getLogger("veilcam.watch")
for _logger in (log, logging.getLogger("httpx")):
    _logger.addFilter(_redact)
