"""The folds on which utility is measured: people (or groups) that a model has never seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from natsort import natsorted
from scipy.stats import t as student

from veilcam.audit import Problem, Tally, deal, numbered, people_units
from veilcam.core.errors import InputError
from veilcam.data import (
    Dataset,
    Row,
    holds_out_cameras,
    how_to_drop_split,
    warn_of_shared_people,
    warn_of_shared_takes,
)
from veilcam.formats import Estimate, Utility

# A control "gives the answer away" if it gets this share of the way from guessing to perfect.
GIVEAWAY_ADVANTAGE = 0.5


@dataclass(frozen=True)
class Split:
    problem: Problem
    unit: str
    protocol: str
    supplied: bool  # by the table's `split` column


def split_for_utility(dataset: Dataset, classes: np.ndarray, folds: int, seed: int) -> Split:
    rows = dataset.rows
    units = people_units(rows)
    unit = "people" if any(row.subject for row in rows) else "groups"
    if unit == "people" and not all(row.subject for row in rows):
        unit = "people and unpeopled groups"
    everything = np.arange(len(rows))
    if any(row.split for row in rows):
        test = _supplied_test_side(dataset, units)
        # The training side is dealt too, so that the still-frame control can choose on it.
        dealt = np.where(test, 0, 1 + deal(units, classes, folds, seed))
        problem = Problem(everything, classes, units, dealt, (0,))
        owner = "folders'" if dataset.source.is_dir() else "table's"
        which = f"the split {dataset.split}" if dataset.split else f"the {owner} own split"
        protocol = f"{which}: `train` and `val` against `test`"
        if holds_out_cameras(rows):
            protocol += ", by camera, so that one take may be seen on both sides"
        return Split(problem, unit, protocol, True)

    count = min(folds, int(units.max()) + 1)
    if count < 2:
        raise InputError(
            f"{dataset.source}: every row belongs to one person or group (or to people who share "
            "groups), so nobody is left to test on. Add other people or recordings, or use "
            "`veilcam train --no-measure`."
        )
    problem = Problem(
        everything, classes, units, deal(units, classes, count, seed), tuple(range(count))
    )
    return Split(problem, unit, f"each holds out whole {unit}; every row is tested once", False)


def _supplied_test_side(dataset: Dataset, units: np.ndarray) -> np.ndarray:
    rows = dataset.rows
    if unassigned := [str(row.line) for row in rows if not row.split]:
        raise InputError(
            f"{dataset.source}: `split` is empty on line {', '.join(unassigned)}. "
            "Fill it in on every row, or remove the column."
        )
    test = np.array([row.split == "test" for row in rows])
    if test.all() or not test.any():
        raise InputError(
            f"{dataset.source}: `split` needs both train and test rows. "
            f"Add the missing side, or {how_to_drop_split(dataset)}."
        )
    groups = numbered(row.group for row in rows)
    straddling = np.isin(groups, np.intersect1d(groups[test], groups[~test]))
    if straddling.any() and holds_out_cameras(rows):
        warn_of_shared_takes()
    elif straddling.any():
        lines = ", ".join(str(rows[index].line) for index in np.flatnonzero(straddling))
        raise InputError(
            f"{dataset.source}: `split` puts rows of one group on both sides (lines {lines}). "
            f"Keep each group on one side, or {how_to_drop_split(dataset)}."
        )
    if np.intersect1d(units[test], units[~test]).size:
        warn_of_shared_people(dataset)
    return test


def mean_by_unit(
    errors: np.ndarray, units: np.ndarray, worst: float, copies: float = 1
) -> Estimate:
    """The mean over rows, with Student's interval on the variance between units.

    `copies` imagines that many times the units, with the same errors.
    """
    mean = errors.mean()
    deviations = np.bincount(np.unique(units, return_inverse=True)[1], errors - mean) / len(errors)
    count = len(deviations)
    if count < 2:
        return Estimate(value=mean, interval=(0, worst))
    variance = deviations @ deviations * count / (count - 1) / copies
    reach = student.ppf(0.975, count * copies - 1) * np.sqrt(variance)
    return Estimate(value=mean, interval=(max(0, mean - reach), min(worst, mean + reach)))


def breakdown(hits: np.ndarray, units: np.ndarray, rows: Sequence[Row]) -> dict[str, Any]:
    """Figure 4d: the accuracy for each class, each camera, and each class from each camera."""
    labels = np.array([row.label or "" for row in rows], object)
    cameras = np.array([row.camera or "" for row in rows], object)

    def by(names: np.ndarray) -> dict[str, Estimate]:
        masks = {name: names == name for name in natsorted(set(names) - {""})}
        return {name: Tally.of(hits[own], units[own]).estimate() for name, own in masks.items()}

    by_class, by_camera = by(labels), by(cameras)
    both = {
        camera: {
            label: float(hits[own].mean())
            for label in by_class
            if (own := (cameras == camera) & (labels == label)).any()
        }
        for camera in by_camera
    }
    return {"by_class": by_class, "by_camera": by_camera, "by_camera_and_class": both}


def always_right(split: Split) -> Tally:
    units = split.problem.units[split.problem.tested]
    return Tally.of(np.ones(len(units)), units)


def accuracy_utility(
    accuracy: Tally, control: Tally, baseline: float, split: Split, **details: Any
) -> Utility:
    return Utility(
        metric="accuracy",
        value=accuracy.value,
        interval=accuracy.interval(),
        baseline=baseline,
        static_control=control.value,
        static_interval=control.interval(),
        still_gives_label_away=control.value > baseline + GIVEAWAY_ADVANTAGE * (1 - baseline),
        units=len(accuracy.rates),
        unit=split.unit,
        **details,
    )
