"""Which labels of a table mean which event."""

import re
from collections.abc import Collection, Mapping

from veilcam.core.errors import InputError
from veilcam.data import Dataset

Meanings = Mapping[str, str | Collection[str]]  # {"fight": "kick,punch"}, or a list of labels

HARMLESS = "none"  # in place of an event, for labels that mean none

_SEPARATORS = re.compile(r"[\s\d_\-.,/()]")
# Words that may stand beside an event's name without putting the event in doubt.
_DETAILS = (
    "(?:forwards?|backwards?|back|front|side|sideways|lateral|left|right|down|over|hard|soft|slow"
    "|fast|from|off|out|of|on|onto|to|the|a|while|when|and|floor|ground|bed|chair|sofa|stairs"
    "|hands|knees|sit|sitting|standing|walking|slip|trip|real|detected|events?|clips?|videos?)*"
)
_DENIAL = "(?:adl|daily)?(?:no|non|not|without)"
_OTHER_NAMES = {
    "fall": "fell",
    "person-down": "(?:lie|lying|lay|laying|sit|sitting|down|on)(?:down)?(?:on)?(?:the)?"
    "(?:floor|ground)",
}


def meanings(
    dataset: Dataset,
    events: Collection[str],
    given: Meanings | None,
    alarms: Collection[str] | None = None,
) -> dict[str, str]:
    """Map labels to events: as `given` says, and otherwise by name. Harmless ones are left out.

    A label that is a plain variant of an alarm's name, such as `falls` or `FallDown`, means that
    alarm, and a denial, such as `no_fall`, means none. Any other that holds the name is refused.

    Args:
        dataset: The labelled rows.
        events: The events that a label may mean.
        given: The user's labels for each event, and under "none" those that mean no event.
        alarms: The events whose variants count. By default, all.
    """
    labels = {str(row.label) for row in dataset.rows}
    named = {event.casefold(): event for event in events}
    found = {label: named[label.casefold()] for label in labels if label.casefold() in named}
    for event, listed in (given or {}).items():
        if event not in (*events, HARMLESS):
            raise InputError(
                f"There is no event {event!r} here. Use {', '.join(events)} or {HARMLESS}."
            )
        for label in map(str.strip, listed.split(",") if isinstance(listed, str) else listed):
            if label not in labels:
                raise InputError(
                    f"{dataset.source}: has no label {label!r}. Use {', '.join(sorted(labels))}."
                )
            found[label] = event
    for label in sorted(labels - found.keys()):
        found[label] = _alarm_meant(label, events if alarms is None else alarms, dataset)
    return {label: event for label, event in found.items() if event in events}


def suggested_alarms(label: str, alarms: Collection[str]) -> list[str]:
    """Return the alarms that `label` names, plainly or not, and does not deny."""
    text = _letters(label)
    return [
        alarm
        for alarm in alarms
        if re.search(name := _name_pattern(alarm), text)
        and not re.fullmatch(f"{_DENIAL}{_plain_pattern(alarm)}|{name}free", text)
    ]


def plain_alarm(label: str, alarms: Collection[str]) -> str | None:
    """Return the alarm of whose name `label` is a plain variant, such as `falls`."""
    text = _letters(label)
    return next((alarm for alarm in alarms if re.fullmatch(_plain_pattern(alarm), text)), None)


def _alarm_meant(label: str, alarms: Collection[str], dataset: Dataset) -> str:
    if not (suggested := suggested_alarms(label, alarms)):
        return HARMLESS
    if alarm := plain_alarm(label, suggested):
        return alarm
    raise InputError(
        f"{dataset.source}: the label {label!r} may or may not mean {suggested[0]}. Add "
        f"--label '{suggested[0]}={label}' if it does, or --label '{HARMLESS}={label}' if it is "
        "harmless."
    )


def _plain_pattern(alarm: str) -> str:
    return f"{_DETAILS}{_name_pattern(alarm)}(?:s|ing)?{_DETAILS}"


def _name_pattern(alarm: str) -> str:
    own = re.escape(_letters(alarm) or alarm)
    return f"(?:{own}|{_OTHER_NAMES[alarm]})" if alarm in _OTHER_NAMES else own


def _letters(label: str) -> str:
    return _SEPARATORS.sub("", label.casefold())
