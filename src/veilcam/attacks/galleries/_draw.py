"""Who is in each gallery, which image enrols them, and which are probes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.audit import numbered
from veilcam.data import Row


@dataclass(frozen=True)
class GallerySplit:
    """One gallery, as numbers of rows."""

    enrolled: np.ndarray  # a row for each person
    probes: np.ndarray
    truth: np.ndarray  # for each probe, its person's place in `enrolled`
    outside: np.ndarray  # rows of other people, from no group of a probe
    outsiders: np.ndarray  # whose those are, numbered from 0

    @property
    def learned_on(self) -> int:
        return len(np.unique(self.outsiders))


@dataclass(frozen=True)
class Draw:
    """People in a seeded order. A gallery is the first so many, so galleries are nested."""

    people: np.ndarray  # of each row; -1 where it names nobody
    groups: np.ndarray
    enrolled: np.ndarray  # a row for each usable person

    def trial(self, size: int) -> GallerySplit:
        enrolled = self.enrolled[:size]
        places = np.full(self.people.max() + 2, -1)  # the last stands for nobody
        places[self.people[enrolled]] = np.arange(size)
        place = places[self.people]
        probes = np.flatnonzero((place >= 0) & ~np.isin(self.groups, self.groups[enrolled]))
        apart = (place < 0) & (self.people >= 0) & ~np.isin(self.groups, self.groups[probes])
        # A single image shows nothing of how a person's images vary.
        counts = np.bincount(self.people[apart], minlength=len(places))
        outside = np.flatnonzero(apart & (counts[self.people] > 1))
        outsiders = np.unique(self.people[outside], return_inverse=True)[1]
        return GallerySplit(enrolled, probes, place[probes], outside, outsiders)


def draw(rows: Sequence[Row], seed: int) -> Draw:
    """A usable person has one group to enrol from, and another from which nobody is enrolled."""
    named = np.array([bool(row.subject) for row in rows])
    people = np.where(named, numbered(row.subject or "" for row in rows), -1)
    groups = numbered(row.group for row in rows)
    random = np.random.default_rng(seed)
    own: dict[int, list[int]] = {}
    for row in random.permutation(np.flatnonzero(named)).tolist():
        own.setdefault(people[row], []).append(row)

    enrolled: list[int] = []
    enrolling, probing = set[int](), set[int]()
    for person in random.permutation(sorted(own)).tolist():
        # Where people share groups, using the same ones again leaves the most for the others.
        candidates = sorted(own[person], key=lambda row: groups[row] not in enrolling)
        row = next((row for row in candidates if groups[row] not in probing), None)
        if row is None:
            continue
        if left := set(groups[own[person]].tolist()) - enrolling - {groups[row]}:
            enrolled.append(row)
            enrolling.add(groups[row])
            probing.add(min(left & probing or left))
    return Draw(people, groups, np.array(enrolled, int))
