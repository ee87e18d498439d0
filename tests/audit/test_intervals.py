import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from veilcam.audit import Tally


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 300).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_independent_rows_give_the_clopper_pearson_interval(case):
    hits, rows = case
    found = Tally.of(np.arange(rows) < hits, np.arange(rows)).interval()
    assert found == pytest.approx(tuple(binomtest(hits, rows).proportion_ci()), abs=1e-6)


def test_repeating_frames_does_not_narrow_the_interval():
    correct, units = np.arange(20) < 15, np.arange(20)
    repeated = Tally.of(correct.repeat(50), units.repeat(50))
    assert repeated.interval() == pytest.approx(Tally.of(correct, units).interval())


def test_nine_people_without_a_mistake_still_leave_doubt():
    people = np.arange(9).repeat(10)
    assert Tally.of(np.ones(90), people).interval() == pytest.approx((0.025 ** (1 / 9), 1))
    assert Tally.of(np.zeros(90), people).interval() == pytest.approx((0, 1 - 0.025 ** (1 / 9)))


def test_balanced_accuracy_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, guess = random.choice(3, (2, 500), p=[0.7, 0.2, 0.1])
    found = Tally.of(truth == guess, random.integers(40, size=500), truth).value
    assert found == pytest.approx(balanced_accuracy_score(truth, guess))


def test_unequal_correlated_units_are_covered():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        units = np.arange(30).repeat(random.geometric(0.05, 30))
        correct = random.random(len(units)) < random.beta(0.3, 0.7, 30)[units]
        low, high = Tally.of(correct, units).interval()
        covered += low <= 0.3 <= high
    assert 0.93 <= covered / 300 < 1


def test_the_data_that_would_settle_a_verdict_does_settle_it():
    needed = Tally.of(np.arange(20) < 7, np.arange(20)).units_to_exclude(0.25)
    assert binomtest(round(0.35 * needed + 0.5), needed).proportion_ci().low > 0.25
    assert binomtest(round(0.35 * needed / 1.5), round(needed / 1.5)).proportion_ci().low < 0.25
