"""Ids and names that differ only in how they are spelled."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from veilcam.data.tables._tokens import MISSING

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u2010\u2013\u2014\u2212", "''----")
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f]")  # terminal colours too
# Three zeros may be thousands.
_WHOLE_AS_FLOAT = re.compile(r"([+-]?\d+)[.,](?!000$)0+")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]\d{1,3})?")
_LEADING_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)")
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d+)")
_ROUNDED_FROM_EXPONENT = 7
_NOBODY = MISSING - {""} | {"n.a", "unknown", "-", "--", "?", "-1"}
_GIVEN_NAMES = ("Na", "Nan")


def visible(text: str) -> str:
    """Return `text` as it looks: plain spaces and punctuation, and no invisible characters."""
    text = _CONTROL.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return " ".join(text.split())


def plain(text: str) -> str:
    """Return the form shared by spellings that cannot be meant to differ, such as 7 and 7.0."""
    text = visible(text)
    return whole[1] if (whole := _WHOLE_AS_FLOAT.fullmatch(text)) else text


def spelling_key(text: str) -> str:
    """Return the form shared by spellings that also differ in case, padding or notation.

    >>> {spelling_key(text) for text in ("7", "7.0", "007", "7.0E+00")}
    {'7'}
    """
    text = visible(text).casefold().removesuffix(".")
    if _NUMBER.fullmatch(text):
        digits = f"{Decimal(text.replace(',', '.')):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return _LEADING_ZEROS.sub("", text)


def alike_spellings(texts: Iterable[str]) -> list[list[str]]:
    """Return each set of spellings that share a key, with the one to keep first."""
    counts = Counter(texts)
    spellings = defaultdict(list)
    for text in counts:
        spellings[spelling_key(text)].append(text)
    return [
        sorted(alike, key=lambda text: (text != plain(text), -counts[text]))
        for alike in spellings.values()
        if len(alike) > 1
    ]


def means_nobody(subject: str) -> bool:
    """Whether a subject is a placeholder. Re-identification data marks its junk with -1."""
    return spelling_key(subject) in _NOBODY and subject not in _GIVEN_NAMES


def has_lost_digits(text: str) -> bool:
    """Whether a long id was rounded, as a spreadsheet does when it shows 1.23E+15."""
    match = _SCIENTIFIC.fullmatch(text)
    return bool(match and int(match[2]) >= max(_ROUNDED_FROM_EXPONENT, len(match[1] or "") + 1))
