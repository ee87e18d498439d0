"""Protocols and further analyses, on signals whose answer is known."""

import numpy as np
import pytest
from scipy.stats import norm

from veilcam import InputWarning, audit_features
from veilcam.audit import runs_of_releases
from veilcam.audit._targets import find_targets
from veilcam.data import rows_from_columns


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def design(people, groups, frames):
    rows = np.arange(people * groups * frames)
    return {"subject": rows // (groups * frames), "group": rows // frames}


def analysis(name, values, labels, **options):
    results = audit_features(values, labels, analyses=name, pretrained=False, **options)
    return results.leakage["features"]["subject"].analyses[name]


def figures(*arguments, **options):
    return {name: figure.value for name, figure in analysis(*arguments, **options).figures.items()}


@pytest.mark.parametrize(
    ("protocol", "enrolled", "tested"),
    [("blocks", range(75), range(75, 100)), ("max-gap", range(25), range(75, 100))],
)
def test_blocks_follow_time_and_not_the_table(protocol, enrolled, tested):
    times = np.random.default_rng(0).permutation(100).repeat(3)
    people = np.arange(300) % 3
    rows = rows_from_columns({"subject": people, "group": people, "time": times}).rows
    with pytest.warns(InputWarning, match="cuts 3 groups"):
        [target] = find_targets(rows, 0, protocol)
    problem = target.problem
    assert set(times[problem.rows[problem.tested]]) == set(tested)
    assert set(times[problem.rows[~problem.tested]]) == set(enrolled)


def test_only_the_random_split_is_fooled_by_neighbouring_frames():
    labels = design(6, 8, 6)
    found = figures("protocols", noise(48, 12)[labels["group"]], labels)
    assert found.pop("random split (inflated)") == pytest.approx(1)
    assert list(found) == ["groups", "blocks", "leave-one-block-out", "max-gap"]
    assert max(found.values()) < 0.55


def test_a_cue_of_the_sitting_does_not_carry_to_another_recording():
    labels = design(8, 12, 1)
    labels["recording"] = labels["group"] % 3
    values = noise(24, 10)[labels["subject"] * 3 + labels["recording"]] + 0.01 * noise(96, 10)
    found = figures("protocols", values, labels)
    assert found["groups"] == pytest.approx(1)
    assert found["recordings"] < 0.4


def test_the_matched_probes_differ_on_xor():
    labels = design(2, 150, 1)
    sign = np.sign(noise(300))
    values = np.stack([sign, sign * (2 * labels["subject"] - 1)], 1) + 0.1 * noise(300, 2)
    found = figures("probes", values, labels)
    assert found["linear"] < 0.7
    assert found["mlp"] == pytest.approx(np.mean([found[f"mlp, seed {n}"] for n in range(1, 6)]))
    assert found["mlp"] > 0.95


def test_residualising_removes_the_nuisance_and_nothing_else():
    labels = design(4, 40, 1)
    labels["distance"] = 5 * labels["subject"] + 0.5 * noise(160, seed=1)
    explained = np.stack([3 * labels["distance"] + noise(160), labels["distance"]], 1)
    found = figures("residualised", explained, labels, nuisance="distance")
    assert found["as it is"] == found["nuisance alone"] == pytest.approx(1)
    assert found["residualised"] < 0.4
    beyond = np.hstack([explained, np.eye(4)[labels["subject"]]])
    assert figures("residualised", beyond, labels, nuisance="distance")["residualised"] > 0.95


def test_principal_components_keep_a_leak_only_once_they_reach_it():
    labels = design(2, 60, 1)
    values = noise(120, 12) * [9, 9, 9, *[0.1] * 9]
    values[:, 3] += 2 * labels["subject"]
    found = figures("pca", values, labels)
    assert found["2 components"] < 0.7
    assert found["8 components"] == pytest.approx(1)


def test_repeated_release_follows_the_closed_form():
    labels = design(2, 30, 50)
    found = analysis("repeated", noise(3000) + 0.2 * labels["subject"], labels, max_advantage=0.3)
    assert list(found.figures)[-1] == "50 releases"
    for (count, _), figure in zip(found.curves["strongest"], found.figures.values(), strict=True):
        assert figure.interval[0] < norm.cdf(0.1 * np.sqrt(count)) < figure.interval[1]
    assert found.releases_to_limit in (10, 25, 50)


def test_only_an_aggregator_of_change_sees_how_long_tokens_dwell():
    labels = design(2, 10, 20)
    tokens = np.arange(400) // (1 + 4 * labels["subject"]) % 2
    curves = {
        name: dict(line) for name, line in analysis("repeated", tokens, labels).curves.items()
    }
    assert curves["mean"][10] == curves["strongest"][1] == pytest.approx(0.5)
    assert curves["mean and change"][10] == curves["strongest"][10] == pytest.approx(1)


def test_tiles_share_no_source_frame():
    starts = np.tile(np.arange(6.0), 4)
    labels = design(2, 2, 6) | {"start": starts, "end": starts + 2}
    rows = rows_from_columns(labels | {"path": [f"{group}.mp4" for group in labels["group"]]}).rows
    runs = runs_of_releases(rows, find_targets(rows, 0)[0].problem)
    assert [starts[run].tolist() for run in runs] == [[0, 2, 4]] * 4


def test_strangers_are_linked_by_who_they_are_and_not_by_their_recording():
    labels = design(20, 4, 3)
    by_person = np.hstack(
        [noise(20, 8)[labels["subject"]] + 0.05 * noise(240, 8), noise(240, 8, seed=2)]
    )
    found = figures("linking", by_person, labels)
    assert found["equal error rate, adapted"] < min(0.1, found["equal error rate, plain"])
    by_group = analysis("linking", noise(80, 16)[labels["group"]], labels).figures
    for name in ("equal error rate, plain", "area under ROC, adapted"):
        assert by_group[name].interval[0] < 0.5 < by_group[name].interval[1]


def test_enrolling_under_another_key():
    labels = design(4, 10, 1)
    values = np.eye(4)[labels["subject"]] + 0.01 * noise(40, 4)
    found = figures("keys", values, labels, enrol_on=np.roll(values, 1, axis=1))
    assert found["as it is"] == pytest.approx(1)
    assert found["enrolled on the other features"] == pytest.approx(0)
