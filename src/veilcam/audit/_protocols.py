"""The ways of splitting each person's rows into enrolment and test."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from natsort import natsorted

from veilcam.audit._folds import (
    Problem,
    deal,
    deal_by_label,
    ensure_enrolled,
    numbered,
    takes_per_label,
)
from veilcam.data import Row
from veilcam.formats import Protocol

_FOLDS, _BLOCKS = 5, 4


@dataclass(frozen=True)
class Split:
    problem: Problem
    unit: str
    words: str
    # Rows are exchangeable, for the shuffled control, only within a fold and one of these.
    strata: np.ndarray | None = None


@dataclass(frozen=True)
class Splitter:
    needs: str  # what a person must have two or more of
    pieces: Callable[[Row, int], object]  # a row and its index -> which of those it belongs to
    split: Callable[[Sequence[Row], np.ndarray, np.ndarray, int], Split]
    least: int = 2


def _by_groups(rows: Sequence[Row], kept: np.ndarray, people: np.ndarray, seed: int) -> Split:
    groups, labels = numbered(row.group for row in rows), numbered(row.label for row in rows)
    takes = takes_per_label(groups, people, labels)
    if takes is None:
        folds = deal(groups, people, _FOLDS, seed)
    else:
        folds = deal_by_label(groups, people, labels, takes, _FOLDS, seed)
    problem = Problem.rotating(kept, people, groups, ensure_enrolled(folds, groups, people))
    held = "labels, since each person has one group per label" if takes == 1 else "groups"
    words = f"{len(problem.test_folds)} folds that hold out whole {held}"
    return Split(problem, "groups", words, labels if takes else None)


def _by_recordings(rows: Sequence[Row], kept: np.ndarray, people: np.ndarray, seed: int) -> Split:
    recordings = numbered(row.recording for row in rows)
    units = numbered((row.subject, row.recording) for row in rows)
    folds = ensure_enrolled(deal(recordings, people, _FOLDS, seed), recordings, people)
    problem = Problem.rotating(kept, people, units, folds)
    words = f"{len(problem.test_folds)} folds that enrol in some recordings and test in others"
    return Split(problem, "recordings", words)


def _by_cameras(rows: Sequence[Row], kept: np.ndarray, people: np.ndarray, seed: int) -> Split:
    """As NTU's cross-view split, which tests on camera 1."""
    cameras = natsorted({row.camera or "" for row in rows})
    folds = np.array([cameras.index(row.camera or "") for row in rows])
    units = numbered((row.subject, row.group) for row in rows)
    words = f"the first camera is tested, and the other {len(cameras) - 1} enrol"
    return Split(Problem(kept, people, units, folds, (0,)), "groups", words)


def in_time_order(rows: Sequence[Row]) -> np.ndarray:
    """Group after group, by `time`, else `start`, else the table's order."""
    times = np.array([(row.start or 0) if row.time is None else row.time for row in rows], float)
    groups = numbered(row.group for row in rows)
    began = np.full(groups.max() + 1, np.inf)
    np.minimum.at(began, groups, times)
    return np.lexsort((times, groups, began[groups]))


def _by_blocks(
    rows: Sequence[Row], kept: np.ndarray, people: np.ndarray, seed: int, *, tested: str
) -> Split:
    timelines = defaultdict(list)
    for index in in_time_order(rows).tolist():
        timelines[people[index]].append(index)
    blocks, units = np.zeros((2, len(rows)), np.int64)
    for person, timeline in timelines.items():
        groups = numbered(rows[index].group for index in timeline)
        # Groups stay whole. One long recording is cut, as the paper cuts it, but is still one unit.
        steps = groups if groups.max() else np.arange(len(timeline))
        span = max(steps.max() + 1, _BLOCKS)
        blocks[timeline] = steps * (span - 1) // steps.max() * _BLOCKS // span
        units[timeline] = person * _BLOCKS + blocks[timeline] * bool(groups.max())
    problem = Problem.rotating(kept, people, units, blocks)
    words = f"each person's rows in {_BLOCKS} consecutive blocks"
    if tested == "each":
        return Split(problem, "blocks", f"{words}, each tested once")
    if tested == "last":
        last = replace(problem, test_folds=(_BLOCKS - 1,))
        return Split(last, "blocks", f"{words}: three enrol, the last is tested")
    ends = (blocks == 0) | (blocks == _BLOCKS - 1)
    apart = Problem(kept[ends], people[ends], problem.units[ends], blocks[ends], (_BLOCKS - 1,))
    return Split(apart, "blocks", f"{words}: the first enrols, the last is tested")


def _blocks(tested: str) -> Splitter:
    return Splitter("rows", lambda _, index: index, partial(_by_blocks, tested=tested), _BLOCKS)


PROTOCOLS: dict[Protocol, Splitter] = {
    "groups": Splitter("groups", lambda row, _: row.group, _by_groups),
    "blocks": _blocks("last"),
    "leave-one-block-out": _blocks("each"),
    "max-gap": _blocks("far"),
    "recordings": Splitter("recordings", lambda row, _: row.recording, _by_recordings),
    "cross-view": Splitter("cameras", lambda row, _: row.camera, _by_cameras),
}
