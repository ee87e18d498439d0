"""What an attacker is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from veilcam.audit.attackers._enrolment import Enrolment, Guess

# The forms in which a surface is offered; see `Views`. Every surface has "features".
View = Literal[
    "features", "vector", "centred", "statistics", "pooled", "tokens", "bag", "ranks", "digits",
    "detail", "colour", "motion", "resnet", "frames", "restored", "clips",
    "clothes", "crop-resnet", "silhouette", "gait",
    "faces", "faces-and-clear", "undone-faces", "undone-faces-and-clear",
]  # fmt: skip


@dataclass(frozen=True)
class Attacker:
    """A classifier that is trained afresh for each fold of each surface.

    Attributes:
        view: The form in which it reads a surface. It attacks every surface that has this view.
        enrol: Trains it, and returns a function from rows to a score for each class.
        description: A few words for the report.
        settings: Whatever, beside its name and veilcam's code, decides what it does.
        batches: Whether it reads a few rows at a time, and so can enrol on all rows from disk.
        votes: Whether it is in the ensemble. One that suits only rare surfaces would add noise.
        slow: Whether to cross-validate it on two of the enrolment folds, and not on all.
    """

    view: View
    enrol: Callable[[Enrolment], Guess]
    description: str
    settings: str = ""
    batches: bool = False
    votes: bool = True
    slow: bool = False
