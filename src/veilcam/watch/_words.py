"""What each label means, in a carer's language. The results are plain text, and need escaping."""

from typing import NamedTuple

from veilcam.formats import Event
from veilcam.watch._labels import CLEARED, PERSON_DOWN


class _Words(NamedTuple):
    began: str
    ended: str
    advice: str = ""


_GO = "Please check on them now."
_WORKS = "The camera works again"
_KNOWN = {
    "fall": _Words("Someone may have fallen", "The fall alarm was cleared", _GO),
    "fight": _Words("There may be a fight", "The fight alarm was cleared", _GO),
    "no-movement": _Words(
        "Someone has not moved for a long time", "The no-movement alarm was cleared", _GO
    ),
    "person-down": _Words("Someone is on the floor", "The person-down alarm was cleared", _GO),
    "up-again": _Words(
        "Someone is up and moving again", "The note that someone is up again has ended"
    ),
    "presence": _Words("Someone is in the room", "The room seems empty"),
    "stream-lost": _Words(
        "The camera is not answering", _WORKS, "Check its power and its connection."
    ),
    "unstable": _Words(
        "The camera is unstable and keeps dropping out",
        "The camera has settled",
        "Check its power and its connection.",
    ),
    "slow": _Words("The camera sends too few pictures", _WORKS, "Check its connection."),
    "frozen": _Words("The camera's picture is frozen", _WORKS, "Switch the camera off and on."),
    "dark": _Words("It is too dark to see", "There is enough light again", "A night light helps."),
    "noisy": _Words("The camera's picture is too grainy", _WORKS, "More light helps."),
    "blocked": _Words(
        "Something covers the camera", "The camera's view is free again", "Check its lens."
    ),
    "film-removed": _Words(
        "The privacy film seems to be off the camera",
        "The privacy film is back",
        "Put it back: nothing is watched without it.",
    ),
    "not-watching": _Words("The room is not being watched", _WORKS, "Check the camera."),
    "storage-failed": _Words(
        "The monitor cannot write to its disk",
        "The monitor can write to its disk again",
        "It still watches and alerts, but a restart would lose events. Make room on the disk.",
    ),
    "state-damaged": _Words(
        "The monitor found its records damaged",
        "The monitor's records are in order again",
        "It is watching, but earlier alarms may be lost. Please check on everybody.",
    ),
    "test": _Words("This is a test of the alerts", "The test is over", "Nothing has happened."),
}


def headline(event: Event) -> str:
    """What happened, without the room, the time or a full stop: "Someone may have fallen"."""
    if got_up(event):
        return "The person is no longer on the floor"
    words = _words(event)
    return words.began if event.type == "start" else words.ended


def advice(event: Event) -> str:
    """What to do about it, as whole sentences. It is empty if there is nothing to do."""
    return _words(event).advice if event.type == "start" else ""


def got_up(event: Event) -> bool:
    """Whether it is the end of a `person-down` that nobody had to clear."""
    ended = (event.label, event.type, event.kind) == (PERSON_DOWN, "end", "alarm")
    return ended and not event.detail.startswith(CLEARED)


def _words(event: Event) -> _Words:
    """A user's own model has labels of its own, and the settings can change a label's kind."""
    label, known = event.label, _KNOWN.get(event.label)
    if known and (event.kind == "alarm") == (known.advice == _GO):
        return known
    if event.kind == "alarm":
        return _Words(f'The alarm "{label}" went off', f'The alarm "{label}" was cleared', _GO)
    if event.kind == "health":
        return _Words(f'There is a problem ("{label}")', f'The problem "{label}" is over')
    return _Words(f'"{label}" began', f'"{label}" ended')
