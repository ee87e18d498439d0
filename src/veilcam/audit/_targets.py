"""What an attacker tries to learn, identity or an attribute, and how each is split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from veilcam._errors import warn
from veilcam.audit._folds import Problem, deal, deal_evenly_by_label, numbered, people_units
from veilcam.data import Row

_IDENTITY_FOLDS, _ATTRIBUTE_FOLDS = 5, 3
_ROWS_FOR_ONE_SHUFFLE = 1000


@dataclass(frozen=True)
class Target:
    name: str
    problem: Problem
    shuffled: list[Problem]  # the same units with their classes swapped at random
    unit: str
    protocol: str
    notes: list[str]


def find_targets(rows: Sequence[Row], seed: int) -> list[Target]:
    """`subject` and every `attr_*` column that has enough data to be attacked."""
    names = dict.fromkeys(name for row in rows for name in row.attrs)
    found = [_identity(rows, seed), *(_attribute(rows, name, seed) for name in names)]
    return [target for target in found if target]


def _identity(rows: Sequence[Row], seed: int) -> Target | None:
    groups = numbered(row.group for row in rows)
    labels = numbered(row.label for row in rows)

    def split(kept: np.ndarray, people: np.ndarray) -> np.ndarray:
        return deal_evenly_by_label(groups[kept], people, labels[kept], _IDENTITY_FOLDS, seed)

    cells = {(row.subject, row.label, row.group) for row in rows if row.subject}
    whole_labels = len(cells) == len({cell[:2] for cell in cells}) == len({c[2] for c in cells})
    held_out = "labels, since each person has one group per label" if whole_labels else "groups"
    people = [row.subject for row in rows]
    return _target("subject", people, groups, "groups", held_out, split, seed)


def _attribute(rows: Sequence[Row], name: str, seed: int) -> Target | None:
    units = people_units(rows)
    unit = "people" if any(row.subject for row in rows) else "groups"

    def split(kept: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return deal(units[kept], classes, _ATTRIBUTE_FOLDS, seed)

    return _target(name, [row.attrs.get(name) for row in rows], units, unit, unit, split, seed)


def _target(
    name: str,
    values: Sequence[str | None],
    units: np.ndarray,
    unit: str,
    held_out: str,
    split: Callable[[np.ndarray, np.ndarray], np.ndarray],
    seed: int,
) -> Target | None:
    homes: dict[str, set[int]] = {}
    for value, home in zip(values, units.tolist(), strict=True):
        if value:
            homes.setdefault(value, set()).add(home)
    if not homes:
        return None
    lonely = [value for value in homes if len(homes[value]) < 2]
    if len(homes) - len(lonely) < 2:
        warn(
            f"{name} is not measured: an attacker must enrol on some {unit} and be tested on "
            f"others, which takes at least two values, each in at least two {unit}."
        )
        return None
    notes = []
    if lonely:
        listed = ", ".join(lonely[:10]) + (" and more" if len(lonely) > 10 else "")
        notes.append(f"Left out, since each occurs in only one of the {unit}: {listed}.")
        warn(f"{name}: {notes[0]}")
    kept = np.flatnonzero([bool(value) and len(homes[value or ""]) > 1 for value in values])

    def problem(classes: np.ndarray) -> Problem:
        folds = split(kept, classes)
        return Problem(kept, classes, units[kept], folds, tuple(np.unique(folds).tolist()))

    real = problem(numbered(values[index] for index in kept.tolist()))
    protocol = f"{len(real.test_folds)} folds that hold out whole {held_out}"
    if not real.validation_pairs():
        notes.append("Two folds leave no rows to choose an attacker on, so the first one counts.")
    # One shuffle of few units is too noisy a control.
    shuffles = 3 if len(kept) < _ROWS_FOR_ONE_SHUFFLE else 1
    controls = [problem(_shuffled(real, [seed, turn + 1])) for turn in range(shuffles)]
    return Target(name, real, controls, unit, protocol, notes)


def _shuffled(problem: Problem, seed: list[int]) -> np.ndarray:
    blocks = numbered(zip(problem.units.tolist(), problem.classes.tolist(), strict=True))
    classes = np.zeros(blocks.max() + 1, np.int64)
    classes[blocks] = problem.classes
    return np.random.default_rng(seed).permutation(classes)[blocks]
