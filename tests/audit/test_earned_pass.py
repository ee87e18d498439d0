"""The positive controls, the limit among many people, and repeated release."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB

from veilcam import audit_features
from veilcam.audit import Audit, Limit, Problem, Surface, attacker_suite
from veilcam.audit._planting import intraclass_correlation, plant_in_few_values
from veilcam.audit.attackers._probes import shrunk_covariance
from veilcam.audit.risks._repeated import Attempt, repeated_release
from veilcam.data import rows_from_columns

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")

QUICK = ("pca-lda", "centroid", "lookup", "column", "columns")


def suite(names=QUICK):
    return {name: attacker_suite(False)[name] for name in names}


@pytest.fixture(autouse=True)
def few_attackers(monkeypatch):
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: suite())


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def design(people, groups, frames=1):
    rows = np.arange(people * groups * frames)
    return {"subject": rows // (groups * frames), "group": rows // frames}


def identity(values, labels, **options):
    return audit_features(values, labels, **options).leakage["features"]["subject"]


def naming(values, labels, attackers=QUICK):
    audit = Audit(rows_from_columns(labels).rows, suite(attackers), measures_risks=False)
    return audit.run([Surface("x", [lambda: values])])["x"]["subject"]


def problem_of(classes, units=None):
    rows = np.arange(len(classes))
    return Problem.rotating(rows, classes, rows if units is None else units, rows * 0)


@pytest.mark.parametrize(("people", "accuracy"), [(2, 0.65), (10, 0.37), (100, 0.19)])
def test_the_planted_signal_is_as_strong_as_it_says(people, accuracy):
    classes = np.arange(30_000) % people
    values = noise(len(classes), 5)
    planted = plant_in_few_values(values, [], problem_of(classes), accuracy, 0)
    best = LinearDiscriminantAnalysis().fit(planted.values, classes)
    assert planted.ideal == pytest.approx(accuracy, abs=0.01)
    assert best.score(planted.values, classes) == pytest.approx(accuracy, abs=0.03)


def test_a_signal_in_bits_allows_for_what_rounding_loses():
    classes = np.arange(30_000) % 20
    bits = noise(len(classes), 12) > 0
    planted = plant_in_few_values(bits, [], problem_of(classes), 0.33, 0)
    best = CategoricalNB().fit(planted.values, classes)
    assert best.score(planted.values, classes) == pytest.approx(0.33, abs=0.03)


def test_planting_only_reorders_a_few_columns():
    values = (noise(200, 9) * 1000).astype(np.int64) + 2**60
    planted = plant_in_few_values(values, [], problem_of(np.arange(200) % 4), 0.5, 0)
    assert (planted.values != values).any(0).sum() == planted.carriers == 3
    assert np.array_equal(np.sort(planted.values, 0), np.sort(values, 0))


@pytest.mark.parametrize("shared", [0, 0.5, 0.9])
def test_planted_noise_is_shared_within_groups_as_the_real_noise_is(shared):
    groups = np.arange(6000) // 6
    values = shared**0.5 * noise(1000, 3)[groups] + (1 - shared) ** 0.5 * noise(6000, 3, seed=1)
    problem = problem_of(groups % 2, groups)
    planted = plant_in_few_values(values, [], problem, 0.55, 0)
    assert intraclass_correlation(planted.values, problem) == pytest.approx(shared, abs=0.06)


def test_an_attack_that_would_miss_a_planted_signal_earns_no_pass():
    labels = design(10, 30)
    values = noise(300, 3000)
    blind, screening = naming(values, labels, ["centroid"]), naming(values, labels)
    assert blind.interval[1] < blind.limit
    assert (blind.verdict, blind.planted.passed) == ("inconclusive", False)
    assert "positive control failed" in " ".join(blind.notes)
    assert screening.planted.passed


@pytest.mark.parametrize("seed", range(4))
def test_a_leak_spread_too_thinly_to_learn_earns_no_pass(seed):
    labels = design(10, 30)
    means = 1.3 * np.linalg.qr(noise(1000, 10, seed=seed))[0].T  # the ideal attacker gets 43%
    found = naming(means[labels["subject"]] + noise(300, 1000, seed=10 + seed), labels)
    assert found.value < found.limit
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("people", "groups", "frames", "shape"),
    [(10, 100, 1, (32,)), (20, 20, 5, (16,)), (200, 5, 1, (16,)), (4, 100, 1, (8, 8, 3))],
)
def test_noise_passes_every_risk(people, groups, frames, shape):
    labels = design(people, groups, frames)
    values = noise(people * groups, *shape)[labels["group"]]
    results = audit_features(values + noise(*values.shape, seed=1), labels, pretrained=False)
    assert results.leakage["features"]["subject"].planted.passed
    assert results.verdict == "within-limit"


def test_images_of_a_study_are_controlled_by_region():
    found = naming(noise(240, 2, 32, 32, 3), design(8, 30))
    assert (found.verdict, found.planted.passed) == ("within-limit", True)


def test_a_surface_with_two_values_cannot_carry_the_signal_and_passes():
    found = naming(noise(1200) > 0, design(40, 30))
    assert found.planted.ideal == pytest.approx(2 / 40, abs=0.005)
    assert found.verdict == "within-limit"


def test_thirty_times_chance_among_400_people_leaks():
    labels = design(400, 5)
    found = identity(labels["subject"] % 30, labels)
    assert (found.times_chance, found.limit) == pytest.approx((30, 10 / 400))
    assert (found.verdict, found.decided_by) == ("leaks", None)


@pytest.mark.parametrize(("known", "verdict"), [(48, "leaks"), (3, "inconclusive")])
def test_people_who_are_named_every_time_are_counted(known, verdict):
    labels = design(400, 5)
    values = noise(2000, 24)
    famous = labels["subject"] < known
    values[famous] = 3 * noise(known, 24, seed=1)[labels["subject"][famous]] + 0.1 * values[famous]
    found = naming(values, labels)
    assert (found.reliably_named, found.verdict) == (known, verdict)


def test_always_guessing_one_person_names_nobody():
    assert naming(np.zeros(400), design(20, 20)).reliably_named == 0


def test_tokens_that_pass_once_leak_when_repeated():
    labels = design(10, 250)
    random = np.random.default_rng(0)
    tokens = np.where(random.random(2500) < 0.1, labels["subject"], random.integers(10, size=2500))
    once, often = identity(tokens, labels, releases=1), identity(tokens, labels)
    assert once.verdict == "within-limit"
    assert (often.value, often.verdict, often.decided_by) == (once.value, "leaks", "repeated")
    assert 2 <= often.risks["repeated"].releases <= 10


def test_releases_add_up_as_the_closed_form_says():
    labels = design(2, 2000)
    risk = identity(noise(4000) + 0.3 * labels["subject"], labels).risks["repeated"]
    assert len(risk.figures) == 4
    for (count, _), figure in zip(risk.curves["strongest"], risk.figures.values(), strict=True):
        assert figure.interval[0] < norm.cdf(0.15 * np.sqrt(count)) < figure.interval[1]


@pytest.mark.parametrize(("rows_each", "releases"), [(1500, 25), (200, 2)])
def test_a_pass_states_how_many_releases_the_data_could_settle(rows_each, releases):
    risk = identity(noise(5 * rows_each, 2), design(5, rows_each)).risks["repeated"]
    assert (risk.verdict, risk.releases) == ("within-limit", releases)


def test_a_risk_of_a_later_surface_counts_against_the_one_it_comes_from():
    labels = design(10, 250)
    random = np.random.default_rng(0)
    tokens = np.where(random.random(2500) < 0.1, labels["subject"], random.integers(10, size=2500))
    surfaces = {"sealed": noise(2500, 2), "token": tokens}
    found = audit_features(surfaces, labels, parents={"token": "sealed"}).leakage["sealed"]
    assert (found["subject"].verdict, found["subject"].risks["repeated"].via) == ("leaks", "token")


@pytest.mark.parametrize("shape", [(200, 5), (10, 40), (30, 1)])
def test_the_quick_shrunk_covariance_is_scikit_learns(shape):
    rows = noise(*shape) @ noise(shape[1], shape[1], seed=1)
    assert shrunk_covariance(rows) == pytest.approx(ledoit_wolf(rows, assume_centered=True)[0])


def test_a_second_token_does_not_hide_what_the_first_tells_when_repeated():
    random, labels = np.random.default_rng(0), design(10, 300)
    habits = np.exp(0.33 * random.normal(size=(10, 32)))
    tokens = np.concatenate([random.choice(32, 300, p=habit / habit.sum()) for habit in habits])
    found = identity(np.stack([tokens, random.integers(32, size=3000)], 1), labels)
    assert found.value < found.limit < found.risks["repeated"].value
    assert found.verdict != "within-limit"


def test_a_likely_excess_at_25_releases_is_not_traded_for_a_pass_at_two():
    many = Attempt(25, 0.25, 0.5, 0.29, 0.71, 0.2, 0.25, 0.1, 0.46, True)
    few = Attempt(2, 0.25, 0.28, 0.23, 0.33, 0.2, 0.25, 0.2, 0.3, True)
    assert repeated_release([[few]], 25, Limit()).releases == 2
    assert repeated_release([[many, few]], 25, Limit()).releases == 25


def test_an_attribute_is_judged_on_repeated_releases_too():
    labels = design(200, 25)
    labels["attr_group"] = labels["subject"] % 2
    results = audit_features(noise(5000) + 0.2 * labels["attr_group"], labels)
    found = results.leakage["features"]["attr_group"]
    assert found.value < found.limit
    low, high = found.risks["repeated"].figures["25 releases"].interval
    assert low < norm.cdf(0.1 * 25**0.5) < high
    assert results.verdict == found.verdict == "leaks"


def test_a_permuted_vocabulary_is_no_key_even_where_nobody_is_named():
    random = np.random.default_rng(0)
    tokens, labels = random.integers(64, size=(400, 8)), {"attr_a": np.arange(400) % 2}
    results = audit_features(tokens, labels, enrol_on=random.permutation(64)[tokens])
    assert results.risks("features")["keys"].figures["10 rows known"].value > 0.9
    assert results.verdict == "leaks"


def test_a_data_frame_with_text_can_stand_on_both_sides():
    table = pd.DataFrame({"x": noise(40), "word": ["a", "b"] * 20})
    results = audit_features(table, design(4, 10), similar=table)
    assert results.risks("features")["singling-out"].value == 1
