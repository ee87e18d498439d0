"""Output policies: the draw, the rate, and the choice among them."""

import math
from collections import Counter
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputError
from veilcam.audit import ATTACKERS, Audit
from veilcam.audit._evidence import SurfaceAttack
from veilcam.data import rows_from_columns
from veilcam.formats import Estimate, HardenOptions, Policy
from veilcam.harden._policy import PolicySearch, _Candidate
from veilcam.outputs import Publisher
from veilcam.tasks import TASKS
from veilcam.tasks.action.hardening import ActionHardening
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.hardening import Vocabulary
from veilcam.tasks.base.splits import split_for_utility
from veilcam.tasks.gaze.hardening import GazeHardening
from veilcam.tasks.gaze.network import GazeSplit

ANY = Estimate(value=0, interval=(0, 1))


def policy(epsilon, releases=10):
    return Policy(
        labels=["fall", "sit", "other"],
        merged={"fall": "fall", "sit": "sit", "walk": "other", "run": "other"},
        epsilon=epsilon,
        releases=releases,
        visit_s=60,
        total_epsilon=epsilon * releases,
        **dict.fromkeys(("utility", "identity", "identity_without"), ANY),
        summary="",
    )


@pytest.mark.parametrize("epsilon", [0.5, 2])
def test_no_answer_is_more_than_e_to_the_epsilon_times_as_likely_from_one_label(epsilon):
    def answers(label):
        publisher = Publisher(policy(epsilon), Random(label))
        return Counter(publisher.publish(label, 6 * number) for number in range(20_000))

    fall, walk = answers("fall"), answers("walk")
    assert fall["fall"] / walk["fall"] == pytest.approx(math.exp(epsilon), rel=0.06)
    assert walk["other"] / fall["other"] == pytest.approx(math.exp(epsilon), rel=0.06)
    assert fall["sit"] / walk["sit"] == pytest.approx(1, rel=0.08)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(0, 59.99), min_size=1, max_size=200), st.integers(1, 20))
def test_one_visit_never_spends_more_than_the_total(times_s, releases):
    publisher = Publisher(policy(2, releases))
    said = [publisher.publish("walk", time_s) for time_s in times_s]
    assert said[0] is not None
    assert publisher.epsilon_spent == 2 * sum(label is not None for label in said) <= 2 * releases


def test_the_draws_cannot_be_repeated_and_a_strange_label_is_refused():
    first, second = (
        [publisher.publish("fall", 6 * number) for number in range(100)]
        for publisher in (Publisher(policy(0.5)), Publisher(policy(0.5)))
    )
    assert first != second
    with pytest.raises(InputError, match="no label of this model"):
        Publisher(policy(1)).publish("swim", 0)


GROUP = np.arange(1500) // 25
PEOPLE = GROUP % 6
UNMERGED = Vocabulary({label: label for label in "abcdef"})


def with_habit(share):
    """That share of labels is the person's own."""
    random = np.random.default_rng(0)
    return np.where(random.random(1500) < share, PEOPLE, random.integers(6, size=1500))


def search(tokens, tmp_path, releases=25):
    """Six people in ten groups of 25 rows."""
    dataset = rows_from_columns({"subject": PEOPLE, "group": GROUP})
    split = split_for_utility(dataset, np.zeros(1500, int), 2, 0)
    split = type(split)(
        type(split.problem)(**vars(split.problem) | {"test_folds": (0,)}), "people", "", True
    )
    model = SimpleNamespace(TOKEN="label")
    experiment = SimpleNamespace(
        truth=tokens,
        fold_models=lambda _: [(model, split.problem.folds == 0)],
        models=lambda _: ([model], model),
        outputs=lambda _: {"label": tokens},
        fold_artifacts=lambda *_: ArtifactCache(tmp_path),
    )
    audit = Audit(dataset.rows, ATTACKERS, releases=releases)
    hardening = ActionHardening(HardenOptions())
    return PolicySearch(experiment, split, audit, hardening, TASKS["action"].metric)


def test_a_stopped_search_repeats_no_attack(tmp_path, monkeypatch):
    attack, attacks = SurfaceAttack._attack, []

    def stopping(self, target):
        attacks.append(self)
        if len(attacks) == 3:
            raise KeyboardInterrupt
        return attack(self, target)

    monkeypatch.setattr(SurfaceAttack, "_attack", stopping)
    with pytest.raises(KeyboardInterrupt):
        search(with_habit(0), tmp_path, releases=1).chosen([UNMERGED])
    resumed = search(with_habit(0), tmp_path, releases=1)
    resumed.experiment.outputs = None  # the tokens are stored too
    found = resumed.chosen([UNMERGED])
    # Two draws choose the policy, and two each measure it and no policy. One attack was stopped.
    assert (found.epsilon, len(attacks)) == (8, 6 + 1)
    monkeypatch.setattr(PolicySearch, "best", None)
    assert resumed.chosen([UNMERGED]) == found


def test_labels_that_tell_nothing_are_published_almost_as_they_are(tmp_path):
    found = search(with_habit(0), tmp_path, releases=4).best([UNMERGED], None)
    assert (found.epsilon, found.releases, found.total_epsilon) == (8, 4, 32)
    assert found.utility.value == pytest.approx(1 / (1 + 5 * math.exp(-8)))


@pytest.mark.slow
def test_a_habit_that_shows_over_a_visit_is_drowned(tmp_path):
    found = search(with_habit(0.25), tmp_path, releases=5).best([UNMERGED], None)
    assert found.releases == 5
    assert found.epsilon <= 2
    assert found.identity_without.value > 0.4 > found.identity.value


def test_releases_are_audited_as_far_apart_as_the_rate_limit_sets_them(tmp_path):
    """Five rows in a row name the person. Any five of the 25 hold one of them 71% of the time."""
    tokens = np.where(np.arange(1500) % 25 < 5, PEOPLE, 0)
    found = search(tokens, tmp_path)._reported(_Candidate(UNMERGED, math.inf), 5)
    assert found.value == pytest.approx(1 / 6 + 5 / 6 * 0.71, abs=0.07)


def test_a_kept_label_is_right_only_for_itself_and_other_for_the_rest():
    hardening = ActionHardening(HardenOptions(keep="sit"))
    [vocabulary] = hardening.vocabularies(SimpleNamespace(labels=["run", "sit", "walk"]))
    assert vocabulary.labels == ["other", "sit"]
    scores = hardening.label_scores(None, vocabulary, np.array([2, 1, 0]))
    assert scores.tolist() == [[1, 0], [0, 1], [1, 0]]


def test_the_coarsest_gaze_tokens_stand_for_the_middles_of_the_left_and_right_halves():
    bins, hardening = GazeSplit(), GazeHardening(HardenOptions())
    bins.low, bins.high = 20 * bins.low, 20 * bins.high
    model, vocabularies = (
        SimpleNamespace(body=SimpleNamespace(split=bins)),
        hardening.vocabularies(None),
    )
    assert [len(vocabulary.labels) for vocabulary in vocabularies] == [128, 32, 8, 2]
    gazes = hardening.policy_details(model, vocabularies[-1])["gazes"]
    np.testing.assert_allclose([gazes["0"], gazes["1"]], [(-10, 0), (10, 0)], atol=1e-5)
    errors = hardening.label_scores(model, vocabularies[-1], np.array([(4.0, 0.0)]))
    np.testing.assert_allclose(errors, [(14, 6)], atol=1e-4)
