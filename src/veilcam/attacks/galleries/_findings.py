"""From an attacker's scores in galleries to figures, and to the sensor's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.attacks.galleries._draw import GallerySplit
from veilcam.audit import CONTROL_CONFIDENCE, Limit, Tally
from veilcam.formats import SEVERITY, Control, Gallery, GalleryAttack, Leak, Spread

_MOST_GUESSES = 5
_TIE = 1e-9  # of the largest score: rounding must not rank identical images


def hits(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(probes, 5): the probability of being right within 1 to 5 guesses, if ties are broken by lot.

    >>> hits(np.array([[0.9, 0.5, 0.5, 0.1]]), np.array([1]))
    array([[0. , 0.5, 1. , 1. , 1. ]])
    """
    gaps = scores - np.take_along_axis(scores, truth[:, None], 1)
    tie = _TIE * np.abs(scores).max(1, keepdims=True)
    better, level = (gaps > tie).sum(1, keepdims=True), (abs(gaps) <= tie).sum(1, keepdims=True)
    return np.asarray(((np.arange(1, _MOST_GUESSES + 1) - better) / level).clip(0, 1))


def outcome(scores: np.ndarray, split: GallerySplit, seed: int) -> np.ndarray:
    """`hits`, and in a last column those of top-1 with the gallery's names shuffled."""
    shuffled = np.random.default_rng(seed).permutation(len(split.enrolled))[split.truth]
    return np.column_stack([hits(scores, split.truth), hits(scores, shuffled)[:, 0]])


@dataclass(frozen=True)
class Attempt:
    """One attacker on one kind of images, with an `outcome` for each split."""

    pictures: str
    attacker: str
    description: str
    adapts: bool
    learns: bool
    detected: float | None
    outcomes: Sequence[np.ndarray]

    def summary(self, splits: Sequence[GallerySplit], limit: Limit) -> GalleryAttack:
        galleries = [
            _gallery(found, split, limit, self.learns)
            for found, split in zip(self.outcomes, splits, strict=True)
        ]
        return GalleryAttack(
            pictures=self.pictures,
            attacker=self.attacker,
            description=self.description,
            adapts=self.adapts,
            detected=self.detected,
            galleries=galleries,
            across_sizes={
                k: _spread([gallery.top_k[k].value for gallery in galleries])
                for k in galleries[0].top_k
            },
        )


def overruling(
    sensor: Leak, attempts: Sequence[Attempt], splits: Sequence[GallerySplit], limit: Limit
) -> Leak | None:
    """The sensor's finding, if a gallery's verdict is worse than the audit's.

    The worst of many figures is picked after testing, so its interval allows for their number.
    """
    confidence = 1 - 0.05 / (len(attempts) * len(splits))
    leaks = [
        _as_leak(sensor, attempt, found, split, limit, confidence)
        for attempt in attempts
        for found, split in zip(attempt.outcomes, splits, strict=True)
    ]
    worse = [
        leak
        for leak in leaks
        if leak.value > leak.limit and SEVERITY[leak.verdict] > SEVERITY[sensor.verdict]
    ]
    return max(worse, key=lambda leak: (SEVERITY[leak.verdict], leak.advantage), default=None)


def _as_leak(
    sensor: Leak,
    attempt: Attempt,
    found: np.ndarray,
    split: GallerySplit,
    limit: Limit,
    confidence: float,
) -> Leak:
    gallery = _gallery(found, split, limit, attempt.learns)
    first, shuffled = _tally(found[:, 0], split), _tally(found[:, -1], split)
    interval = first.interval(confidence)
    # Undetected faces miss under any names, so only a control above chance is a fault.
    judged_on = shuffled.interval(CONTROL_CONFIDENCE)[0], 1.0
    passed = judged_on[0] <= gallery.chance
    note = (
        f"The audit's attackers reached {sensor.value:.0%} among {sensor.classes} people. The "
        f"figure is that of a gallery of {gallery.people}, whose verdict is worse. Its interval "
        "is widened, as it is the worst of all gallery figures."
    )
    if sensor.scene_only or sensor.person_only or sensor.clear:
        note += " The controls are the audit's."
    return sensor.model_copy(
        update={
            "value": first.value,
            "interval": interval,
            "baseline": gallery.chance,
            "attacker": f"gallery {attempt.attacker}",
            "via": attempt.pictures,
            "verdict": "leaks" if passed and interval[0] > gallery.limit else "inconclusive",
            "advantage": (first.value - gallery.chance) / (1 - gallery.chance),
            "limit": gallery.limit,
            "accuracy": float(found[:, 0].mean()),
            "commonest": float(np.bincount(split.truth).max() / gallery.probes),
            "classes": gallery.people,
            "rows": gallery.probes,
            "units": gallery.people,
            "unit": "people",
            "protocol": "one enrolled picture a person, and probes from other groups",
            "shuffled": Control(**dict(shuffled.estimate()), passed=passed, judged_on=judged_on),
            "units_to_settle": None,
            "people_to_settle": None,
            "decided_by": None,
            "doubts": [],
            "mean_average_precision": None,
            "top_k": {
                k: figure for k, figure in gallery.top_k.items() if k in sensor.top_k and k > 1
            },
            "notes": [*sensor.notes, note],
        }
    )


def _gallery(found: np.ndarray, split: GallerySplit, limit: Limit, learns: bool) -> Gallery:
    people = len(split.enrolled)
    guesses = range(1, 1 + min(_MOST_GUESSES, people - 1))
    return Gallery(
        people=people,
        probes=len(split.probes),
        chance=1 / people,
        limit=limit.on_naming(1 / people),
        top_k={k: _tally(found[:, k - 1], split).estimate() for k in guesses},
        learned_on=split.learned_on if learns else None,
    )


def _tally(correct: np.ndarray, split: GallerySplit) -> Tally:
    return Tally.of(correct, split.truth, split.truth)


def _spread(values: Sequence[float]) -> Spread:
    std = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Spread(mean=float(np.mean(values)), std=std)
