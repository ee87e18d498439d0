"""When a contact hears of an alarm: at once, then every five minutes until it is cleared.

While `person-down` is open it speaks for the fall as well. Once someone is up again, the fall's
reminders are calmer and fewer.
"""

from collections.abc import Callable, Collection, Sequence

from veilcam.formats import Event
from veilcam.watch._labels import CLEARED_TOGETHER, FALL, PERSON_DOWN, UP_AGAIN
from veilcam.watch.outputs.notify import _messages
from veilcam.watch.outputs.notify._memory import Alarm, SteadyClock
from veilcam.watch.outputs.notify._messages import Message

_EVERY_S, _REMINDERS = 300.0, 12
_ESCALATE_S = 3 * _EVERY_S  # two repeats have gone unanswered
_CALM_EVERY = 3  # of the reminders, once someone is up again
_JUST_TOLD_S = 60.0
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
        fall = self._open_record(event.camera, FALL) if event.label == PERSON_DOWN else None
        if self._firsts and not any(earlier and earlier.known for earlier in (before, fall)):
            # Neither a second fall nor staying down puts the second contact off.
            new.escalates, new.counted_from_s = True, (before or fall or new).counted_from_s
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
            down = self._records[event.camera].get(PERSON_DOWN)
            if record.known and not (event.detail == CLEARED_TOGETHER and down and down.known):
                fall_is_open = _find(FALL, still_open) is not None
                now = self._clock.now()
                self._tell(_messages.acknowledgement(event, now, fall_is_open=fall_is_open))
                record.said_s = self._clock.now_s
            record.closed = True

    def follow_up(self, event: Event, still_open: Sequence[Event]) -> None:
        """Say what is due for an open alarm, given all that is open for its camera."""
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
        up = _find(UP_AGAIN, still_open) if event.label == FALL else None
        if event.label == FALL and self._left_to_person_down(event, record, still_open):
            return
        if up and record.known and not record.calmed:
            self._tell_up_again(up)
        record.calmed = up is not None
        if record.escalates:
            waited_s = now_s - max(record.started_s, self._clock.started_s)
            reached = any(first.has_delivered(event) for first in self._firsts)
            if age_s >= _ESCALATE_S or (waited_s >= _FALL_BACK_S and not reached):
                urgent = _messages.escalation(event, now, reached=reached)
                self._say(record, _messages.calm_reminder(event, now, last=False) if up else urgent)
                age_s = min(age_s, _ESCALATE_S)
                record.counted_from_s, record.reminders = now_s - age_s, round(age_s / _EVERY_S)
                record.escalates = False
        elif record.reminders < min(age_s // _EVERY_S, _REMINDERS):
            # Those that were missed are skipped, and so is one that would follow at once.
            count = min(round(age_s / _EVERY_S), _REMINDERS)
            last = count == _REMINDERS
            if not up:
                self._say(record, _messages.reminder(event, now, last=last))
            elif count // _CALM_EVERY > record.reminders // _CALM_EVERY:
                self._say(record, _messages.calm_reminder(event, now, last=last))
            record.reminders = count
        elif record.held_back and now_s - record.said_s >= _ROW_EVERY_S:
            self._say(record, _messages.reminder(event, now, last=False))

    def has_delivered(self, event: Event) -> bool:
        record = self._record(event)
        return bool(record and record.id == event.id and record.delivered)

    def _left_to_person_down(self, fall: Event, record: Alarm, still_open: Sequence[Event]) -> bool:
        """Only once this contact has that alarm, and not if its reminders are used up."""
        down, its_record = (
            _find(PERSON_DOWN, still_open),
            self._open_record(fall.camera, PERSON_DOWN),
        )
        if not (down and its_record and (its_record.known or its_record.escalates)):
            return False
        if its_record.reminders == _REMINDERS:
            return False
        if its_record.known:
            record.known, record.escalates = True, False
        passed = int((self._clock.now_s - record.counted_from_s) // _EVERY_S)
        record.reminders = max(record.reminders, min(passed, _REMINDERS))
        return True

    def _tell_up_again(self, event: Event) -> None:
        """Unless the end of `person-down` says it, now or in a moment."""
        down = self._records[event.camera].get(PERSON_DOWN)
        just_now = down and (not down.closed or self._clock.now_s - down.said_s < _JUST_TOLD_S)
        if not (down and down.known and just_now):
            self._tell(_messages.up_again(event, self._clock.now()))

    def _open_record(self, camera: str, label: str) -> Alarm | None:
        record = self._records.get(camera, {}).get(label)
        return None if record and record.closed else record

    def _say(self, record: Alarm, message: Message) -> None:
        if self._tell(message):
            record.known = record.delivered = True
        record.said_s, record.held_back = self._clock.now_s, False

    def _record(self, event: Event) -> Alarm | None:
        return self._records.get(event.camera, {}).get(event.label)


def _find(label: str, events: Sequence[Event]) -> Event | None:
    return next((event for event in events if event.label == label), None)
