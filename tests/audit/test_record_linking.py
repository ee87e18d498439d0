"""Linkability, singling out and linking across keys, on signals whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm, ortho_group, spearmanr
from sklearn.metrics import roc_auc_score, roc_curve

from veilcam.audit._folds import numbered
from veilcam.audit._surface import Surface
from veilcam.audit._targets import identity
from veilcam.audit._views import Views
from veilcam.audit.analyses._checks import keys
from veilcam.audit.analyses._context import Context
from veilcam.audit.risks import _linkability
from veilcam.audit.risks._comparators import Comparators
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._error_rates import ErrorRates
from veilcam.audit.risks._keys import linking_across_keys
from veilcam.audit.risks._linkability import linkability
from veilcam.audit.risks._matching import match_all, match_among
from veilcam.audit.risks._pairs import Pairs, Sample, area_under_roc
from veilcam.audit.risks._singling_out import singling_out
from veilcam.data import rows_from_columns


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def design(people, groups, frames=1):
    rows = np.arange(people * groups * frames)
    return {"subject": rows // (groups * frames), "group": rows // frames}


def context(values, labels=None, seed=0, **given):
    rows = rows_from_columns(labels or design(len(values), 1)).rows
    surface = Surface("features", [lambda: values], **given)
    views = Views(values, numbered(row.label for row in rows), any_encoding=True)
    return RiskContext(surface, views, rows, labels and identity(rows, seed, "groups"), seed)


def sample(people, each):
    rows = np.arange(people * each)
    return Sample(rows, rows // each, rows, np.zeros((0, len(rows)), int))


def covers(estimate, truth):
    return estimate.interval[0] <= truth <= estimate.interval[1]


def test_equal_scores_pick_the_record_exactly_by_chance():
    groups, own, scores = np.arange(120) // 3, np.arange(120), np.zeros((120, 120))
    for found, chance in (
        (match_among(scores, own, groups, 10, 0), 1 / 10),
        (match_among(scores, own, groups, 100, 0, labels=groups % 2), 1 / 20),
        (match_all(scores, own, groups, 0), 1 / 40),
    ):
        assert found.tally.value == found.baseline == pytest.approx(chance)
        assert found.control.passed
        assert len(found.tally.rates) == 40


def test_near_duplicates_are_neither_rivals_nor_a_way_to_beat_chance():
    groups, own = np.arange(200) // 20, np.arange(200)
    assert match_among(groups[:, None] == groups, own, groups, 100, 0).tally.value == 1
    blind = match_among(noise(200, 10)[:, groups], own, groups, 100, 0)
    assert blind.baseline == pytest.approx(0.1)
    assert covers(blind.tally.estimate(), 0.1)


def test_the_control_fails_if_the_probed_records_are_favoured():
    scores = noise(100, 1000) + 10 * (np.arange(1000) < 100)
    assert not match_among(scores, np.arange(100), np.arange(1000), 10, 0).control.passed


def test_area_and_error_rates_agree_with_scikit_learn_on_tied_scores():
    people = sample(30, 4)
    mated = people.people[:, None] == people.people
    scores, upper = np.round(noise(120, 120) + mated), np.triu_indices(120, 1)
    found = [Pairs(people).compare(scores)]
    assert area_under_roc(found).value == pytest.approx(roc_auc_score(mated[upper], scores[upper]))
    false, true, _ = roc_curve(mated[upper], scores[upper])
    rates, missed = np.transpose(ErrorRates(found).det_curve())
    assert missed == pytest.approx(1 - np.interp(rates, false, true), abs=1e-4)


@pytest.mark.parametrize("shift", [0, 1, 3])
def test_figures_follow_the_closed_forms_for_gaussian_scores(shift):
    people = sample(60, 10)
    scores = noise(600, 600) + shift * (people.people[:, None] == people.people)
    found = [Pairs(people).compare(scores)]
    assert covers(area_under_roc(found, 0.99), norm.cdf(shift / np.sqrt(2)))
    d_sys = quad(lambda s: norm.pdf(s - shift) * np.tanh(shift * (s - shift / 2) / 2), shift / 2, 9)
    expected = {
        "equal error rate": norm.cdf(-shift / 2),
        "FNMR at an FMR of 1%": norm.cdf(norm.isf(0.01) - shift),
        "FNMR at an FMR of 0.1%": norm.cdf(norm.isf(0.001) - shift),
        "D-sys": d_sys[0],
    }
    figures = ErrorRates(found).figures()
    assert {name: figures[name].value for name in figures} == pytest.approx(expected, abs=0.025)


def test_few_pairs_give_no_rare_error_rate_and_no_d_sys_from_noise():
    pairs = Pairs(sample(10, 4))
    found = [ErrorRates([pairs.compare(noise(40, 40, seed=n))]).figures() for n in range(20)]
    assert list(found[0]) == ["equal error rate", "D-sys"]
    assert np.mean([figures["D-sys"].value for figures in found]) < 0.03


def test_plda_orders_pairs_as_the_true_likelihood_ratio_does():
    people, between = sample(1000, 4), np.array([4, 0.5, 0.01])
    values = (noise(1000, 3, seed=1) * between**0.5)[people.people] + noise(4000, 3)
    scores = Comparators(values @ noise(3, 3, seed=2), people).plda(np.arange(40))
    first, second = np.triu_indices(40, 1)
    pairs = np.hstack([values[first], values[second]])
    mated, apart = (
        multivariate_normal(cov=np.kron(shared, np.diag(between)) + np.eye(6)).logpdf(pairs)
        for shared in (np.ones((2, 2)), np.eye(2))
    )
    assert spearmanr(scores[first, second], mated - apart).statistic > 0.99


@pytest.mark.parametrize(("people", "groups"), [(10, 100), (20, 20), (400, 5)])
def test_noise_is_not_linkable(people, groups):
    found = linkability(context(noise(people * groups, 8), design(people, groups)))
    assert found.interval[1] < 0.575
    assert found.control.passed
    assert not found.doubts


@pytest.mark.parametrize("people", [2, 4, 9])
def test_intervals_cover_chance_when_only_frames_of_a_group_are_alike(people):
    labels = design(people, 6, 3)
    covered = 0
    for seed in range(15):
        values = noise(people * 6, 4, seed=seed)[labels["group"]]
        values += 0.1 * noise(*values.shape, seed=100 + seed)
        covered += covers(linkability(context(values, labels, seed)), 0.5)
    assert covered >= 14


def test_a_leak_in_two_columns_of_many_is_linked():
    labels = design(20, 6)
    values = noise(120, 500)
    values[:, :2] += 4 * noise(20, 2, seed=1)[labels["subject"]]
    found = linkability(context(values, labels))
    assert found.interval[0] > 0.8
    assert found.control.passed


@pytest.mark.parametrize("people", [2, 12])
def test_a_token_that_no_training_person_has_is_linked(people):
    labels = design(people, 5)
    words = np.array([f"word {person}" for person in labels["subject"]])
    assert linkability(context(words, labels)).value == 1


@pytest.mark.parametrize("takes", [1, 2])
def test_the_task_label_alone_gives_exactly_chance(takes):
    labels = design(10, 3 * takes)
    labels["label"] = labels["group"] % 3
    assert linkability(context(labels["label"], labels)).value == pytest.approx(0.5)


def test_the_control_fails_if_frames_of_one_group_are_paired(monkeypatch):
    monkeypatch.setattr(
        _linkability, "Pairs", lambda rows: Pairs(replace(rows, sessions=rows.rows))
    )
    labels = design(40, 2, 4)
    assert not linkability(context(noise(80, 8)[labels["group"]], labels)).control.passed


@pytest.mark.parametrize("values", [np.zeros((60, 3)), np.zeros(60), np.ones((60, 8, 8, 3))])
def test_a_constant_surface_gets_exactly_chance(values):
    both = (lambda: values, None)
    given = context(values, design(10, 6), similar=both, two_keys=both)
    for found in (
        linkability(given),
        singling_out(given),
        singling_out(context(values)),
        linking_across_keys(given),
    ):
        assert found.value == pytest.approx(found.baseline)
        assert found.control.passed


def test_an_embedding_is_singled_out_and_a_label_is_not():
    found = singling_out(context(noise(500, 8)))
    assert found.assumed
    assert found.value > 0.99
    label = np.arange(500) % 10
    assert singling_out(context(label)).value == pytest.approx(10 / 500)
    assert 8 / 500 < singling_out(context(label / 7)).value < 10 / 500  # some move to the next
    assert singling_out(context(np.arange(3000) * 7)).value == 1


def test_similar_records_may_be_few_and_partly_fresh_noise():
    values = noise(400, 60)
    similar = np.hstack([values[:100, :6] + 0.02 * noise(100, 6, seed=1), noise(100, 54, seed=2)])
    found = singling_out(context(values, similar=(lambda: similar, None)))
    assert not found.assumed
    assert found.value > 0.95
    unrelated = singling_out(context(values, similar=(lambda: noise(100, 60, seed=3), None)))
    assert covers(unrelated, 1 / 400)
    assert unrelated.control.passed


@pytest.mark.parametrize(("rank", "width"), [(8, 8), (6, 64), (64, 64)])
def test_ten_known_rows_link_records_across_rotations(rank, width):
    values = noise(400, rank) @ noise(rank, width, seed=1)
    other, this = values @ ortho_group.rvs(width, 2, random_state=0)
    found = linking_across_keys(context(this, two_keys=(lambda: other, None)))
    assert found.figures["no rows known"].value < 0.1
    assert found.figures["10 rows known"].value > 0.94
    assert found.value == found.figures["key stolen"].value == 1
    assert found.control.passed


def test_a_stolen_key_undoes_a_mixing_that_ten_rows_do_not():
    values = noise(600, 20)
    other, this = (
        np.hstack([values, noise(600, 20, seed=seed)]) @ noise(40, 40, seed=seed + 2)
        for seed in (1, 2)
    )
    found = linking_across_keys(context(this, two_keys=(lambda: other, None))).figures
    assert found["10 rows known"].value < 0.2
    assert found["key stolen"].value > 0.95


def test_independent_noise_is_not_linked_across_keys():
    found = linking_across_keys(
        context(noise(600, 16), two_keys=(lambda: noise(600, 16, seed=1), None))
    )
    assert found.value < 0.02
    assert found.interval[1] < 0.05
    assert found.control.passed


def test_known_rows_name_people_across_keys():
    labels = design(20, 6)
    values = noise(20, 6, seed=1)[labels["subject"]] + 0.1 * noise(120, 6)
    other, this = values @ ortho_group.rvs(6, 2, random_state=0)
    given = context(this, labels, two_keys=(lambda: other, None))
    found = keys(
        Context(given.views, given.rows, given.identity.problem, 0, lambda: None, given.surface)
    ).figures
    for attacker in ("10 rows known", "key stolen"):
        assert found[f"{attacker}: people named"].value > 0.9
        assert found[f"{attacker}: records linked"].value == 1
