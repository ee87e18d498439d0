"""All the outputs of one `watch`."""

import time
from collections.abc import Callable, Iterator

from veilcam.formats import Event, Scores
from veilcam.formats.watch import PageSettings, WatchSettings
from veilcam.watch._log import log
from veilcam.watch.outputs._delivery import DeliveryWorker, Output
from veilcam.watch.outputs._logs import DailyLogs
from veilcam.watch.outputs._mqtt import Mqtt
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._webhook import Webhook, service_for_people
from veilcam.watch.outputs.notify._contact import notifiers
from veilcam.watch.page._server import Page
from veilcam.watch.state._identity import receiver_keys

_TEST_S = 30.0


class Outputs:
    def __init__(self, settings: WatchSettings, site: Site, *, visitor: bool = False) -> None:
        """A `visitor` only sends what it is given, beside a `watch` that may be running."""
        self.site, self.outbox = site, site.outbox
        self.workers: list[DeliveryWorker] = []
        outputs, self.page = _outputs(settings, site, visitor=visitor), None
        if visitor:
            site.link = settings.page.url if settings.page else None
        elif settings.page or (settings.live and settings.page is None):
            self.page = Page(settings.page or PageSettings(), site, lambda: self.workers)
            site.link = self.page.link
        self.workers = [
            DeliveryWorker(name, output, site.outbox, idles=not visitor)
            for name, output in outputs.items()
        ]
        site.listeners.append(self._wake)

    def publish(self, news: Event | Scores) -> None:
        if isinstance(news, Event):
            self.site.publish(news)
            return
        for worker in self.workers:
            worker.scores.append(news)
            worker.wake()

    def test(self, camera: str) -> tuple[Event, dict[str, str]]:
        """Send a test event as an alarm is sent. Return what went wrong at each output, or ""."""
        event = self.site.publish(
            Event(
                type="start",
                label="test",
                score=1,
                time=time.time(),
                camera=camera,
                kind="test",
                detail="A test of the alerts. Nothing has happened.",
            )
        )
        _wait(lambda: all(worker.trouble or not worker.busy for worker in self.workers), _TEST_S)
        troubles = {}
        for worker in self.workers:
            worker.stop()
            unanswered = "it does not answer" if worker.waiting else ""
            troubles[worker.name] = worker.trouble or unanswered
            if worker.warning:
                log.warning(f"{worker.name}: {worker.warning}")
            if not troubles[worker.name] and worker.output.unconfirmed:
                log.warning(f"{worker.name}: took the test. {worker.output.unconfirmed}")
        return event, troubles

    def close(self, patience_s: float) -> None:
        if self.page:
            self.page.stop()
        _wait(lambda: not any(worker.busy for worker in self.workers), patience_s)
        for worker in self.workers:
            worker.stop()
            if waiting := worker.waiting:
                log.warning(f"{worker.name}: events that wait for the next run: {waiting}.")
            if refused := len(worker.set_aside):
                log.warning(f"{worker.name}: events that it refused, and are set aside: {refused}.")

    def _wake(self, _: Event) -> None:
        for worker in self.workers:
            worker.wake()


def output_notices(settings: WatchSettings) -> Iterator[str]:
    for place, webhook in enumerate(settings.webhook, 1):
        if service := service_for_people(webhook.url):
            yield (
                f"webhook {place}: {service} cannot show an event's JSON as a sentence, and limits "
                "how many messages it takes. Give its address to --notify instead."
            )


def _outputs(settings: WatchSettings, site: Site, *, visitor: bool) -> dict[str, Output]:
    outputs = notifiers(settings, site)
    outputs += [Webhook(hook, site, settings.name) for hook in settings.webhook]
    if settings.mqtt:
        outputs.append(Mqtt(settings.mqtt, site, visitor=visitor))
    if settings.log:
        outputs.append(DailyLogs(settings.log, settings.keep_days, site, visitor=visitor))
    return dict(zip(receiver_keys(settings), outputs, strict=True))


def _wait(done: Callable[[], bool], patience_s: float) -> None:
    deadline_s = time.monotonic() + patience_s
    while not done() and time.monotonic() < deadline_s:
        time.sleep(0.02)
