"""Telling numbers from text in a column, and coding text as numbers."""

import re

import numpy as np

from veilcam.data.tables._numbers import is_number

MAX_CATEGORIES = 64
MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"})
INFINITE = frozenset({"inf", "+inf", "-inf", "infinity", "-infinity"})
YES_OR_NO = dict.fromkeys(("1", "true", "yes", "y"), True)
YES_OR_NO |= dict.fromkeys(("0", "false", "no", "n"), False)

# Thousands separators, a currency or a percentage: a number to correct, not a token.
_DRESSED_NUMBER = re.compile(r"[-+(']?[$€£]?\s?[-+]?\d[\d.,'\u2019\s]*[%$€£]?[-)]?")


def is_word(cell: str) -> bool:
    return not (is_number(cell) or cell.lower() in MISSING or cell.lower() in INFINITE)


def is_text(cells: list[str]) -> bool:
    """Whether words outnumber numbers. If not, any word among them is a mistake."""
    votes = {
        cell: 1 if is_word(cell) and not _DRESSED_NUMBER.fullmatch(cell) else -1
        for cell in set(cells)
        if cell.lower() not in MISSING
    }
    return sum(votes.get(cell, 0) for cell in cells) > 0


def one_hot(tokens: np.ndarray) -> np.ndarray:
    """A column for each value, in sorted order. Raises ValueError if there are too many."""
    values, codes = np.unique(tokens, return_inverse=True)
    # A name for every row is an id, and coding it would only add noise.
    if len(values) > MAX_CATEGORIES or len(values) == len(tokens) > 10:
        raise ValueError(f"is text with {len(values):,} different values, too many to code")
    return np.eye(len(values), dtype=np.float32)[codes.ravel()]
