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

# The surfaces that offer each view.
_SURFACES: dict[str, tuple[View, ...]] = {
    "any surface": ("features",),
    "any surface but a single token": ("vector", "statistics", "ranks"),
    "any surface but a single token, if rows have task labels": ("centred",),
    "sequences, grey images or feature maps": ("pooled",),
    "a single token or word": ("tokens",),
    "rows of integers or words": ("bag",),
    "integers or short decimals, in `veilcam audit`": ("digits",),
    "images or clips": ("colour", "resnet", "frames", "clips"),
    "colour images or clips": ("detail",),
    "colour images, or clips": ("clothes",),
    "clips": ("motion", "silhouette", "gait"),
    "clips, or images whose optic can be undone": ("crop-resnet",),
    "the sensor of a gaze model that undoes the optic": ("restored",),
    "images of faces": ("faces",),
    "images of faces, and their clear originals": ("faces-and-clear",),
    "faces behind a known optic": ("undone-faces",),
    "faces behind a known optic, and their clear originals": ("undone-faces-and-clear",),
}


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
        steps: If it trains a video model, for how many steps. A dry run times those.
    """

    view: View
    enrol: Callable[[Enrolment], Guess]
    description: str
    settings: str = ""
    batches: bool = False
    votes: bool = True
    slow: bool = False
    steps: int = 0

    @property
    def surfaces(self) -> str:
        """A few words on the surfaces that it attacks."""
        return next(words for words, views in _SURFACES.items() if self.view in views)

    @property
    def reads_resnet(self) -> bool:
        """Whether its view is made by a pretrained ResNet, whose weights are downloaded."""
        return "resnet" in self.view
