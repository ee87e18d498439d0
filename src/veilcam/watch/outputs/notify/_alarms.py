"""When a contact hears of an alarm: at once, then every five minutes until it is cleared."""

from collections.abc import Callable, Collection, Sequence

from veilcam.formats import Event
from veilcam.watch.outputs.notify import _messages
from veilcam.watch.outputs.notify._memory import Alarm, SteadyClock
from veilcam.watch.outputs.notify._messages import Message

_EVERY_S, _REMINDERS = 300.0, 12
_ESCALATE_S = 3 * _EVERY_S  # two repeats have gone unanswered
_FALL_BACK_S = 20.0
_ADOPT_S = 5.0
# An alarm that keeps starting again, as from a television, must not use up a day's messages.
_MOST_IN_A_ROW, _ROW_ENDS_S, _ROW_EVERY_S = 5, 600.0, 1800.0


class Alarms:
    def __init__(
        self,
        records: dict[str, dict[str, Alarm]],
        clock: SteadyClock,
        tell: Callable[[Message], bool],
        firsts: Sequence["Alarms"],
        recordings: Collection[str],
    ) -> None:
        """`tell` returns False for a refusal. Only a second contact has `firsts`."""
        self._records, self._clock, self._tell = records, clock, tell
        self._firsts, self._recordings = firsts, recordings
        self._unknown_s: dict[str, float] = {}

    def start(self, event: Event, still_open: Sequence[Event]) -> None:
        now_s, before = self._clock.now_s, self._record(event)
        if before and before.id == event.id:
            if not (before.delivered or before.escalates):  # it was refused, and is offered again
                self._say(before, _messages.alarm(event, self._clock.now()))
            return
        if before and any(one.id == before.id for one in still_open):  # a later one overtook it
            return
        if before and before.closed and not event.refers_to:
            before = None
        new = Alarm(id=event.id, counted_from_s=now_s, started_s=now_s)
        if before and not before.closed:
            new.known = before.known
            if now_s - before.started_s < _ROW_ENDS_S and event.camera not in self._recordings:
                new.in_a_row = before.in_a_row + 1
        if self._firsts and not (before and before.known):
            # A second fall does not put the second contact off.
            new.escalates, new.counted_from_s = True, (before or new).counted_from_s
        elif before and new.known and new.in_a_row > _MOST_IN_A_ROW:
            new.counted_from_s, new.reminders = before.counted_from_s, before.reminders
            new.said_s, new.held_back, new.delivered = before.said_s, True, True
        else:
            self._say(new, _messages.alarm(event, self._clock.now()))
        if (self._record(event) or new).started_s <= now_s:  # or a later one was told meanwhile
            self._records.setdefault(event.camera, {})[event.label] = new

    def end(self, event: Event, still_open: Sequence[Event]) -> None:
        record = self._record(event)
        if record and not record.closed and all(one.id != record.id for one in still_open):
            if record.known:
                self._tell(_messages.acknowledgement(event, self._clock.now()))
            record.closed = True

    def follow_up(self, event: Event) -> None:
        """Say what is due for an open alarm."""
        record, now_s, now = self._record(event), self._clock.now_s, self._clock.now()
        if not record or record.id != event.id:
            # If it is not on its way here, it is older than this contact.
            if now_s - self._unknown_s.setdefault(event.id, now_s) >= _ADOPT_S:
                self.start(event, [event])
            return
        self._unknown_s.pop(event.id, None)
        if record.closed:  # a moment ago
            return
        age_s = now_s - record.counted_from_s
        if record.escalates:
            waited_s = now_s - max(record.started_s, self._clock.started_s)
            reached = any(first.has_delivered(event) for first in self._firsts)
            if age_s >= _ESCALATE_S or (waited_s >= _FALL_BACK_S and not reached):
                self._say(record, _messages.escalation(event, now, reached=reached))
                age_s = min(age_s, _ESCALATE_S)
                record.counted_from_s, record.reminders = now_s - age_s, round(age_s / _EVERY_S)
                record.escalates = False
        elif record.reminders < min(age_s // _EVERY_S, _REMINDERS):
            # Those that were missed are skipped, and so is one that would follow at once.
            count = min(round(age_s / _EVERY_S), _REMINDERS)
            self._say(record, _messages.reminder(event, now, last=count == _REMINDERS))
            record.reminders = count
        elif record.held_back and now_s - record.said_s >= _ROW_EVERY_S:
            self._say(record, _messages.reminder(event, now, last=False))

    def has_delivered(self, event: Event) -> bool:
        record = self._record(event)
        return bool(record and record.id == event.id and record.delivered)

    def _say(self, record: Alarm, message: Message) -> None:
        if self._tell(message):
            record.known = record.delivered = True
        record.said_s, record.held_back = self._clock.now_s, False

    def _record(self, event: Event) -> Alarm | None:
        return self._records.get(event.camera, {}).get(event.label)
