"""An attribute's values as classes that an attacker can learn."""

from collections.abc import Sequence

import numpy as np

from veilcam.data.features import quantities

MOST_CLASSES = 10
_BANDS = 4
# "none" is an answer, as in attr_glasses.
_UNKNOWN = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "unknown", "?"})


def attribute_classes(values: Sequence[str | None]) -> tuple[list[str | None], list[str]]:
    """Each row's class, or None where it is not known, and notes that name no value.

    A quantity such as age gets bands: naming its exact value is too much to ask of an attacker.
    """
    known = [None if not value or value.lower() in _UNKNOWN else value for value in values]
    filled = [value for value in known if value]
    numbers = quantities(filled)
    stated = [numbers[value] for value in filled if value in numbers]
    if len(set(stated)) <= MOST_CLASSES or 2 * len(stated) < len(filled):
        return known, []
    # Below the highest value, which would leave a single band if it is very common.
    edges = np.quantile(stated, np.arange(1, _BANDS) / _BANDS).clip(max=sorted(set(stated))[-2])
    bands = {value: f"band {np.searchsorted(edges, number)}" for value, number in numbers.items()}
    notes = [f"Its many values are audited as {_BANDS} bands of about equal size."]
    if others := len(filled) - len(stated):
        notes.append(f"{others} rows state no quantity, and are left out.")
    return [bands.get(value or "") for value in known], notes
