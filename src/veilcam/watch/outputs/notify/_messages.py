"""The messages that a person gets. Each names the room and the local time."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from veilcam.formats import Event
from veilcam.watch._labels import CLEARED
from veilcam.watch._words import advice, got_up, headline
from veilcam.watch.outputs._site import OWN_LABELS

_LATE = timedelta(minutes=2)
_REOPENED = "The alarm was opened again"
_STILL_LOOK = "Please still look in on them, and clear the fall alarm."

Urgency = Literal["alarm", "reminder", "problem", "relief", "test"]
_TITLES: dict[Urgency, str] = {
    "alarm": "ALARM",
    "reminder": "Reminder",
    "problem": "Problem",
    "relief": "Update",
    "test": "Test",
}


class Message(NamedTuple):
    urgency: Urgency
    text: str

    def title(self, home: str) -> str:
        return f"{_TITLES[self.urgency]} ({home})"


def alarm(event: Event, now: datetime) -> Message:
    if event.refers_to:
        return _message("alarm", event, _REOPENED, now, f"{headline(event)}.", advice(event))
    return _message("alarm", event, headline(event), now, event.detail, advice(event), late=True)


def reminder(event: Event, now: datetime, *, last: bool) -> Message:
    more = f"Reminder: nobody has acknowledged it. {advice(event)}"
    more += " This is the last reminder." * last
    if event.refers_to:
        return _message("alarm", event, _REOPENED, now, f"{headline(event)}.", more)
    return _message("alarm", event, headline(event), now, more)


def escalation(event: Event, now: datetime, *, reached: bool) -> Message:
    why = "has not acknowledged it" if reached else "could not be reached"
    more = f"The first contact {why}. {advice(event)}"
    return _message("alarm", event, headline(event), now, more)


def up_again(event: Event, now: datetime) -> Message:
    return _message("relief", event, f"{headline(event)} after the fall", now, _STILL_LOOK)


def calm_reminder(fall: Event, now: datetime, *, last: bool) -> Message:
    more = f"Someone has been up and moving since. {_STILL_LOOK}"
    return _message(
        "reminder", fall, headline(fall), now, more, "This is the last reminder." * last
    )


def acknowledgement(event: Event, now: datetime, *, fall_is_open: bool) -> Message:
    how = event.detail.replace(CLEARED, "Someone acknowledged it", 1)
    more = _STILL_LOOK * (got_up(event) and fall_is_open)
    return _message("relief", event, headline(event), now, how, more, late=True)


def problem(event: Event, now: datetime, *, is_open: bool) -> Message:
    occupied = "Someone was in the room when it began." * event.occupied
    missed = "A fall could be missed. " * (event.label not in OWN_LABELS)
    more = missed + advice(event) if is_open else "That has ended since."
    since = is_open and now - event.at > _LATE
    return _message(
        "problem", event, headline(event), now, occupied, more, since=since, late=not since
    )


def recovery(event: Event, now: datetime, *, dark: bool) -> Message:
    """`event` is the problem that was last told."""
    over = event.model_copy(update={"type": "end", "at": now})
    if dark:
        return _message("relief", over, "The camera answers", now, "It is dark there, as expected.")
    # The model seldom finds someone who went down unseen, so this must not sound like an all-clear.
    watched = "The room is being watched, but a fall in the meantime may have been missed."
    return _message("relief", over, headline(over), now, watched * (event.label not in OWN_LABELS))


def test(event: Event, now: datetime) -> Message:
    more = "A real alarm arrives the same way."
    return _message("test", event, headline(event), now, advice(event), more)


def _message(
    urgency: Urgency,
    event: Event,
    what: str,
    now: datetime,
    *more: str,
    since: bool = False,
    late: bool = False,
) -> Message:
    at = event.at.astimezone()
    when = f"{at:%H:%M}" + f" on {at.day} {at:%B}" * (at.date() != now.astimezone().date())
    delayed = "This message was delayed." * (late and now - at > _LATE)
    first = f"{event.camera}: {what} ({'since' if since else 'at'} {when})."
    return Message(urgency, " ".join(filter(None, (first, delayed, *more))))
