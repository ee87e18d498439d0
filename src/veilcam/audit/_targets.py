"""What an attacker tries to learn, identity or an attribute, and the rows that can show it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilcam.audit._attributes import MOST_CLASSES, attribute_classes
from veilcam.audit._folds import MIXED, Problem, deal, numbered, people_units, per_unit
from veilcam.audit._protocols import PROTOCOLS, Split
from veilcam.core.errors import warn
from veilcam.data import Row
from veilcam.formats import Protocol

IDENTITY = "subject"
MERGE_VALUES = f"Merge them into {MOST_CLASSES} classes or fewer, or write them as numbers."

_LEFT_OUT = "Left out"
_ATTRIBUTE_FOLDS = 3
_UNITS_TO_LEARN_A_CLASS = 10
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
    notes: list[str]  # shared with the results, so they name no person or value
    left_out: Sequence[str] = ()  # the people or values that are too rare to be attacked
    doubts: Sequence[str] = ()  # why a failed attack would show nothing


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
            private = (
                f"They are {', '.join(target.left_out)}." if note.startswith(_LEFT_OUT) else ""
            )
            warn(f"{name}: {note}", details=private)
        targets.append(target)
    return targets


def identity(rows: Sequence[Row], seed: int, protocol: Protocol) -> Target:
    splitter = PROTOCOLS[protocol]
    pieces = [splitter.pieces(row, index) for index, row in enumerate(rows)]
    advice = " For one long recording per person, use --protocol blocks." * (protocol == "groups")
    kept, people, rare = _usable(
        [row.subject for row in rows], pieces, splitter.needs, splitter.least, advice
    )
    notes = _rare_notes(rare, "people", splitter.least, splitter.needs)
    split = splitter.split([rows[index] for index in kept.tolist()], kept, people, seed)
    groups = numbered(rows[index].group for index in split.problem.rows.tolist())
    sides = np.where(split.problem.tested, split.problem.folds, split.problem.folds.max() + 1)
    if cut := (per_unit(sides, groups) == MIXED).sum():
        notes.append(
            f"This protocol cuts {cut} groups between enrolment and test, so the figure includes "
            "whatever identifies the recording rather than the person."
        )
    return replace(_target(IDENTITY, split, notes, seed), left_out=rare)


def _attribute(rows: Sequence[Row], name: str, seed: int) -> Target:
    units = people_units(rows)
    unit = "people" if any(row.subject for row in rows) else "groups"
    values, notes = attribute_classes([row.attrs.get(name) for row in rows])
    kept, classes, rare = _usable(values, units.tolist(), unit)
    notes += _rare_notes(rare, "values", 2, unit)
    folds = deal(units[kept], classes, _ATTRIBUTE_FOLDS, seed)
    problem = Problem.rotating(kept, classes, units[kept], folds)
    words = f"{len(problem.test_folds)} folds that hold out whole {unit}"
    target = _target(name, Split(problem, unit, words), notes, seed)
    holders = np.bincount(np.unique(np.stack([classes, units[kept]]), axis=1)[0])
    thin = problem.class_count > MOST_CLASSES and np.median(holders) < _UNITS_TO_LEARN_A_CLASS
    too_fine = thin or 2 * len(kept) < sum(map(bool, values))
    doubt = f"Its values each have too few {unit} for an attacker to learn them. {MERGE_VALUES}"
    return replace(target, left_out=rare, doubts=[doubt] * bool(too_fine))


def _rare_notes(rare: Sequence[str], what: str, least: int, pieces: str) -> list[str]:
    note = f"{_LEFT_OUT}, with fewer than {least} {pieces} each: {len(rare)} of the {what}."
    return [note] if rare else []


def _usable(
    values: Sequence[str | None],
    pieces: Sequence[Hashable],
    piece_name: str,
    least: int = 2,
    advice: str = "",
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows whose value can be both enrolled and tested, their classes, and the other values."""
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
    return kept, numbered(values[index] for index in kept.tolist()), lonely


def _target(name: str, split: Split, notes: list[str], seed: int) -> Target:
    problem = split.problem
    if len(np.unique(problem.folds)) < 2:
        raise Unmeasurable(f"all its rows fall in one fold. Add more {split.unit}.")
    words = split.words
    if not any(problem.validations()):
        words += "; with no rows to choose an attacker on, the first attacker counts"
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
