"""How often a probe picks its own record out of several, against chance and against a control.

`scores` is always (probes, records), higher where they are more alike. Equal scores share the
credit, and every group counts equally, so that scores which say nothing get exactly the baseline.
"""

from dataclasses import dataclass

import numpy as np

from veilcam.audit._intervals import CONTROL_CONFIDENCE, Tally
from veilcam.formats import Control, MeasuredRisk


@dataclass(frozen=True)
class Matching:
    tally: Tally  # its units are the probes' groups
    baseline: float
    control: Control  # with the probes shuffled among the records that they stand for
    candidates: int  # of the typical probe, with its own record
    credit: np.ndarray  # in 0..1 for each probe, or NaN where it had no other candidate

    def as_risk(self, method: str, **fields: object) -> MeasuredRisk:
        """The rate as a risk, with any further `fields` of one."""
        found = {"baseline": self.baseline, "control": self.control, "method": method}
        return MeasuredRisk.model_validate(self.tally.estimate().model_dump() | found | fields)


def match_among(
    scores: np.ndarray,
    own: np.ndarray,
    groups: np.ndarray,
    most: int,
    seed: int,
    labels: np.ndarray | None = None,
) -> Matching | None:
    """Each probe chooses between its own record and one record from each of some other groups.

    Rows of one group are near-duplicates, so two of them would be one candidate counted twice.

    Args:
        scores: (probes, records).
        own: The place of each probe's own record.
        groups: Numbers each record's group.
        most: The most candidates for a probe, with its own record.
        seed: Draws the candidates and the control.
        labels: Numbers each record's task label, which its candidates then share.

    Returns:
        None if no probe has another candidate.
    """
    random = np.random.default_rng(seed)
    labels = np.zeros_like(groups) if labels is None else labels
    candidates = np.full((len(own), most), -1)
    candidates[:, 0] = own
    donors = np.arange(len(own))
    for label in np.unique(labels[own]):
        records = np.flatnonzero(labels == label)
        records = records[np.argsort(groups[records], kind="stable")]
        names, starts, sizes = np.unique(groups[records], return_index=True, return_counts=True)
        probes = np.flatnonzero(labels[own] == label)
        donors[probes] = random.permutation(probes)
        count = min(most, len(names)) - 1
        for probe, home in zip(probes, np.searchsorted(names, groups[own[probes]]), strict=True):
            others = random.choice(len(names) - 1, count, replace=False)
            others += others >= home
            candidates[probe, 1 : 1 + count] = records[
                starts[others] + random.integers(sizes[others])
            ]
    present = candidates >= 0

    def credit(probes: np.ndarray) -> np.ndarray:
        best = _best(np.where(present, scores[probes[:, None], candidates], -np.inf)) & present
        return np.asarray(best[:, 0] / best.sum(1))

    counts = present.sum(1)
    return _matching(credit(np.arange(len(own))), credit(donors), 1 / counts, counts, groups[own])


def match_all(
    scores: np.ndarray, own: np.ndarray, groups: np.ndarray, seed: int
) -> Matching | None:
    """Each probe searches every record, and any row of its own group counts as its record.

    Args:
        scores: (probes, records).
        own: The place of each probe's own record.
        groups: Numbers each record's group.
        seed: Draws the control.

    Returns:
        None if all records are of one group.
    """
    best, right = _best(scores), groups[own, None] == groups
    ties = best.sum(1)
    donors = np.random.default_rng(seed).permutation(len(own))
    return _matching(
        (best & right).sum(1) / ties,
        (best[donors] & right).sum(1) / ties[donors],
        right.mean(1),
        np.full(len(own), len(groups)),
        groups[own],
    )


def _control(shuffled: Tally, baseline: float) -> Control:
    low, high = shuffled.interval(CONTROL_CONFIDENCE)
    passed = low <= round(baseline, 12) <= high
    return Control(**dict(shuffled.estimate()), passed=passed, judged_on=(low, high))


def _best(scores: np.ndarray) -> np.ndarray:
    scores = np.fmax(scores, -np.inf)  # NaN never wins
    return np.asarray(scores == scores.max(1, keepdims=True))


def _matching(
    credit: np.ndarray,
    shuffled: np.ndarray,
    chance: np.ndarray,
    candidates: np.ndarray,
    groups: np.ndarray,
) -> Matching | None:
    contested = chance < 1
    if not contested.any():
        return None
    units = np.unique(groups[contested], return_inverse=True)[1]
    found, control, guessing = (
        Tally.of(rates[contested], units, units) for rates in (credit, shuffled, chance)
    )
    return Matching(
        found,
        guessing.value,
        _control(control, guessing.value),
        int(np.median(candidates[contested])),
        np.where(contested, credit, np.nan),
    )
