"""Every verdict comes with the figure that decided it."""

import itertools
import re

import numpy as np
import pytest

from veilcam.formats import Control, Estimate, PositiveControl, Standing
from veilcam.report._answer import plain_answer
from veilcam.report._decisions import Explainer, against_limit, control_reading
from veilcam.report._task import goal_of
from veilcam.report._wording import attacker_remark, ranked_attackers, route


def figure(value):
    return Estimate(value=value, interval=(value - 0.01, value + 0.01))


@pytest.fixture
def leaks(audit_results):
    """Identity at 11% (3-21%) under a limit of 24%, and glasses at 45% under one of 57.5%."""
    return audit_results.leakage["tokens"]


def test_two_surfaces_with_one_figure_of_identity_say_why_they_differ(leaks):
    identity, passing = leaks.values()
    wide = passing.model_copy(update={"interval": (0.3, 0.7), "verdict": "inconclusive"})
    explainer = Explainer(rendered=True)
    [leaves] = explainer.surface("tokens", {"subject": identity, "attr_top": passing}, {})
    [stays] = explainer.surface("tokens", {"subject": identity, "attr_top": wide}, {})
    assert leaves == (
        "within-limit",
        "the person is named 11% of the time (at most 21%), under the limit of 24%; "
        "all else tested passes too",
    )
    assert stays == (
        "inconclusive",
        "light or dark clothing is worked out 45% of the time but perhaps up to 70%, "
        "over the limit of 57.5% (guessing: 50%)",
    )


OBSTACLES = [
    ({"unseen": figure(0.4), "verdict": "within-limit"}, "40% among people that the model never"),
    ({"person_only": figure(0.33)}, "33% from the person alone"),
    ({"clear": figure(0.12)}, "fails on an ordinary camera too (12%)"),
    ({"reliably_named": 2}, "2 of the 9 people reliably"),
    ({"doubts": ["The pca analysis is over the limit. More."]}, "but the pca analysis is over the"),
    (
        {"shuffled": Control(**dict(figure(0.4)), passed=False, judged_on=(0.3, 0.5))},
        "the attacker gets 40%; 30\N{EN DASH}50% leaves out guessing (11%)",
    ),
    (
        {"planted": PositiveControl(**dict(figure(0.1)), ideal=0.38, planted_in=1, passed=False)},
        "planted to test it (10%, where 38% was possible)",
    ),
    ({"via": "label", "interval": (0.03, 0.3)}, "via label, made from it, the person is named 11%"),
]


@pytest.mark.parametrize(("change", "said"), OBSTACLES)
def test_whatever_denies_a_pass_is_named_with_its_figure(leaks, change, said):
    leaks["subject"] = leaks["subject"].model_copy(update={"verdict": "inconclusive"} | change)
    [decision] = Explainer(["tokens", "label"]).surface("tokens", leaks, {})
    assert decision.verdict == "inconclusive"
    assert said in decision.words


def test_every_standing_has_a_reason_that_agrees_with_it(leaks, make_risk):
    """Over each mix of identity, an attribute's repeated release, a risk and a missed column."""
    levels = {"under": 0.4, "across": 0.598, "over": 0.9}
    for named, repeated, risk, missed in itertools.product((0, 1), levels, levels, (0, 1)):
        risks = {"inversion": make_risk(levels[risk], 0.5, 0.6)}
        found = {"subject": leaks["subject"].model_copy(update={"risks": risks})} if named else {}
        again = make_risk(levels[repeated], 0.5, 0.6, releases=4)
        update = {"risks": {"repeated": again}}
        if repeated == "over":
            update |= {"verdict": "leaks", "decided_by": "repeated"}
        found["attr_glasses"] = leaks["attr_glasses"].model_copy(update=update)
        not_measured = ["attr_age"] * missed
        decisions = Explainer(not_measured=not_measured).surface("tokens", found, risks)
        said, worst = " ".join(words for _, words in decisions), "over" in (repeated, risk)
        safe = bool(named) and not missed and repeated == risk == "under"
        assert Standing.of(found, risks, not_measured).may_leave == safe
        expected = "within-limit" if safe else "leaks" if worst else "inconclusive"
        assert {verdict for verdict, _ in decisions} == {expected}
        deciding = "over" if worst else "across"
        assert ("from 4 outputs together" in said) == (repeated == deciding)
        assert ("a rebuilt picture" in said) == (risk == deciding)
        assert ("attr_age" in said) == (missed and not worst)


def test_rounding_never_hides_which_side_of_the_limit_an_interval_ends(make_risk):
    random = np.random.default_rng(0)
    for limit, offset in zip(
        random.uniform(0.02, 0.9, 300), random.normal(0, 0.004, 300), strict=True
    ):
        risk = make_risk(limit - 0.01, 0.01, limit).model_copy()
        risk.interval = (0, limit + max(offset, -0.009))
        _, end, shown = map(float, re.findall(r"([\d.]+)%", against_limit(risk)))
        assert (end > shown, end < shown) == (offset > 0, offset < 0)
        assert ("over the limit" in against_limit(risk)) == (offset > 0)


def test_a_control_never_shows_an_interval_that_did_not_judge_it():
    control = Control(value=0.2, interval=(0.13, 0.29), passed=True, judged_on=(0.09, 0.35))
    assert control_reading(control, 0.11) == "9\N{EN DASH}35% includes guessing (11%)"
    control.judged_on = None  # as in released results
    assert control_reading(control, 0.11) == "not clearly different from guessing (11%)"


def test_the_named_attacker_agrees_with_its_list_or_the_difference_is_explained(leaks):
    leak, leakage = leaks["subject"], {"tokens": leaks}
    leak.ladder = {"nearest": 0.05, "cnn": 0.2, "linear": 0.11}
    assert [name for name, _ in ranked_attackers(leak)] == ["cnn", "linear", "nearest"]
    assert (route("tokens", leak, leakage), attacker_remark(leak, "tokens")) == ("linear", "")
    leak.ladder["linear"] = 0.16
    assert route("tokens", leak, leakage) == "mostly linear"
    assert re.search("cell's 11% .* linear gets 16%", attacker_remark(leak, "tokens"))


def test_no_recommendation_says_what_is_lacking(make_study):
    results = make_study()
    results.answer.recommended, setting = None, results.settings[1]

    def said():
        return plain_answer(results, goal_of(results))

    assert "not measurably better than an ordinary camera" in said()
    del setting.leakage["label"]
    assert "nothing that it produces is shown to hide people" in said()
    setting.utility.interval = (0.55, 0.99)
    assert "accuracy is 93%, at worst 55%, but 60% or more is needed" in said()
