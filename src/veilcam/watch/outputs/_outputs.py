"""All the outputs of one `watch`."""

import sqlite3
import time

from veilcam.core.addresses import redacted
from veilcam.core.keys import key
from veilcam.formats import Event, Scores
from veilcam.formats.watch import PageSettings, WatchSettings
from veilcam.watch._log import log
from veilcam.watch.outputs._delivery import DeliveryWorker, Output
from veilcam.watch.outputs._logs import DailyLogs
from veilcam.watch.outputs._mqtt import Mqtt
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._webhook import Webhook
from veilcam.watch.page._server import Page


class Outputs:
    def __init__(self, settings: WatchSettings, site: Site) -> None:
        self._site = site
        self._workers: list[DeliveryWorker] = []
        outputs, self.page = _outputs(settings, site, visitor=False), None
        live = any(camera.live for camera in settings.camera)
        if settings.page or (live and settings.page is None):
            self.page = Page(settings.page or PageSettings(), site, lambda: self._workers)
        self._workers = [
            DeliveryWorker(name, output, site.outbox) for name, output in outputs.items()
        ]

    @staticmethod
    def receivers(settings: WatchSettings) -> dict[str, str]:
        """By each output's name, a key that follows it to another place in the list."""
        urls = [webhook.url for webhook in settings.webhook]
        webhooks = {
            f"webhook {place + 1}": key(url, urls[:place].count(url))
            for place, url in enumerate(urls)
        }
        return webhooks | {name: name for name in ("mqtt", "log") if getattr(settings, name)}

    @staticmethod
    def test(settings: WatchSettings, site: Site) -> tuple[Event, dict[str, str]]:
        """Send a test event to each, and return what went wrong there, if anything."""
        camera, troubles = settings.camera[0].name, {}
        event = Event(
            type="start",
            label="test",
            score=1,
            time=time.time(),
            camera=camera,
            kind="test",
            detail="A test of the alerts. Nothing has happened.",
        )
        for name, output in _outputs(settings, site, visitor=True).items():
            try:
                output.send(event)
                troubles[name] = ""
            except OSError as error:
                troubles[name] = redacted(str(error))
            finally:
                output.close()
        return event, troubles

    def publish(self, news: Event | Scores) -> None:
        if isinstance(news, Scores):
            for worker in self._workers:
                worker.scores.append(news)
            return
        try:
            self._site.outbox.add(news)
        except sqlite3.Error as error:
            log.error(f"The event is sent, but could not be saved first ({error}).")
        for worker in self._workers:
            worker.wake()

    def close(self, patience_s: float) -> None:
        if self.page:
            self.page.stop()
        deadline_s = time.monotonic() + patience_s
        while time.monotonic() < deadline_s and any(worker.busy for worker in self._workers):
            time.sleep(0.05)
        for worker in self._workers:
            worker.stop()
            if waiting := worker.waiting:
                log.warning(f"{worker.name}: events that wait for the next run: {waiting}.")


def _outputs(settings: WatchSettings, site: Site, *, visitor: bool) -> dict[str, Output]:
    outputs: list[Output] = [Webhook(webhook, site) for webhook in settings.webhook]
    if settings.mqtt:
        outputs.append(Mqtt(settings.mqtt, site, visitor=visitor))
    if settings.log:
        outputs.append(DailyLogs(settings.log, settings.keep_days))
    return dict(zip(Outputs.receivers(settings), outputs, strict=True))
