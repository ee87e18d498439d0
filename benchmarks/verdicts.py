"""How often does the audit pass a leak, or report one that is not there? The truth is simulated.

    python benchmarks/verdicts.py [DATA_SETS_FOR_EACH_CELL]

A frame is its person's mean, plus an offset shared by its whole group, plus a little noise, so a
group's frames correlate at 0.9. People have unequal numbers of groups, and groups of frames. The
means point in random directions, and are scaled until an attacker who knows them has a set
multiple of the limit's advantage on one frame.

A data set at the limit can get `leaks` from a further risk, which may exceed its own limit where
naming from one frame does not.
"""

import multiprocessing
import os
import sys
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from veilcam.audit import Audit, Limit, Problem, Surface, Views, attack, attacker_suite, strongest
from veilcam.data import rows_from_columns

FRAME_NOISE = 0.1
CALIBRATION_ROWS, FRESH_ROWS = 10_000, 1000
STRENGTHS = (0, 1, 2)


class Design(NamedTuple):
    people: int
    groups: int
    width: int


DESIGNS = [
    Design(2, 800, 4),
    Design(9, 90, 9),
    Design(9, 300, 128),
    Design(20, 400, 32),
    Design(100, 500, 32),
]


class Trial(NamedTuple):
    naming: str  # the verdict on naming from one frame, with its positive controls
    whole: str  # the verdict on identity once the further risks count too
    without_controls: bool  # whether the interval alone is under the limit
    covered: bool  # whether the interval holds the trained attacker's true accuracy


def person_means(design, strength, random):
    directions = random.normal(size=(design.people, design.width))
    truth = np.arange(CALIBRATION_ROWS) % design.people
    gram = directions @ directions.T
    signal = gram[truth] - gram.diagonal() / 2
    noise = random.normal(size=(CALIBRATION_ROWS, design.width)) @ directions.T
    chance = 1 / design.people
    wanted = chance + strength * (Limit().on_naming(chance) - chance)

    def excess(scale):
        return ((scale * signal + noise).argmax(1) == truth).mean() - wanted

    return directions * (brentq(excess, 0, 100) if strength else 0)


def trial(design, strength, seed, attackers=None):
    random = np.random.default_rng([seed, strength, *design])
    people, groups, width = design
    weights = np.geomspace(1, 4, people)
    extra = random.choice(people, groups - 3 * people, p=weights / weights.sum())
    owner = np.concatenate([np.arange(people).repeat(3), extra])
    group = np.arange(groups).repeat(random.integers(1, 4, groups))
    means = person_means(design, strength, random)
    values = (means[owner] + random.normal(0, np.sqrt(1 - FRAME_NOISE), (groups, width)))[group]
    values += random.normal(0, np.sqrt(FRAME_NOISE), values.shape)

    rows = rows_from_columns({"subject": owner[group], "group": group}).rows
    audit, kept = Audit(rows, attackers or attacker_suite(pretrained=False)), {}

    def remember(name, job):
        if name not in kept:
            kept[name] = job()
        return kept[name]

    surfaces = [Surface("x", [lambda: values], any_encoding=True)]
    whole = audit.run(surfaces, remember)["x"]["subject"]
    naming = replace(audit, measures_risks=False).run(surfaces, remember)["x"]["subject"]
    fresh = np.arange(FRESH_ROWS) % people
    more = np.vstack([values, means[fresh] + random.normal(size=(len(fresh), width))])
    low, high = naming.interval
    covered = strength != 1 or low <= true_accuracy(audit, more, fresh) <= high
    return Trial(naming.verdict, whole.verdict, high < naming.limit, covered)


def true_accuracy(audit, values, fresh):
    """The attack on each fold again, with many new groups in the place of that fold's own."""
    problem, views = audit.targets[0].problem, Views(values, any_encoding=True)
    weights = 1 / np.bincount(problem.classes)[problem.classes] / problem.class_count
    new = len(problem.rows) + np.arange(len(fresh))
    truth = 0.0
    for fold in problem.test_folds:
        kept = problem.folds != fold
        extended = Problem(
            np.concatenate([problem.rows[kept], new]),
            np.concatenate([problem.classes[kept], fresh]),
            np.concatenate([problem.units[kept], new]),
            np.concatenate([problem.folds[kept], np.full(len(fresh), fold)]),
            (fold,),
        )
        ranks, _ = strongest([attack(views, extended, audit.attackers, audit.seed)], extended)
        recall = np.bincount(fresh, ranks[extended.tested] == 0) / np.bincount(fresh)
        truth += weights[~kept] @ recall[problem.classes[~kept]]
    return truth


def summary(trials, strength):
    rates = {
        "passes": [found.whole == "within-limit" for found in trials],
        "passes on naming alone": [found.naming == "within-limit" for found in trials],
        "and without the positive controls": [found.without_controls for found in trials],
        "leaks": [found.whole == "leaks" for found in trials],
        "leaks on naming alone": [found.naming == "leaks" for found in trials],
    }
    if strength == 1:
        rates["covered"] = [found.covered for found in trials]
    return ", ".join(f"{name} {np.mean(hits):.0%}" for name, hits in rates.items())


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    cells = list(product(DESIGNS, STRENGTHS, range(count)))
    os.environ["OMP_NUM_THREADS"] = "1"  # in the workers, one to a core
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = dict(zip(cells, pool.starmap(trial, cells, 1), strict=True))
    for strength in STRENGTHS:
        print(f"A leak of {strength} times the limit's advantage")
        for design in (*DESIGNS, "all"):
            chosen = [
                found
                for cell, found in results.items()
                if cell[1] == strength and design in (cell[0], "all")
            ]
            print(f"  {design}: {summary(chosen, strength)}")
