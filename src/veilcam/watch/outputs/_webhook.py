"""Events as HTTP POSTs, and a heartbeat whose absence shows that `watch` itself is down."""

import math
import time
from datetime import UTC, datetime
from typing import Any

import httpx

from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores
from veilcam.formats.watch import WebhookSettings
from veilcam.watch.outputs._delivery import Output
from veilcam.watch.outputs._site import Site

_TIMEOUT_S = 10.0


class Webhook(Output):
    def __init__(self, settings: WebhookSettings, site: Site) -> None:
        self._settings, self._site = settings, site
        try:
            self._client = httpx.Client(headers=settings.headers, timeout=_TIMEOUT_S)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise InputError(
                "webhook: the environment names a proxy that cannot be used. Give an http:// one "
                "in HTTP_PROXY, HTTPS_PROXY and ALL_PROXY, or unset them."
            ) from None
        self._beat_s = -math.inf

    def send(self, event: Event) -> None:
        self._post(event.model_dump(mode="json"), {"Idempotency-Key": event.id})

    def send_scores(self, scores: Scores) -> None:
        self._post(scores.model_dump(mode="json"), {})

    def idle(self) -> None:
        every_s, site = self._settings.heartbeat_s, self._site
        if every_s and time.monotonic() - self._beat_s >= every_s:
            cameras = {
                name: [event.label for event in site.outbox.open_events(name)]
                for name in site.labels
            }
            at = datetime.now(UTC).isoformat()
            beat = {"format": 1, "type": "heartbeat", "name": site.name, "at": at, "open": cameras}
            self._post(beat, {})
            self._beat_s = time.monotonic()

    def close(self) -> None:
        self._client.close()

    def _post(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        try:
            # Streamed, so that the answer's body is never read, whatever its size.
            with self._client.stream(
                "POST", self._settings.url, json=body, headers=headers
            ) as reply:
                if not reply.is_success:
                    raise OSError(f"it answered {reply.status_code}")
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:  # the last: once closed
            raise OSError(str(error) or type(error).__name__) from None
