"""The rules of an honest audit, each on data with a planted answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputWarning
from veilcam.audit import ATTACKERS, Audit, Surface, Views, attack, attacker_suite, people_units
from veilcam.audit._targets import find_targets
from veilcam.audit.attackers._resnet import load_resnet
from veilcam.data import Row

QUICK = {name: attacker_suite(False)[name] for name in ("linear", "nearest", "lookup")}


def table(people=6, groups=15, frames=1, labelled=False, attrs=lambda person: {}):
    rows = [
        Row(
            line=0,
            path=None,
            subject=f"p{person}",
            group=f"{person}-{group}",
            label=str(group) if labelled else None,
            attrs=attrs(person),
        )
        for person in range(people)
        for group in range(groups)
        for _ in range(frames)
    ]
    return rows, np.arange(people).repeat(groups * frames)


def run(rows, *surfaces, attackers=QUICK):
    return Audit(rows, attackers).run(surfaces)


def surface(values, name="x", **options):
    return Surface(name, [lambda: values], **options)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def test_a_planted_leak_is_found_and_its_control_is_at_chance():
    rows, person = table()
    leak = run(rows, surface(5 * noise(6, 8, seed=1)[person] + noise(90, 8)))["x"]["subject"]
    assert (leak.verdict, leak.value, leak.baseline, leak.units) == ("leaks", 1, 1 / 6, 90)
    assert leak.interval[0] < 0.97
    assert leak.shuffled.passed
    assert leak.shuffled.value < 0.3


def test_frames_that_identify_only_their_recording_do_not_identify_the_person():
    rows, _ = table(groups=40, frames=4)
    leak = run(rows, surface(noise(240, 16).repeat(4, 0)))["x"]["subject"]
    assert (leak.verdict, leak.units, leak.rows) == ("within-limit", 240, 960)


def test_too_little_data_is_inconclusive_and_says_how_much_would_do():
    rows, _ = table(people=3, groups=4)
    leak = run(rows, surface(np.zeros(12, int)))["x"]["subject"]
    assert (leak.verdict, leak.value) == ("inconclusive", pytest.approx(1 / 3))
    assert leak.units_to_settle > 12


def test_one_group_per_label_holds_out_labels_and_stays_at_chance():
    rows, _ = table(people=9, groups=10, labelled=True)
    leak = run(rows, surface(np.array([int(row.label) for row in rows])))["x"]["subject"]
    assert leak.value == pytest.approx(1 / 9)
    assert leak.verdict == "within-limit"
    assert "whole labels" in leak.protocol


def test_far_below_the_baseline_is_a_fault_and_never_within_limit():
    # The same design, with the label hidden from the audit.
    rows, _ = table(people=40, groups=10)
    folds = find_targets(rows, 0)[0].problem.folds
    # It wraps round, so that every value is enrolled and no guess is left to a tie.
    leak = run(rows, surface(np.eye(40)[(np.arange(400) // 10 + folds) % 40]))["x"]["subject"]
    assert leak.value == 0 and leak.interval[1] < leak.baseline
    assert (leak.verdict, leak.decided_by) == ("leaks", "linkability")  # which enrols nobody
    assert "fault of the protocol" in leak.notes[0]


def test_guessing_the_commonest_class_is_not_leakage():
    rows, _ = table(people=30, groups=2, attrs=lambda person: {"attr_hat": str(person < 6)})
    leak = run(rows, surface(np.zeros((60, 3), np.float32)))["x"]["attr_hat"]
    assert leak.value == pytest.approx(0.5)
    assert (leak.commonest, leak.unit, leak.units) == (0.8, "people", 30)


def test_an_attribute_is_not_credited_for_recognising_people():
    rows, person = table(people=60, groups=3, attrs=lambda person: {"attr_hat": str(person % 2)})
    found = run(rows, surface(noise(60, 12)[person]))["x"]
    assert found["subject"].value == 1
    assert found["attr_hat"].interval[0] < 0.5 < found["attr_hat"].interval[1]


def test_leakage_flows_upstream_only():
    rows, person = table()
    found = run(
        rows,
        surface(noise(90, 4), "sensor"),
        surface(np.eye(6)[person], "embedding", parent="sensor"),
        surface(np.zeros(90, int), "label", parent="embedding"),
    )
    assert (found["sensor"]["subject"].value, found["sensor"]["subject"].via) == (1, "embedding")
    assert max(found["sensor"]["subject"].ladder.values()) < 0.4
    assert found["label"]["subject"].value == pytest.approx(1 / 6)


def test_models_are_audited_one_by_one_with_seen_and_unseen_people_apart():
    rows, person = table()
    seen = [person % 3 != fold for fold in range(3)]
    # Each model knows only the people that it was trained on.
    versions = [lambda known=known: np.eye(6)[person] * known[:, None] for known in seen]
    leak = run(rows, Surface("embedding", versions, seen=seen))["embedding"]["subject"]
    assert (leak.seen.value, leak.unseen.value) == pytest.approx((1, 0.5))
    assert leak.value == pytest.approx(5 / 6)


def test_the_choice_of_attacker_never_sees_the_test_fold():
    rows, person = table()
    problem = find_targets(rows, 0)[0].problem
    values = noise(6, 8, seed=1)[person] + noise(90, 8)
    altered = np.where((problem.folds == 2)[:, None], noise(90, 8, seed=2), values)
    before, after = (attack(Views(rows), problem, QUICK, 0).merit for rows in (values, altered))
    np.testing.assert_array_equal(before[:, 2], after[:, 2])
    assert not np.array_equal(before[:, 0], after[:, 0])


def test_an_adapted_attacker_wins_where_an_off_the_shelf_one_fails(monkeypatch):
    monkeypatch.setattr("veilcam.audit._images.resnet_features", lambda clips: clips.flatten(1))
    rows, person = table(groups=5)
    clear = noise(6, 1, 8, 8, 3, seed=1)[person] + 0.1 * noise(30, 1, 8, 8, 3)
    sensor = surface(-clear, clear=lambda: clear)
    leak = run(rows, sensor, attackers=QUICK | {"resnet": ATTACKERS["resnet"]})["x"]["subject"]
    assert (leak.value, leak.off_the_shelf.value) == (1, 0)
    without_weights = run(rows, sensor)["x"]["subject"]
    assert without_weights.off_the_shelf is None
    assert "off-the-shelf recogniser is not measured" in without_weights.notes[-1]


@pytest.mark.parametrize("name", ATTACKERS)
def test_every_attacker_finds_an_obvious_leak(name):
    """The data follows from the attacker's view, so a new attacker needs no entry here."""
    view = ATTACKERS[name].view
    if "resnet" in view and not load_resnet():
        pytest.skip("the weights cannot be fetched")
    rows, person = table(people=3, groups=10)
    clips = 0.5 + 0.01 * noise(30, 4, 16, 16, 3)
    for row, who in enumerate(person):
        for frame in range(4):
            clips[row, frame, 2 : 8 + 3 * who, 4 * frame : 4 * frame + 3, who] += 0.4
    if name == "foreground":
        clips = np.stack([np.roll(clip, row * 5, 2) for row, clip in enumerate(clips)])
    attackers = {name: ATTACKERS[name]}
    special = {
        "tokens": person,
        "ranks": np.column_stack([noise(30, 9), np.array([0.5, 0.1, 0.3])[person]]),
        "bag": person[:, None] * [1, 1] + [0, 3],
        "pooled": clips[:, :, 5, :],
    }
    special["products"] = np.stack(
        [(-1) ** np.arange(30), (-1) ** np.arange(30) * (person - 1.0)], 1
    )
    special["digits"] = np.tile(64 * (np.arange(30) % 2) + person, (2, 1)).T
    views = Views(special.get(name, special.get(view, clips)), np.arange(30) % 2, any_encoding=True)
    if view == "restored":  # nothing shows until the optic is undone
        views = Views(noise(30, 32, 32, 3))
        views.add_restored(lambda: clips[:, 0].repeat(2, 1).repeat(2, 2))
    ranks = attack(views, find_targets(rows, 0)[0].problem, attackers, 0, nested=False).ranks
    assert (ranks == 0).mean() >= 0.9
    assert ATTACKERS[name].description


def test_a_person_with_one_group_is_left_out_and_named_only_on_the_terminal():
    rows, person = table(people=3, groups=5)
    rows.append(Row(line=0, path=None, subject="visitor", group="once"))
    with pytest.warns(InputWarning, match="visitor"):
        leak = run(rows, surface(np.append(person, 3)))["x"]["subject"]
    assert (leak.classes, leak.rows, leak.value) == (3, 15, pytest.approx(1))
    assert leak.notes == ["Left out, with fewer than 2 groups each: 1 of the people."]


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 20), st.integers(0, 3)), min_size=8, max_size=60
    )
)
def test_no_group_or_person_sits_on_both_sides(cells):
    rows = [
        Row(
            line=0,
            path=None,
            subject=f"p{p}",
            group=f"g{g}",
            label=str(label),
            attrs={"attr_a": str(p % 2)},
        )
        for p, g, label in cells
    ]
    units = people_units(rows)
    for column in ("subject", "group"):
        names = [getattr(row, column) for row in rows]
        assert len(set(zip(names, units, strict=True))) == len(set(names))
    for target in find_targets(rows, 0):
        column = "group" if target.name == "subject" else "subject"
        for problem in (target.problem, *target.shuffled):
            names = [getattr(rows[index], column) for index in problem.rows]
            assert len(set(zip(names, problem.folds, strict=True))) == len(set(names))


def test_encoder_seeds_are_shown_apart_and_averaged():
    rows, person = table()
    versions = [lambda: person, lambda: 0 * person]
    leak = run(rows, Surface("x", versions, seeds=[4, 5]))["x"]["subject"]
    by_seed = {name: figure.value for name, figure in leak.analyses["encoders"].figures.items()}
    assert by_seed == pytest.approx({"seed 4": 1, "seed 5": 1 / 6})
    assert leak.value == pytest.approx(7 / 12)
