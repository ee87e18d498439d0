"""Who may be compared with whom: units, folds, and the fits that a nested choice needs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from veilcam.data import Row

MIXED = -1
MANY_ROWS = 2000
_DESIGNED_FRACTION = 0.8


def numbered(values: Iterable[Hashable]) -> np.ndarray:
    """Number the distinct values in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)


def people_units(rows: Sequence[Row]) -> np.ndarray:
    """Number the rows so that neither a person nor a group has two numbers."""
    groups = numbered(row.group for row in rows)
    people = numbered(row.subject or (row.group,) for row in rows) + len(rows)
    links = coo_array((np.ones(len(rows)), (groups, people)), shape=(2 * len(rows),) * 2)
    return numbered(connected_components(links, directed=False)[1][groups].tolist())


def per_unit(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's value, or MIXED where its rows differ."""
    found = np.full(units.max() + 1, MIXED)
    found[units] = values
    found[units[found[units] != values]] = MIXED
    return found


def deal(units: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return each row's fold. Units stay whole, and each stratum's go to the folds in turn."""
    order = np.random.default_rng(seed).permutation(np.unique(units))
    order = order[np.argsort(per_unit(strata, units)[order], kind="stable")]
    folds = np.zeros(units.max() + 1, np.int64)
    folds[order] = np.arange(len(order)) % count
    return folds[units]


def takes_per_label(groups: np.ndarray, people: np.ndarray, labels: np.ndarray) -> int | None:
    """How many groups a person has of each label, where the data was designed that way."""
    present = np.unique(groups)
    person_of, label_of = per_unit(people, groups)[present], per_unit(labels, groups)[present]
    cells = Counter(zip(person_of.tolist(), label_of.tolist(), strict=True))
    [(takes, count)] = Counter(cells.values()).most_common(1)
    label_count = len(set(label_of.tolist()))
    complete = count >= _DESIGNED_FRACTION * len(set(person_of.tolist())) * label_count
    single = takes == 1 and count >= _DESIGNED_FRACTION * len(cells)
    return takes if label_count > 1 and (complete or single) else None


def deal_by_label(
    groups: np.ndarray, people: np.ndarray, labels: np.ndarray, takes: int, count: int, seed: int
) -> np.ndarray:
    """Each row's fold, such that a fold takes the same labels from everybody.

    Otherwise the one person who lacks a label in enrolment is the one tested on it, and attackers
    fall below chance. With one take per label, this holds out whole labels.
    """
    person_of, label_of = per_unit(people, groups), per_unit(labels, groups)
    folds = np.zeros(groups.max() + 1, np.int64)
    places: dict[int, int] = {}
    dealt = Counter[tuple[int, int]]()
    for group in np.random.default_rng(seed).permutation(np.unique(groups)):
        cell = (person_of[group], label_of[group])
        place = places.setdefault(cell[1], len(places))
        folds[group] = (place * takes + dealt[cell] % takes) % count
        dealt[cell] += 1
    return folds[groups]


def ensure_enrolled(folds: np.ndarray, units: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Move a unit of anyone who was dealt to a single fold, and so would never be enrolled."""
    folds, count = folds.copy(), max(2, folds.max() + 1)
    # A moved unit may be shared with somebody else, who then needs a turn.
    for turn in range(count):
        for person in np.flatnonzero(per_unit(folds, people) != MIXED):
            own = people == person
            if len(set(folds[own])) == 1:
                moved = units == units[own][-1 - turn % own.sum()]
                folds[moved] = (folds[moved] + 1) % count
    return folds


@dataclass(frozen=True)
class Problem:
    """Something to guess from a surface. The arrays run over `rows`, indices into the surface."""

    rows: np.ndarray
    classes: np.ndarray  # 0 .. class_count - 1
    units: np.ndarray
    folds: np.ndarray
    test_folds: tuple[int, ...]

    @classmethod
    def rotating(
        cls, rows: np.ndarray, classes: np.ndarray, units: np.ndarray, folds: np.ndarray
    ) -> Self:
        """Every fold is the test fold once."""
        return cls(rows, classes, units, folds, tuple(np.unique(folds).tolist()))

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def unit_worth(self) -> float:
        """A unit that is tested in one fold and enrolled in the others counts for less than one.

        Two units that happen to be alike each help the other, which near the baseline makes the
        variance up to 1.6 times that of independent tests.
        """
        return 0.6 if len(self.test_folds) > 1 else 1.0

    @property
    def tested(self) -> np.ndarray:
        return np.isin(self.folds, self.test_folds)

    def validations(self, *, few: bool = False) -> Iterator[tuple[np.ndarray, list[int]]]:
        """Rows to leave out of a fit, and the test folds among them whose choice it informs.

        A fit without folds a and b, scored on b, informs the choice for test fold a, and the other
        way round. With only two folds, half of the enrolled one takes the place of b. With `few`,
        b is only either neighbour of a.
        """
        present = np.unique(self.folds).tolist()
        if len(present) < 3:
            later = self._later_halves()
            for fold in self.test_folds:
                if (later & (self.folds != fold)).any():
                    yield later | (self.folds == fold), [fold]
            return
        pairs = list(combinations(present, 2))
        if few or len(self.rows) >= MANY_ROWS:  # then two folds are plenty to choose on
            pairs = list(pairwise([*present, present[0]]))
        for pair in pairs:
            if informed := [fold for fold in pair if fold in self.test_folds]:
                yield np.isin(self.folds, pair), informed

    def _later_halves(self) -> np.ndarray:
        """Of each class in each fold: its later units or, if it has only one, its later rows."""
        cells = defaultdict(list)
        for position, cell in enumerate(zip(self.folds, self.classes, strict=True)):
            cells[cell].append(position)
        later = np.zeros(len(self.rows), bool)
        for members in cells.values():
            steps = numbered(self.units[members].tolist())
            steps = steps if steps.max() else np.arange(len(members))
            later[members] = steps > steps.max() / 2
        return later
