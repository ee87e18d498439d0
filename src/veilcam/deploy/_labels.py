"""Which labels of a table mean which event."""

from collections.abc import Collection, Mapping

from veilcam.core.errors import InputError
from veilcam.data import Dataset

Meanings = Mapping[str, str | Collection[str]]  # {"fight": "kick,punch"}, or a list of labels


def meanings(dataset: Dataset, events: Collection[str], given: Meanings | None) -> dict[str, str]:
    """Map labels to events: as `given` says, and otherwise to the event of the same name."""
    labels = {str(row.label) for row in dataset.rows}
    named = {event.casefold(): event for event in events}
    found = {label: named[label.casefold()] for label in labels if label.casefold() in named}
    for event, listed in (given or {}).items():
        if event not in events:
            raise InputError(f"There is no event {event!r} here. Use {', '.join(events)}.")
        for label in map(str.strip, listed.split(",") if isinstance(listed, str) else listed):
            if label not in labels:
                raise InputError(
                    f"{dataset.source}: has no label {label!r}. Use {', '.join(sorted(labels))}."
                )
            found[label] = event
    return found
