"""What people said of the alarms that they cleared, for adapting thresholds. It has no picture."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from veilcam.core.errors import InputError
from veilcam.formats import ClearedAlarm, ClearedAlarms, Event
from veilcam.watch._log import log
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.state._files import save

CLEARED_ALARMS = "cleared.json"
_OPEN = "alarms/open"  # a note, so that an alarm's peak outlasts a restart

# For an open alarm, the checksum of its model and its peak in this run, if it has one.
Peak = Callable[[Event], tuple[str, float] | None]


class ClearedRecord:
    """Not thread-safe. A disk that fails never keeps an alarm from being cleared."""

    def __init__(
        self, outbox: Outbox, file: Path | None = None, earlier: ClearedAlarms | None = None
    ) -> None:
        self._outbox, self._file = outbox, file
        self.alarms = earlier.alarms if earlier else []
        self._open: list[ClearedAlarm] = []
        with suppress(ValidationError):
            self._open = ClearedAlarms.model_validate(outbox.recall(_OPEN, {})).alarms

    def follow(self, still_open: Iterable[Event], peak_of: Peak) -> None:
        """Note the peak of each open alarm. One that starts again keeps its highest."""
        before, found = {(alarm.camera, alarm.label): alarm for alarm in self._open}, []
        for start in still_open:
            alarm = before.get((start.camera, start.label))
            if measured := peak_of(start):
                model, peak = measured
                if not alarm or alarm.model != model or alarm.peak < peak:
                    known = start.model_dump(include={"id", "label", "camera", "at"})
                    alarm = ClearedAlarm(**known, model=model, peak=peak)
            if alarm:
                found.append(alarm.model_copy(update={"id": start.id}))
        self._set_open(found)

    def add(self, start: Event, *, false_alarm: bool) -> None:
        """An alarm that no score raised, as `no-movement`, leaves no record."""
        for alarm in [alarm for alarm in self._open if alarm.id == start.id]:
            self._set([*self.alarms, alarm.model_copy(update={"false_alarm": false_alarm})])
            self._set_open([other for other in self._open if other is not alarm])

    def undo(self, end: Event) -> None:
        undone = [alarm for alarm in self.alarms if alarm.id == end.refers_to]
        self._set([alarm for alarm in self.alarms if alarm not in undone])
        self._set_open(self._open + undone)

    def prune(self) -> None:
        """A record is kept for as long as its alarm's own event."""
        self._set([alarm for alarm in self.alarms if self._outbox.find(alarm.id)])

    def _set_open(self, alarms: list[ClearedAlarm]) -> None:
        if alarms != self._open:
            self._open = alarms
            self._outbox.remember(_OPEN, ClearedAlarms(alarms=alarms).model_dump(mode="json"))

    def _set(self, alarms: list[ClearedAlarm]) -> None:
        changed, self.alarms = alarms != self.alarms, alarms
        if changed and self._file:
            try:
                save(ClearedAlarms(alarms=alarms), self._file)
            except OSError as error:
                log.warning(f"{self._file}: cannot be written ({error.strerror}).")


def read_cleared(folder: Path) -> list[ClearedAlarm]:
    if not folder.is_dir():
        raise InputError(
            f"{folder}: is no monitor's state. Name its settings file, or its `state` folder, "
            "once `watch` has run."
        )
    file = folder / CLEARED_ALARMS
    return ClearedAlarms.load(file).alarms if file.exists() else []
