"""The loop that watches the watchers: camera health, the disk, uptime and systemd's watchdog."""

import math
import threading
import time
from collections.abc import Callable, Collection
from functools import partial

from veilcam.formats import Event, Scores
from veilcam.formats.watch import WatchSettings
from veilcam.watch._log import log
from veilcam.watch._systemd import notify_systemd
from veilcam.watch.outputs._site import MONITOR, STATE_DAMAGED, STORAGE_FAILED, Site
from veilcam.watch.state._uptime import Uptime

_TURN_S = 1.0
_DISK_EVERY_S, _PRUNE_EVERY_S = 30.0, 3600.0
_DISK_STEADY_S = 60.0  # so that a disk that is nearly full gives one notice
_DAMAGE_SHOWN_S = 86_400.0


class Supervisor:
    """It has a thread of its own, so that a slow reader of the events delays no check."""

    def __init__(
        self,
        settings: WatchSettings,
        site: Site,
        tell: Callable[[Event | Scores], None],
        damaged: Collection[str],
    ) -> None:
        """`damaged` names the state files that were set aside, apart from the outbox."""
        self._site, self._tell, self._keep_s = site, tell, settings.keep_days * 86_400
        self._uptime = Uptime(site.outbox) if settings.live else None
        self._prune_s = self._disk_failed_s = -math.inf
        self._disk_s = time.monotonic() + _DISK_EVERY_S
        self._damaged, self._told_damaged = set(damaged), set[str]()
        self._damaged_s = -math.inf
        self._faults: set[str] = set()

    def run(self, stop: threading.Event) -> None:
        notify_systemd("READY=1")
        while not stop.wait(_TURN_S):
            self.turn()
        notify_systemd("STOPPING=1")
        if self._uptime:
            self._uptime.stop()

    def turn(self) -> None:
        """One check that fails stops no other, but starves the watchdog, which then restarts us."""
        checks = [partial(camera.check, self._tell) for camera in self._site.cameras.values()]
        steps: list[Callable[[], None]] = [*checks, self._check_disk, self._check_damage]
        steps.append(self._site.note_peaks)
        faults = set()
        for step in steps + ([self._uptime.tick] if self._uptime else []):
            try:
                step()
            except Exception as error:
                faults.add(f"{type(error).__name__}: {error}")
        for fault in faults - self._faults:
            log.error(f"A check failed through a fault in veilcam ({fault}).")
        self._faults = faults
        if not faults:
            self._site.checked_s = time.monotonic()
            notify_systemd("WATCHDOG=1")

    def _check_disk(self) -> None:
        outbox, now_s = self._site.outbox, time.monotonic()
        if now_s >= self._prune_s:
            self._prune_s = now_s + _PRUNE_EVERY_S
            outbox.prune(self._keep_s)
            self._site.prune_cleared()
        if now_s >= self._disk_s:
            self._disk_s = now_s + _DISK_EVERY_S
            outbox.return_to_disk()
        if trouble := outbox.trouble:
            self._disk_failed_s = now_s
            if not self._is_open(STORAGE_FAILED):
                self._start(
                    STORAGE_FAILED,
                    f"The disk cannot be written ({trouble}). Alarms are still sent, but a restart "
                    "would forget them.",
                )
        elif now_s - self._disk_failed_s >= _DISK_STEADY_S:
            self._end(STORAGE_FAILED)

    def _check_damage(self) -> None:
        damaged = self._damaged | ({"events.sqlite"} if self._site.outbox.damaged else set())
        if damaged - self._told_damaged:
            self._told_damaged, self._damaged_s = damaged, time.monotonic()
            losses = {
                "events.sqlite": "Earlier alarms may be lost, so check on everyone.",
                "references.json": "Run --set-up again, with the film on.",
                "identity.json": "Unless the monitor has a name, its MQTT topics have changed.",
                "cleared.json": "Which alarms were false is forgotten.",
            }
            names = sorted(damaged)
            found = f"Damaged files were set aside ({', '.join(names)}), and watching goes on."
            self._start(STATE_DAMAGED, " ".join([found, *(losses[name] for name in names)]))
        elif time.monotonic() - self._damaged_s >= _DAMAGE_SHOWN_S:
            self._end(STATE_DAMAGED)

    def _is_open(self, label: str) -> bool:
        return any(event.label == label for event in self._site.outbox.open_events(MONITOR))

    def _start(self, label: str, detail: str) -> None:
        log.error(detail)
        event = Event(
            type="start",
            label=label,
            score=1,
            time=round(time.time(), 3),
            camera=MONITOR,
            kind="health",
            detail=detail,
        )
        self._site.publish(event)

    def _end(self, label: str) -> None:
        for event in self._site.outbox.open_events(MONITOR):
            if event.label == label:
                self._site.end(event, "")
