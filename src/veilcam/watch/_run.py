"""One process: its cameras, each on a thread, and the outputs that they share."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from queue import Empty, SimpleQueue

from veilcam.core.errors import InputError
from veilcam.formats import ClearedAlarm, Event, Scores
from veilcam.formats.watch import STDIN, WatchSettings
from veilcam.formats.watch.reading import read_settings
from veilcam.watch._camera import Camera
from veilcam.watch._labels import PERSON_DOWN
from veilcam.watch._log import log
from veilcam.watch._supervisor import Supervisor
from veilcam.watch.outputs._outbox import MIGRATED, Outbox
from veilcam.watch.outputs._outputs import Outputs, output_notices
from veilcam.watch.outputs._site import MONITOR, OWN_LABELS, Site
from veilcam.watch.state._cleared import read_cleared
from veilcam.watch.state._folder import State
from veilcam.watch.state._identity import receiver_keys

_FLUSH_S, _FLUSH_ON_STOP_S = 10.0, 2.0
_FIRST_RESTART_S, _LONGEST_RESTART_S = 1.0, 30.0
_STOP_S = 15.0  # a camera that hangs must not keep the process from ending
_UNREAD_SCORES = 1000


def watch(settings: WatchSettings, cameras: Sequence[Camera]) -> Iterator[Event | Scores]:
    """Until every source has ended. Closing the iterator stops it cleanly."""
    stop, news = threading.Event(), SimpleQueue[Event | Scores | None]()
    failures: list[BaseException] = []

    def tell(item: Event | Scores) -> None:
        if isinstance(item, Event):
            outputs.publish(item)
        elif settings.scores:
            outputs.publish(item)
            if news.qsize() < _UNREAD_SCORES:
                news.put(item)

    def run(camera: Camera) -> None:
        camera.source.alone = len(cameras) == 1
        try:
            _keep_running(camera, tell, stop)
        except BaseException as error:
            failures.append(error)
        if not camera.settings.live:
            site.finished.add(camera.settings.name)
        news.put(None)

    with ExitStack() as stack:
        state = State(settings)
        stack.enter_context(state.held())
        outbox = stack.enter_context(closing(Outbox(state.outbox, receiver_keys(settings))))
        _resume(cameras, state.references(), outbox)
        renamed = settings.named_after and outbox.recall(MIGRATED)
        site = Site(
            _friendly_name(settings),
            {camera.settings.name: camera.detector.kinds for camera in cameras},
            outbox,
            id=state.monitor_id(),
            notices=(*_notices(settings, cameras), *output_notices(settings)),
            cameras={camera.settings.name: camera for camera in cameras},
            former_names=(settings.name,) if renamed else (),
            listeners=[news.put],
            cleared=state.cleared(outbox),
        )
        _end_orphans(site)
        supervisor = Supervisor(settings, site, tell, state.damaged)
        outputs, running = Outputs(settings, site), len(cameras)
        stack.callback(lambda: outputs.close(_FLUSH_ON_STOP_S if running else _FLUSH_S))
        for notice in site.notices:
            log.warning(notice)
        if outputs.page:
            log.info(f"The status page is at {outputs.page.url}")
        if settings.mqtt and settings.named_after:
            log.info(f"Its MQTT topics are under veilcam/{site.id}/.")
        supervisor.turn()
        threads = [threading.Thread(target=run, args=(camera,), daemon=True) for camera in cameras]
        for thread in [
            *threads,
            threading.Thread(target=supervisor.run, args=(stop,), daemon=True),
        ]:
            thread.start()
            stack.callback(thread.join, _STOP_S)
            stack.callback(stop.set)

        while running:
            try:
                item = news.get(timeout=1)  # Windows delivers no Ctrl+C during an endless wait
            except Empty:
                continue
            if item is None:
                running -= 1
            else:
                yield item
        if failures:
            raise failures[0]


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
    save_references(settings, found)
    return found


def save_references(settings: WatchSettings, sharpness: Mapping[str, float]) -> None:
    """Keep the sharpness of some cameras, by name, beside what is known of the others."""
    State(settings).save_references(sharpness)


def cleared_alarms(monitor: WatchSettings | str | Path) -> list[ClearedAlarm]:
    """Return the alarms that people have cleared, the oldest first. `watch` may be running.

    Args:
        monitor: Its settings, its settings file, or its state folder.
    """
    if not isinstance(monitor, WatchSettings):
        if Path(monitor).suffix.lower() != ".toml" or Path(monitor).is_dir():
            return read_cleared(Path(monitor))
        monitor = read_settings(monitor, {})
    return read_cleared(State(monitor).folder)


def send_test(settings: WatchSettings) -> tuple[Event, dict[str, str]]:
    """It needs no camera and has its own outbox, so it works beside a `watch` that is running."""
    for notice in output_notices(settings):
        log.warning(notice)
    with closing(Outbox(None, receiver_keys(settings))) as outbox:
        site = Site(
            _friendly_name(settings),
            {camera.name: {} for camera in settings.camera},
            outbox,
            id=State(settings).monitor_id(),
        )
        return Outputs(settings, site, visitor=True).test(settings.camera[0].name)


def _friendly_name(settings: WatchSettings) -> str:
    return "veilcam" if settings.named_after == "source" else settings.name


def _keep_running(
    camera: Camera, tell: Callable[[Event | Scores], None], stop: threading.Event
) -> None:
    """Start a live camera again after a fault. Meanwhile `Camera.check` says that it is blind."""
    settings, wait_s = camera.settings, _FIRST_RESTART_S
    while not stop.is_set():
        try:
            camera.run(tell, stop)
            return
        except Exception as error:
            bad_input = isinstance(error, InputError)
            if camera.source.alone and (bad_input or not settings.live):
                raise
            cause = error if bad_input else f"a fault in veilcam ({type(error).__name__}: {error})"
            log.error(f"{settings.name}: stopped by {cause}")
            if not settings.live or settings.source == STDIN:
                raise
        stop.wait(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_RESTART_S)


def _resume(cameras: Sequence[Camera], references: Mapping[str, float], outbox: Outbox) -> None:
    for camera in cameras:
        name = camera.settings.name
        if not camera.settings.live:
            outbox.forget_open(name)
        still_open = [event for event in outbox.open_events(name) if event.label not in OWN_LABELS]
        camera.resume(references.get(name), still_open)
    for event in outbox.open_events():
        if event.kind != "activity":
            log.warning(
                f"{event.camera}: {event.label} is still open from "
                f"{event.at.astimezone():%Y-%m-%d %H:%M}."
            )


def _end_orphans(site: Site) -> None:
    """Of a camera that has left the settings, only the alarms stay open, until they are cleared."""
    for event in site.outbox.open_events():
        own = event.camera == MONITOR and event.label in OWN_LABELS
        if event.camera not in site.labels and event.kind != "alarm" and not own:
            site.end(event, "The camera is no longer in the settings.")


def _notices(settings: WatchSettings, cameras: Sequence[Camera]) -> Iterator[str]:
    for camera in cameras:
        name, model = camera.settings.name, camera.model.settings
        if camera.settings.live and not (camera.sharpest or model.patterns):
            yield f"{name}: nothing would show that its film is removed. Run once with --set-up."
        if "alarm" not in camera.detector.kinds.values():
            yield f"{name}: none of its events is an alarm. To make one, set events.NAME.alarm."
        if not (model.down or PERSON_DOWN in camera.settings.events):
            yield (
                f"{name}: its model cannot tell that someone stays on the floor, so it raises no "
                f"{PERSON_DOWN}. The starter can, and --no-movement works with any model."
            )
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
