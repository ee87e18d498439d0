"""Are the audit's intervals and verdicts right? Simulated data sets whose truth is known.

    python benchmarks/verdicts.py [DATA_SETS]

A frame is its person's mean, plus an offset shared by its whole group, plus a little noise, so a
group's frames correlate at 0.9. People have unequal numbers of groups, and groups of frames.
"""

import multiprocessing
import os
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.stats import norm

from veilcam.audit import Audit, Problem, Surface, Views, attack, attacker_suite
from veilcam.data import rows_from_columns

LIMIT = 0.15
FRAME_NOISE = 0.1
FRESH_ROWS_PER_PERSON = 1000
# People, and groups in all.
DESIGNS = [(2, 90), (3, 90), (9, 90), (5, 200), (9, 300)]


@dataclass(frozen=True)
class Trial:
    design: tuple[int, int]
    covered: bool
    at_attackers_limit: str  # the verdict when the limit is the attacker's true advantage
    at_best_limit: str  # the verdict when the limit is the best possible attacker's advantage


def separation(people):
    """How far apart the people must be for the best possible advantage to equal the limit."""

    def excess(distance):
        accuracy = quad(lambda z: norm.pdf(z) * norm.cdf(z + distance) ** (people - 1), -9, 9)[0]
        return (accuracy * people - 1) / (people - 1) - LIMIT

    return brentq(excess, 0, 5)


def trial(seed, attackers):
    people, groups = design = DESIGNS[seed % len(DESIGNS)]
    random = np.random.default_rng(seed)
    shares = np.geomspace(1, 4, people)
    extra = random.choice(people, groups - 3 * people, p=shares / shares.sum())
    owner = np.concatenate([np.arange(people).repeat(3), extra])
    group = np.arange(groups).repeat(random.integers(2, 9, groups))
    means = separation(people) * np.eye(people)
    values = (means[owner] + random.normal(0, np.sqrt(1 - FRAME_NOISE), (groups, people)))[group]
    values += random.normal(0, np.sqrt(FRAME_NOISE), values.shape)

    audit = Audit(rows_from_columns({"subject": owner[group], "group": group}).rows, attackers)
    kept = {}

    def remember(name, job):
        if name not in kept:
            kept[name] = job()
        return kept[name]

    surfaces = [Surface("x", [lambda: values])]
    leak = audit.run(surfaces, remember)["x"]["subject"]

    fresh = np.arange(people).repeat(FRESH_ROWS_PER_PERSON)
    [arrays] = kept.values()
    truth = true_accuracy(
        audit,
        arrays,
        np.vstack([values, means[fresh] + random.normal(size=(len(fresh), people))]),
        fresh,
    )
    advantage = (truth - leak.baseline) / (1 - leak.baseline)
    again = Audit(audit.rows, attackers, max_advantage=advantage).run(surfaces, remember)
    covered = leak.interval[0] <= truth <= leak.interval[1]
    return Trial(design, covered, again["x"]["subject"].verdict, leak.verdict)


def true_accuracy(audit, arrays, values, fresh):
    """Each fold's chosen attacker, enrolled again on the same rows, on thousands of new groups."""
    problem = audit.targets[0].problem
    weights = 1 / np.bincount(problem.classes)[problem.classes] / problem.class_count
    truth = 0.0
    for fold, winner in zip(problem.test_folds, arrays["merit"].argmax(0), strict=True):
        enrolled = problem.folds != fold
        rows = np.concatenate([problem.rows[enrolled], len(problem.rows) + np.arange(len(fresh))])
        classes = np.concatenate([problem.classes[enrolled], fresh])
        is_new = np.arange(len(rows)) >= enrolled.sum()
        extended = Problem(rows, classes, rows, is_new.astype(int), (1,))
        hits = (
            attack(Views(values), extended, audit.attackers, audit.seed, nested=False).ranks[winner]
            == 0
        )
        recall = np.bincount(fresh, hits[is_new]) / FRESH_ROWS_PER_PERSON
        truth += weights[~enrolled] @ recall[problem.classes[~enrolled]]
    return truth


def summary(trials):
    shares = {"covered": np.mean([one.covered for one in trials])}
    for limit in ("at_attackers_limit", "at_best_limit"):
        verdicts = Counter(getattr(one, limit) for one in trials)
        for verdict in ("leaks", "within-limit"):
            shares[f"{verdict} {limit}"] = verdicts[verdict] / len(trials)
    return shares


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    os.environ["OMP_NUM_THREADS"] = "1"  # in the workers, one to a core
    with multiprocessing.get_context("spawn").Pool() as pool:
        trials = pool.map(
            partial(trial, attackers=attacker_suite(pretrained=False)), range(count), 1
        )
    for design in (*DESIGNS, "all"):
        chosen = [one for one in trials if design in (one.design, "all")]
        print(design, ", ".join(f"{name} {share:.1%}" for name, share in summary(chosen).items()))
