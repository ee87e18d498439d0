"""What the name of an NTU or P3AR clip says, and the official splits, which go by names alone."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from veilcam.data.layouts._listing import NO_SPLIT
from veilcam.data.tables._side_names import Split

Codes = Mapping[str, int]  # {"S": 1, "C": 2, ...}
Rule = Callable[[Codes], Split | None]  # None leaves a clip out

# NTU RGB+D 60 has people 1 to 40, so its own list is the start of this one.
_TRAINING_PEOPLE = frozenset(
    {1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38}
    | {45, 46, 47, 49, 50, 52, 53, 54, 55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86}
    | {89, 91, 92, 93, 94, 95, 97, 98, 100, 103}
)
_LAST_SETUP_OF_60 = 17


@dataclass(frozen=True)
class Naming:
    layout: str
    short: str  # as in the names of its text files
    letters: str  # each is followed by three digits; P is the person, S the setup, A the action
    camera: str
    take: str  # the letters that the cameras of one take share
    attributes: Mapping[str, str]
    rules: Mapping[str, Rule]
    default: str  # a rule that keeps takes whole, or no split
    side: str = ""  # a letter that parts the cameras of one take between the sides of a split

    @property
    def pattern(self) -> re.Pattern[str]:
        codes = "".join(f"{letter}[0-9]{{3}}" for letter in self.letters)
        return re.compile(rf"({codes})(?:_rgb)?(?:\.[a-z0-9]+)?", re.IGNORECASE)

    def codes(self, name: str) -> Codes:
        return dict(zip(self.letters, map(int, re.findall(r"\d{3}", name)), strict=True))

    def take_of(self, name: str) -> str:
        codes = self.codes(name)
        return "".join(f"{letter}{codes[letter]:03}" for letter in self.take)


def _trains_if(letter: str, trains: Callable[[int], bool]) -> Rule:
    return lambda codes: "train" if trains(codes[letter]) else "test"


def _within_60(rule: Rule) -> Rule:
    return lambda codes: rule(codes) if codes["S"] <= _LAST_SETUP_OF_60 else None


_CROSS_SUBJECT = _trains_if("P", lambda person: person in _TRAINING_PEOPLE)
_CROSS_VIEW = _trains_if("C", lambda camera: camera in (2, 3))

NAMINGS = (
    Naming(
        layout="NTU RGB+D or P3AR-NTU",
        short="ntu",
        letters="SCPRA",
        camera="C",
        take="SPRA",
        attributes={},
        rules={
            "cross-subject": _CROSS_SUBJECT,
            "cross-view": _CROSS_VIEW,
            "cross-setup": _trains_if("S", lambda setup: setup % 2 == 0),
            "cross-subject-60": _within_60(_CROSS_SUBJECT),
            "cross-view-60": _within_60(_CROSS_VIEW),
        },
        default="cross-subject",
    ),
    Naming(
        layout="P3AR-PKU",
        short="pku",
        letters="SPRUVWXYA",
        camera="R",
        take="PA",
        attributes={
            "attr_gender": "U",
            "attr_hair": "V",
            "attr_glasses": "W",
            "attr_top": "X",
            "attr_bottom": "Y",
        },
        rules={"cross-setup": _trains_if("S", lambda setup: setup == 1)},
        default=NO_SPLIT,
        side="S",
    ),
)
