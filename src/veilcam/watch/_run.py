"""One process: its cameras, each on a thread, and the outputs that they share."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from queue import Empty, SimpleQueue

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from veilcam.core.errors import InputError
from veilcam.formats import Event, References, Scores
from veilcam.formats.watch import WatchSettings
from veilcam.watch._camera import Camera
from veilcam.watch._log import log
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._outputs import Outputs
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import slug

_REFERENCES, _OUTBOX, _LOCK = "references.json", "events.sqlite", "lock"
_PRUNE_EVERY_S = 3600.0
_FLUSH_S, _FLUSH_ON_STOP_S = 10.0, 2.0
_UNREAD_SCORES = 1000


def watch(settings: WatchSettings, cameras: Sequence[Camera]) -> Iterator[Event | Scores]:
    """Until every source has ended. Closing the iterator stops it cleanly."""
    stop, news = threading.Event(), SimpleQueue[Event | Scores | BaseException | None]()
    by_name = {camera.settings.name: camera for camera in cameras}

    def tell(item: Event | Scores) -> None:
        if isinstance(item, Event) or settings.scores:
            outputs.publish(item)
            if isinstance(item, Event) or news.qsize() < _UNREAD_SCORES:
                news.put(item)

    def run(camera: Camera) -> None:
        try:
            camera.run(tell, stop)
            news.put(None)
        except BaseException as error:
            news.put(error)

    with ExitStack() as stack:
        outbox = _outbox(settings, stack)
        _resume(settings, cameras, outbox)
        notices = tuple(_notices(settings, cameras))
        labels = {name: camera.detector.kinds for name, camera in by_name.items()}
        site = Site(
            settings.name,
            labels,
            outbox,
            lambda name, label: by_name[name].clear(tell, label),
            notices,
        )
        outputs, running = Outputs(settings, site), len(cameras)
        stack.callback(lambda: outputs.close(_FLUSH_ON_STOP_S if running else _FLUSH_S))
        for notice in notices:
            log.warning(notice)
        if outputs.page:
            log.info(f"The status page is at {outputs.page.url}")
        for camera in cameras:
            thread = threading.Thread(target=run, args=(camera,))
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop.set)

        prune_at_s = 0.0
        while running:
            if time.monotonic() >= prune_at_s:
                prune_at_s = time.monotonic() + _PRUNE_EVERY_S
                with suppress(sqlite3.Error):
                    outbox.prune(datetime.now(UTC) - timedelta(settings.keep_days))
            try:
                item = news.get(timeout=1)
            except Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            if item is None:
                running -= 1
            else:
                yield item


def set_up(settings: WatchSettings, cameras: Sequence[Camera]) -> dict[str, float]:
    """Record how sharp each camera's image is with its film on."""
    found = {}
    for camera in cameras:
        if not camera.model.settings.patterns:
            name, found[camera.settings.name] = camera.settings.name, camera.measure_sharpness()
            if camera.sharpest and found[name] > camera.sharpest:
                raise InputError(
                    f"{name}: is sharper ({found[name]:.2f}) than its model's optic allows "
                    f"({camera.sharpest:.2f}). Add film, and set it up again."
                )
    _state(settings).mkdir(mode=0o700, parents=True, exist_ok=True)
    References(sharpness=_references(settings) | found).save(_state(settings) / _REFERENCES)
    return found


def send_test(settings: WatchSettings) -> tuple[Event, dict[str, str]]:
    """It needs no camera and no state, so it works beside a `watch` that is running."""
    with closing(Outbox(None, {})) as outbox:
        return Outputs.test(settings, Site(settings.name, {}, outbox, lambda *_: None))


def _state(settings: WatchSettings) -> Path:
    return settings.state or user_state_path("veilcam") / slug(settings.name)


def _references(settings: WatchSettings) -> dict[str, float]:
    file = _state(settings) / _REFERENCES
    return References.load(file).sharpness if file.exists() else {}


def _outbox(settings: WatchSettings, stack: ExitStack) -> Outbox:
    """Recordings that are only printed leave nothing on disk."""
    folder, receivers = _state(settings), Outputs.receivers(settings)
    kept = settings.webhook or settings.mqtt or any(camera.live for camera in settings.camera)
    if kept:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / _LOCK, timeout=0, thread_local=False))
        except Timeout:
            raise InputError(
                f"{folder}: another veilcam watch is using it. Stop that, or choose another name."
            ) from None
    return stack.enter_context(closing(Outbox(folder / _OUTBOX if kept else None, receivers)))


def _resume(settings: WatchSettings, cameras: Sequence[Camera], outbox: Outbox) -> None:
    references = _references(settings)
    for camera in cameras:
        name = camera.settings.name
        if not camera.settings.live:
            outbox.forget_open(name)
        still_open = outbox.open_events(name)
        camera.resume(references.get(name), still_open)
        for event in still_open:
            if event.kind != "activity":
                log.warning(
                    f"{name}: {event.label} is still open from {event.at:%Y-%m-%d %H:%M} UTC."
                )


def _notices(settings: WatchSettings, cameras: Sequence[Camera]) -> Iterator[str]:
    for camera in cameras:
        name, model = camera.settings.name, camera.model.settings
        if camera.settings.live and not (camera.sharpest or model.patterns):
            yield f"{name}: nothing would show that its film is removed. Run once with --set-up."
        if "alarm" not in camera.detector.kinds.values():
            yield f"{name}: none of its events is an alarm. To make one, set events.NAME.alarm."
        if not settings.scores:
            continue
        found = "What they give away has not been measured"
        if leak := model.leakage.get("scores", {}).get("subject"):
            low, high = leak.interval
            found = (
                f"From them, the audit named people {leak.value:.0%} of the time ({low:.0%} to "
                f"{high:.0%}), where guessing gives {leak.baseline:.0%}: {leak.verdict}"
                + (f", on {model.leakage_data}" if model.leakage_data else "")
            )
        yield f"{name}: its scores are published. {found}."
