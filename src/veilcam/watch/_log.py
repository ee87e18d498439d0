"""What `watch` says on stderr, with no password in it."""

import logging

from veilcam.core.addresses import redacted


def _redact(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), None
    return True


log = logging.getLogger("veilcam.watch")
for _logger in (log, logging.getLogger("httpx")):
    _logger.addFilter(_redact)
