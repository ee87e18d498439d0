"""The words for the sides of a split."""

import re
from typing import Literal

from veilcam.data.tables._spelling import visible

Split = Literal["train", "val", "test"]

SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_SYNONYMS: dict[str, Split] = SPLITS | {"dev": "val", "eval": "val", "evaluation": "val"}
_FILLER = r"(?:videos?|clips?|images?|imgs?|(?:raw)?frames|data(?:set)?|set|split|seg|\d+)"
_FOLDER = re.compile(rf"(?:{_FILLER}[-_. ]*)?({'|'.join(_SYNONYMS)})(?:[-_. ]*{_FILLER}){{0,2}}")


def side_named(cell: str) -> Split | None:
    """Return the side that a table's cell names, if any."""
    return _SYNONYMS.get(visible(cell).lower())


def side_of_folder(name: str) -> Split | None:
    """Return the side that a folder's name stands for, if any.

    >>> [side_of_folder(name) for name in ("Training set", "videos_val", "weight_training")]
    ['train', 'val', None]
    """
    match = _FOLDER.fullmatch(visible(name).lower())
    return _SYNONYMS[match[1]] if match else None
