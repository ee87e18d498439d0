"""Repeated release: what an attacker learns from several outputs in a row."""

from collections.abc import Callable, Sequence

import numpy as np

from veilcam.audit._attack import Outcome, attack, strongest, tally
from veilcam.audit._folds import Problem
from veilcam.audit._protocols import in_time_order
from veilcam.audit._views import Views
from veilcam.audit.analyses._context import Context
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._probes import linear, pca_lda
from veilcam.core.memmap import to_memmap
from veilcam.data import Row
from veilcam.formats import Analysis, Leak

_RELEASES = (1, 2, 5, 10, 25, 50, 100)
_LEAST_FRACTION_OF_PEOPLE = 0.8  # with fewer, the baseline would no longer be comparable
_STRONGEST = "strongest"

# Tiles (tiles, releases, values) -> one row per tile. On tokens, the mean is their histogram.
_SUMMARIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tiles: tiles.mean(1),
    "mean and spread": lambda tiles: np.hstack([tiles.mean(1), tiles.std(1)]),
    "mean and change": lambda tiles: np.hstack(
        [tiles.mean(1), np.abs(np.diff(tiles, axis=1, prepend=tiles[:, :1])).mean(1)]
    ),
}


def repeated(context: Context) -> Analysis | None:
    values = context.views.plain
    whole = context.problem
    runs = runs_of_releases([context.rows[index] for index in whole.rows.tolist()], whole)
    figures = {}
    curves: dict[str, list[tuple[float, float]]] = {}
    for count in _RELEASES:
        tiles = [run[: len(run) // count * count].reshape(-1, count) for run in runs]
        members = np.concatenate(tiles)
        members = members[_of_people_still_covered(members[:, 0], whole)]
        problem = _tile_problem(members[:, 0], whole)
        if not len(members) or problem.class_count < _LEAST_FRACTION_OF_PEOPLE * whole.class_count:
            break
        outcomes = _aggregate(values, whole.rows[members], problem, context.seed)
        best = tally(strongest(list(outcomes.values()), problem)[0] == 0, problem).estimate()
        fewer = f" ({problem.class_count} people)" * (problem.class_count < whole.class_count)
        figures[f"{count} release{'s' * (count > 1)}{fewer}"] = best
        curves.setdefault(_STRONGEST, []).append((count, best.value))
        for name, outcome in outcomes.items():
            curves.setdefault(name, []).append((count, tally(outcome.ranks[0] == 0, problem).value))
    if not figures:
        return None
    return Analysis(
        title="Repeated release",
        summary="The attacker sees consecutive outputs of one person, in tiles that share no "
        "source frame, and chooses an aggregator on enrolment rows.",
        figures=figures,
        curves=curves,
        axes=("releases seen", "identity leakage"),
    )


def conclude(analysis: Analysis, leak: Leak) -> Analysis:
    counts = [int(count) for count, _ in analysis.curves[_STRONGEST]]
    found = list(zip(counts, analysis.figures.values(), strict=True))
    over = next((count for count, figure in found if figure.value > leak.limit), None)
    surely = next((count for count, figure in found if figure.interval[0] > leak.limit), None)
    if over is None:
        sure = all(figure.interval[1] < leak.limit for _, figure in found)
        said = f"It stays under the limit up to {counts[-1]}, the most that the groups allow"
        said += "." if sure else ", though not with its whole interval."
    elif surely is None:
        said = f"It passes the limit at {over}, though never with its whole interval."
    else:
        said = f"It passes the limit at {over}, and with its whole interval at {surely}."
    update = {"summary": f"{analysis.summary} {said}", "releases_to_limit": over}
    return analysis.model_copy(update=update)


def runs_of_releases(rows: Sequence[Row], problem: Problem) -> list[np.ndarray]:
    """Positions in `problem`, in time order, of each person in each unit, without overlaps."""
    runs: dict[tuple[int, ...], list[int]] = {}
    used_until: dict[object, float] = {}
    for position in in_time_order(rows).tolist():
        row = rows[position]
        if row.path and row.start is not None and row.end is not None:
            if row.start < used_until.get((row.path, row.subject), -np.inf):
                continue
            used_until[row.path, row.subject] = row.end
        home = (problem.units[position], problem.folds[position], problem.classes[position])
        runs.setdefault(home, []).append(position)
    return [np.array(run) for run in runs.values()]


def _of_people_still_covered(firsts: np.ndarray, whole: Problem) -> np.ndarray:
    """Which tiles are of people whose groups are long enough to be both enrolled and tested."""
    classes, folds = whole.classes[firsts], whole.folds[firsts]
    homes = np.zeros((whole.class_count, whole.folds.max() + 1), bool)
    homes[classes, folds] = True
    return np.asarray(((homes.sum(1) > 1) & homes[:, whole.test_folds].any(1))[classes])


def _tile_problem(firsts: np.ndarray, whole: Problem) -> Problem:
    classes, folds = np.unique(whole.classes[firsts], return_inverse=True)[1], whole.folds[firsts]
    test_folds = tuple(fold for fold in whole.test_folds if fold in folds)
    return Problem(np.arange(len(firsts)), classes, whole.units[firsts], folds, test_folds)


def _aggregate(
    values: np.ndarray, members: np.ndarray, problem: Problem, seed: int
) -> dict[str, Outcome]:
    parts = np.array_split(members, 1 + members.size * values.shape[1] // 4_000_000)
    tiles = to_memmap(np.asarray(values[part], np.float32) for part in parts)
    attackers = {name: _summarising(summary) for name, summary in _SUMMARIES.items()}
    views = Views.of_vectors(tiles)
    return {
        name: attack(views, problem, {name: Attacker("vector", enrol, "")}, seed)
        for name, enrol in (attackers | {"vote": _vote}).items()
    }


def _summarising(summary: Callable[[np.ndarray], np.ndarray]) -> Callable[[Enrolment], Guess]:
    def enrol(enrolled: Enrolment) -> Guess:
        guess = pca_lda(Enrolment(summary(enrolled.values), enrolled.classes))
        return lambda tiles: guess(summary(tiles))

    return enrol


def _vote(enrolled: Enrolment) -> Guess:
    """Enrols on single releases, and adds up the evidence of a tile's."""
    _, count, width = enrolled.values.shape
    guess = linear(Enrolment(enrolled.values.reshape(-1, width), enrolled.classes.repeat(count)))
    return lambda tiles: guess(tiles.reshape(-1, width)).reshape(len(tiles), count, -1).sum(1)
