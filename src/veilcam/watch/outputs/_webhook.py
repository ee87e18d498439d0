"""Events as HTTP POSTs, and a heartbeat whose absence shows that `watch` itself is down."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores
from veilcam.formats.watch import WebhookSettings
from veilcam.watch.outputs._delivery import Output, Refused, RetryLater
from veilcam.watch.outputs._site import Site

_TIMEOUT_S = 10.0
# Besides 5xx: timed out, this Idempotency-Key is being processed, locked, too early, too many.
_TEMPORARY = (408, 409, 423, 425, 429)
_FOR_PEOPLE = {
    "ntfy": r"(.+\.)?ntfy\.[^/]+/.*",
    "Discord": r"(.+\.)?discord(app)?\.com/api/.*",
    "Slack": r"hooks\.slack(-gov)?\.com/.*",
}


def service_for_people(url: str) -> str | None:
    """The name of the messaging service at an address, which has no use for an event's JSON."""
    given = urlsplit(url)
    place = f"{given.hostname}{given.path or '/'}"
    return next((name for name, form in _FOR_PEOPLE.items() if re.fullmatch(form, place)), None)


class Webhook(Output):
    concurrent = True
    unconfirmed = (
        "That cannot confirm that anyone was told: some services answer 200 to a mistyped address. "
        "Check that the test arrived."
    )

    def __init__(self, settings: WebhookSettings, site: Site, name: str) -> None:
        """`name` is the settings', stated or not."""
        self._settings, self._site, self._name = settings, site, name
        try:
            self._client = httpx.Client(timeout=_TIMEOUT_S)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise InputError(
                "webhook: the environment names a proxy that cannot be used. Give an http:// one "
                "in HTTP_PROXY, HTTPS_PROXY and ALL_PROXY, or unset them."
            ) from None
        self._beat_s = self._quiet_s = -math.inf

    def send(self, event: Event) -> None:
        self._post_to_receiver(event.model_dump(mode="json"), {"Idempotency-Key": event.id})

    def send_scores(self, scores: Scores) -> None:
        self._post_to_receiver(scores.model_dump(mode="json"), {})

    def idle(self) -> bool | None:
        settings, site, now_s = self._settings, self._site, time.monotonic()
        if not settings.heartbeat_s or now_s - self._beat_s < settings.heartbeat_s:
            return None
        beat = {
            "format": 1,
            "type": "heartbeat",
            "name": self._name,
            "monitor": site.id,
            "at": datetime.now(UTC).isoformat(),
            "watching": not site.blind(),
        }
        # A dead man's switch takes any request for good news.
        if site.stalled or (now_s < self._quiet_s and not settings.heartbeat_url):
            return False
        try:
            if settings.heartbeat_url:
                same_host = urlsplit(settings.heartbeat_url)[:2] == urlsplit(settings.url)[:2]
                self._post(settings.heartbeat_url, beat, settings.headers if same_host else {})
            else:
                beat["open"] = {
                    name: [event.label for event in site.outbox.open_events(name)]
                    for name in site.labels
                }
                self._post_to_receiver(beat, {})
        except OSError as error:
            error.args = (f"the heartbeat failed: {error}",)
            raise
        self._beat_s = now_s
        return None if settings.heartbeat_url else True

    def close(self) -> None:
        self._client.close()

    def _post_to_receiver(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        try:
            self._post(self._settings.url, body, self._settings.headers | headers)
        except RetryLater as error:
            self._quiet_s = time.monotonic() + error.seconds
            raise

    def _post(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> None:
        try:
            # Streamed, so that the answer's body is never read, whatever its size.
            with self._client.stream("POST", url, json=body, headers=headers) as reply:
                if reply.is_success:
                    return
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:  # the last: once closed
            raise OSError(str(error) or type(error).__name__) from None
        answer = f"it answered {reply.status_code}"
        if seconds := retry_after_s(reply.headers):
            raise RetryLater(answer, seconds)
        if reply.is_server_error or reply.status_code in _TEMPORARY:
            raise OSError(answer)
        raise Refused(answer)


def retry_after_s(headers: Mapping[str, str]) -> float:
    """Read Retry-After, or give 0. A date counts from the server's own, since clocks differ.

    >>> retry_after_s({"Retry-After": "120"})
    120.0
    """
    given = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", given):
        return float(given)
    until, now = _date(given), _date(headers.get("Date", "")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0) if until else 0


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
