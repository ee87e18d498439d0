"""What an attacker tries to learn, identity or an attribute, and the rows that can show it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilcam._errors import warn
from veilcam.audit._folds import MIXED, Problem, deal, numbered, people_units, per_unit
from veilcam.audit._protocols import PROTOCOLS, Protocol, Split
from veilcam.data import Row

IDENTITY = "subject"

_ATTRIBUTE_FOLDS = 3
_MOST_NUMBERED_CLASSES, _BANDS = 10, 4
_ROWS_FOR_ONE_SHUFFLE = 1000


class Unmeasurable(Exception):
    """The rows are too few for a target; the message says what is missing."""


@dataclass(frozen=True)
class Target:
    name: str
    problem: Problem
    shuffled: list[Problem]  # the same units with their classes swapped at random
    unit: str
    protocol: str
    notes: list[str]


def target_names(rows: Sequence[Row]) -> list[str]:
    attributes = dict.fromkeys(name for row in rows for name in row.attrs)
    return [IDENTITY] * any(row.subject for row in rows) + list(attributes)


def find_targets(rows: Sequence[Row], seed: int, protocol: Protocol = "groups") -> list[Target]:
    """`subject` and every `attr_*` column that has enough data to be attacked."""
    targets = []
    for name in target_names(rows):
        try:
            target = (
                identity(rows, seed, protocol) if name == IDENTITY else _attribute(rows, name, seed)
            )
        except Unmeasurable as error:
            warn(f"{name} is not measured: {error}")
            continue
        for note in target.notes:
            warn(f"{name}: {note}")
        targets.append(target)
    return targets


def identity(rows: Sequence[Row], seed: int, protocol: Protocol) -> Target:
    splitter = PROTOCOLS[protocol]
    pieces = [splitter.pieces(row, index) for index, row in enumerate(rows)]
    advice = " For one long recording per person, use --protocol blocks." * (protocol == "groups")
    kept, people, notes = _usable(
        [row.subject for row in rows], pieces, splitter.needs, splitter.least, advice
    )
    split = splitter.split([rows[index] for index in kept.tolist()], kept, people, seed)
    groups = numbered(rows[index].group for index in split.problem.rows.tolist())
    sides = np.where(split.problem.tested, split.problem.folds, split.problem.folds.max() + 1)
    if cut := (per_unit(sides, groups) == MIXED).sum():
        notes.append(
            f"This protocol cuts {cut} groups between enrolment and test, so the figure includes "
            "whatever identifies the recording rather than the person."
        )
    return _target(IDENTITY, split, notes, seed)


def _attribute(rows: Sequence[Row], name: str, seed: int) -> Target:
    units = people_units(rows)
    unit = "people" if any(row.subject for row in rows) else "groups"
    values = [row.attrs.get(name) for row in rows]
    bands = _bands(values)
    kept, classes, notes = _usable(bands or values, units.tolist(), unit)
    if bands:
        notes.append(f"Its many numbers are audited as {_BANDS} bands of about equal size.")
    folds = deal(units[kept], classes, _ATTRIBUTE_FOLDS, seed)
    problem = Problem.rotating(kept, classes, units[kept], folds)
    words = f"{len(problem.test_folds)} folds that hold out whole {unit}"
    return _target(name, Split(problem, unit, words), notes, seed)


def _bands(values: Sequence[str | None]) -> list[str | None] | None:
    """For a quantity such as age: naming its exact value is too much to ask of an attacker."""
    try:
        numbers = {value: float(value.replace(",", ".")) for value in set(values) if value}
    except ValueError:
        return None
    if len(numbers) <= _MOST_NUMBERED_CLASSES or not np.isfinite(list(numbers.values())).all():
        return None
    edges = np.quantile(
        [numbers[value] for value in values if value], np.arange(1, _BANDS) / _BANDS
    )
    band = {
        value: f"band {np.searchsorted(edges, number) + 1}" for value, number in numbers.items()
    }
    return [band.get(value or "") for value in values]


def _usable(
    values: Sequence[str | None],
    pieces: Sequence[Hashable],
    piece_name: str,
    least: int = 2,
    advice: str = "",
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows whose value can be both enrolled and tested, their classes, and notes."""
    homes: dict[str | None, set[Hashable]] = {}
    for value, piece in zip(values, pieces, strict=True):
        if value:
            homes.setdefault(value, set()).add(piece)
    lonely = [str(value) for value in homes if len(homes[value] - {None}) < least]
    if len(homes) - len(lonely) < 2:
        raise Unmeasurable(
            f"an attacker must enrol on some {piece_name} and be tested on others, which takes "
            f"two or more values that each occur in at least {least} {piece_name}.{advice}"
        )
    usable = homes.keys() - set(lonely)
    kept = np.flatnonzero(
        [value in usable and piece is not None for value, piece in zip(values, pieces, strict=True)]
    )
    listed = ", ".join(lonely[:10]) + (" and more" if len(lonely) > 10 else "")
    notes = [f"Left out, with fewer than {least} {piece_name} each: {listed}."] if lonely else []
    return kept, numbered(values[index] for index in kept.tolist()), notes


def _target(name: str, split: Split, notes: list[str], seed: int) -> Target:
    problem = split.problem
    if len(np.unique(problem.folds)) < 2:
        raise Unmeasurable(f"all its rows fall in one fold. Add more {split.unit}.")
    words = split.words
    if not any(problem.validations()):
        words += "; with no rows to choose an attacker on, the first on the ladder counts"
    # One shuffle of few units is too noisy a control.
    shuffles = 3 if len(problem.rows) < _ROWS_FOR_ONE_SHUFFLE else 1
    controls = [_shuffled(split, [seed, turn + 1]) for turn in range(shuffles)]
    return Target(name, problem, controls, split.unit, words, notes)


def _shuffled(split: Split, seed: list[int]) -> Problem:
    """Swap classes among the units of a fold, which leaves the design of the data as it was."""
    problem = split.problem
    blocks = numbered(
        zip(problem.units.tolist(), problem.classes.tolist(), problem.folds.tolist(), strict=True)
    )
    strata = np.zeros_like(blocks) if split.strata is None else split.strata
    cell = (per_unit(strata, blocks), per_unit(problem.folds, blocks))
    classes = per_unit(problem.classes, blocks)
    lots = np.random.default_rng(seed).random(len(classes))
    classes[np.lexsort(cell)] = classes[np.lexsort((lots, *cell))]
    return replace(problem, classes=classes[blocks])
