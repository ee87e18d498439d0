"""A quick run of benchmarks/verdicts.py: fewer data sets, and two attackers."""

import runpy
from pathlib import Path

import pytest

from veilcam.audit import attacker_suite

benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "verdicts.py")


@pytest.mark.slow
def test_intervals_cover_the_truth_and_verdicts_at_the_limit_are_rare():
    attackers = {name: attacker_suite(False)[name] for name in ("centroid", "gaussian")}
    shares = benchmark["summary"]([benchmark["trial"](seed, attackers) for seed in range(60)])
    assert shares["covered"] >= 0.92
    assert shares["leaks at_attackers_limit"] <= 0.05
    assert shares["within-limit at_attackers_limit"] <= 0.05
    assert shares["leaks at_best_limit"] <= 0.05
