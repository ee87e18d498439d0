"""A quick run of benchmarks/verdicts.py: fewer data sets, and two attackers."""

import runpy
from pathlib import Path

import pytest

from veilcam.audit import attacker_suite

benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "verdicts.py")


def trials(strength, seeds):
    attackers = {name: attacker_suite(False)[name] for name in ("centroid", "gaussian", "columns")}
    designs = benchmark["DESIGNS"]
    return [
        benchmark["trial"](designs[seed % len(designs)], strength, seed, attackers)
        for seed in range(seeds)
    ]


@pytest.mark.slow
def test_a_leak_of_twice_the_limit_hardly_ever_passes():
    assert sum(found.naming == "within-limit" for found in trials(2, 40)) <= 2


@pytest.mark.slow
def test_intervals_cover_the_truth_and_a_leak_at_the_limit_is_rarely_called_one():
    found = trials(1, 40)
    assert sum(trial.covered for trial in found) >= 36
    assert sum(trial.naming == "leaks" for trial in found) <= 2
