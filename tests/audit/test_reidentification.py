"""Attackers that look at the person, on figures drawn in rooms that say nothing of them."""

import numpy as np
import pytest

from veilcam.audit import ATTACKERS, Attacker, Views, attack, strongest
from veilcam.audit._targets import find_targets
from veilcam.data import Row

PEOPLE, TAKES = 4, 10
PERSON = np.arange(PEOPLE).repeat(TAKES)
ROWS = [Row(line=0, path=None, subject=f"p{who}", group=str(n)) for n, who in enumerate(PERSON)]
PROBLEM = find_targets(ROWS, 0)[0].problem
OF_THE_FIGURE = {name: ATTACKERS[name] for name in ("clothes", "silhouette", "gait")}
RED, BLUE, DARK = (0.8, 0.1, 0.1), (0.1, 0.2, 0.8), (0.1, 0.1, 0.1)
# Two pairs differ only in which half has which colour.
OUTFITS = [(RED, BLUE), (BLUE, RED), (DARK, RED), (RED, DARK)]


def clip(seed, outfit=OUTFITS[0], cadence=0.1, speed=0.7, frames=32):
    """A figure whose legs part `cadence` times a frame, going either way in a room of its own."""
    random = np.random.default_rng(seed)
    room = random.uniform(0.35, 0.75, (4, 6, 3)).repeat(8, 0).repeat(8, 1)
    images = np.repeat(room[None], frames, 0)
    start, top, phase = random.uniform(8, 14), random.integers(2, 9), random.uniform(0, np.pi)
    for time, image in enumerate(images):
        x = round(start + speed * time)
        stride = round(4 * abs(np.sin(np.pi * cadence * time + phase)))
        image[top : top + 10, x - 2 : x + 3] = outfit[0]
        for foot in (x - stride, x + stride):
            image[top + 10 : top + 20, foot - 1 : foot + 2] = outfit[1]
    images += 0.01 * random.standard_normal(images.shape)
    return images[:, :, :: random.choice([-1, 1])].clip(0, 1).astype(np.float32)


def accuracies(views):
    outcome = attack(views, PROBLEM, OF_THE_FIGURE, 0, nested=False)
    return dict(zip(outcome.attackers, (outcome.ranks == 0).mean(1), strict=True))


@pytest.fixture(scope="module")
def dressed():
    return np.stack([clip(n, OUTFITS[who], frames=12, speed=2) for n, who in enumerate(PERSON)])


@pytest.fixture(scope="module")
def walking():
    return np.stack([clip(n, cadence=0.08 * 1.4**who) for n, who in enumerate(PERSON)])


@pytest.mark.parametrize(
    "stored",
    [
        lambda clips: clips,
        lambda clips: (255 * clips).astype(np.uint8).transpose(0, 1, 4, 2, 3),
        lambda clips: (0.2 * clips**2 + 0.8 * (clips**2).mean((2, 3), keepdims=True)) ** 0.5,
    ],
    ids=["plain", "bytes with channels first", "under glare"],
)
def test_clothes_name_people(dressed, stored):
    assert accuracies(Views(stored(dressed)))["clothes"] >= 0.9


def test_clothes_name_people_who_stand_and_move_only_their_legs():
    trousers = (RED, BLUE, DARK, (0.1, 0.8, 0.1))
    clips = [clip(n, (DARK, trousers[who]), speed=0, frames=12) for n, who in enumerate(PERSON)]
    assert accuracies(Views(np.stack(clips)))["clothes"] >= 0.9


@pytest.mark.parametrize(
    "sensed",
    [
        lambda clips: clips,
        lambda clips: clips.mean(4),
        lambda clips: np.diff(clips, axis=1),
        lambda clips: np.round(3 * np.diff(clips.mean(4), axis=1)).clip(-1, 1),
    ],
    ids=["colour", "grey", "differences", "events"],
)
def test_gait_names_people_who_look_the_same(walking, sensed):
    assert accuracies(Views(sensed(walking)))["gait"] >= 0.8


def test_footage_of_any_length_shows_a_gait_that_two_stills_do_not(walking):
    views = Views(walking[:, ::31])
    assert accuracies(views)["gait"] < 0.5
    views = Views(walking[:, ::31])
    views.add_footage(lambda: (row[: 26 + n % 7] for n, row in enumerate(walking)), None)
    assert accuracies(views)["gait"] >= 0.8


def test_nobody_is_named_where_all_are_alike():
    clips = np.stack([clip(n, frames=12) for n in range(len(PERSON))])
    assert max(accuracies(Views(clips)).values()) < 0.5  # guessing gets 0.25


def test_the_inverse_turns_readings_into_a_figure(dressed):
    order = np.random.default_rng(0).permutation(dressed[0, 0].size)
    readings = dressed.reshape(*dressed.shape[:2], -1)[..., order]
    views = Views(readings)
    views.add_footage(None, lambda row: row[:, order.argsort()].reshape(-1, *dressed.shape[2:]))
    assert accuracies(views)["clothes"] >= 0.9


@pytest.mark.parametrize("shape", [(1, 8, 8, 3), (2, 8, 8, 4), (5, 1, 2, 3), (3, 9, 400, 3)])
@pytest.mark.parametrize("value", [0, 0.5, -7, np.nan])
def test_blank_or_tiny_footage_gives_finite_descriptors(shape, value):
    views = Views(np.zeros((2, 2, 8, 8, 3)))
    views.add_footage(lambda: [np.full(shape, value), clip(0, frames=3)], None)
    assert all(np.isfinite(views[name]).all() for name in OF_THE_FIGURE)


@pytest.mark.parametrize("seed", range(3))
def test_many_blind_attackers_that_agree_do_not_drag_the_ensemble_down(seed):
    random = np.random.default_rng(seed)
    signal = np.eye(PEOPLE)[PERSON] + 0.35 * random.standard_normal((len(PERSON), PEOPLE))
    views = Views.of_vectors(np.hstack([signal, random.standard_normal(signal.shape)]))
    seeing = Attacker("vector", lambda _: lambda rows: rows[:, :PEOPLE], "")
    blind = Attacker("vector", lambda _: lambda rows: rows[:, PEOPLE:], "")
    suite = {"seeing": seeing} | {f"blind {number}": blind for number in range(15)}
    ensemble, best = (attack(views, PROBLEM, suite, 0).ranks[:2] == 0).mean(1)
    assert best > 0.8
    assert ensemble >= best - 0.05


def test_the_ensemble_beats_members_that_each_see_a_part():
    random = np.random.default_rng(0)
    person = np.arange(8).repeat(25)
    rows = [Row(line=0, path=None, subject=str(who), group=str(n)) for n, who in enumerate(person)]
    problem = find_targets(rows, 0)[0].problem
    scores = np.eye(8)[person][:, None] + 0.7 * random.standard_normal((len(person), 6, 8))
    suite = {
        str(n): Attacker("vector", lambda _, n=n: lambda rows: rows[:, n], "") for n in range(6)
    }
    outcome = attack(Views.of_vectors(scores), problem, suite, 0)
    assert (strongest([outcome], problem)[0] == 0).mean() > (outcome.ranks[1:] == 0).mean() + 0.2


def test_a_test_folds_own_labels_never_set_its_weights():
    """One attacker is right only in that fold and the others only elsewhere, so it must lose."""
    tested = PROBLEM.folds == PROBLEM.test_folds[0]
    right, wrong = np.eye(PEOPLE)[PERSON], np.eye(PEOPLE)[(PERSON + 1) % PEOPLE]
    reader = [Attacker("vector", lambda _, n=n: lambda rows: rows[:, n], "") for n in (0, 1)]
    suite = {"usual": reader[0]} | {f"lucky {number}": reader[1] for number in range(3)}

    def outcome(lucky):
        scores = np.stack([np.where(tested[:, None], wrong, right), lucky], 1)
        return attack(Views.of_vectors(scores), PROBLEM, suite, 0)

    found = outcome(np.where(tested[:, None], right, wrong))
    assert (found.ranks[0, tested] > 0).all()
    np.testing.assert_array_equal(found.merit[:, 0], outcome(wrong).merit[:, 0])
