"""Identity planted in one cue must show in the right control only."""

import pickle

import cv2
import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from veilcam.data import cached
from veilcam.separation import _controls, _photographs, plan_controls
from veilcam.separation._draws import draw_placements, light_slope
from veilcam.separation._pixels import Box
from veilcam.separation._separation import Summary, Track

PEOPLE, TAKES = 4, 10
SHOWS, HIDDEN = 0.8, 0.5  # chance is 0.25, with a standard deviation of 0.07
CUES = {
    "wall": [(0.7, 0.5, 0.4), (0.4, 0.65, 0.45), (0.45, 0.5, 0.75), (0.7, 0.7, 0.7)],
    "light": [(1.15, 1, 0.85), (0.85, 1.1, 0.9), (0.9, 0.95, 1.2), (0.75, 0.75, 0.75)],
    "place": [0.28, 0.42, 0.56, 0.7],
    "top": [(0.8, 0.2, 0.2), (0.2, 0.7, 0.2), (0.2, 0.3, 0.9), (0.9, 0.85, 0.2)],
    "stride": [0.5, 1.2, 2, 3],
}


def views(clip):
    """What simple attackers see: the image, where it changes, the figure's colour, its gait."""
    frames = np.stack([pixels for _, pixels in clip])
    median = np.median(frames, axis=0)
    moving = np.abs(frames - median).max(-1) > 0.12
    bins = (frames * 5.99).astype(int) @ (36, 6, 1)
    widths = moving.any(1).sum(1)
    return [
        cv2.resize(frames.mean(0), (16, 12), interpolation=cv2.INTER_AREA).ravel(),
        cv2.resize(frames.std(0), (16, 12), interpolation=cv2.INTER_AREA).ravel(),
        np.sqrt(np.bincount(bins.ravel(), minlength=216)),
        np.sqrt(np.bincount(bins[moving], minlength=216) / max(1, moving.sum())),
        widths / max(1, widths.mean()),
    ]


def identified(control, people):
    """The accuracy of the best linear probe."""
    probe = make_pipeline(StandardScaler(), RidgeClassifier(10))
    who, folds = np.take(people, control.rows), StratifiedKFold(3, shuffle=True, random_state=0)
    seen = zip(*(views(control.clip(row)) for row in control.rows), strict=True)
    return max(cross_val_score(probe, np.array(view), who, cv=folds).mean() for view in seen)


def planted(take, cue, action, folder=None, **changes):
    people = [str(person) for person in range(PEOPLE) for _ in range(TAKES)]
    places = np.random.default_rng(0).uniform(0.4, 0.6, len(people))
    clips = [
        take(action, seed=row, **changes | {"place": places[row], cue: CUES[cue][int(person)]})
        for row, person in enumerate(people)
    ]
    clips = [filmed.clip(folder) for filmed in clips]
    return plan_controls(clips, [action] * len(people), people, seed=0), people


@pytest.mark.parametrize(("cue", "action"), [("wall", "walk"), ("light", "wave")])
def test_identity_in_the_recording_shows_in_scene_only_alone(take, cue, action):
    controls, people = planted(take, cue, action)
    assert identified(controls.scene_only, people) > SHOWS
    assert identified(controls.person_only, people) < HIDDEN


def test_where_somebody_stands_is_not_the_person(take):
    controls, people = planted(take, "place", "wave")
    assert identified(controls.person_only, people) < HIDDEN


@pytest.mark.parametrize(("cue", "action"), [("top", "walk"), ("top", "wave"), ("stride", "walk")])
def test_identity_in_the_person_shows_in_person_only_alone(take, cue, action):
    controls, people = planted(take, cue, action)
    assert identified(controls.person_only, people) > SHOWS
    assert identified(controls.scene_only, people) < HIDDEN


def test_dim_footage_is_separated_too_and_stays_dim(take):
    controls, people = planted(take, "top", "walk", light=(0.08,) * 3, noise=0.001)
    assert identified(controls.person_only, people) > SHOWS
    assert identified(controls.scene_only, people) < HIDDEN
    assert controls.person_only.clip(0).read(0, 1).pixels.mean() == pytest.approx(0.04, abs=0.01)


def test_footage_of_nobody_is_its_own_scene(take):
    clips = [take("nothing", seed=seed).clip() for seed in range(3)]
    scene, person = plan_controls(clips, [None] * 3, list("abc"), seed=0)
    assert [scene.clip(row) for row in scene.rows] == clips
    assert person.rows == []
    assert "nothing moves" in person.unavailable


def test_rows_that_cannot_be_separated_are_left_out_up_to_a_half(take):
    clips = [take(width=48).clip(), take("nothing").clip(), take("wave", frames=15).clip()]
    controls = pickle.loads(pickle.dumps(plan_controls(clips, [None] * 3, list("abc"), seed=0)))
    for control in controls:
        assert control.rows == [0, 2]
        assert "1 of 3 rows" in control.note
        assert np.array_equal(control.clip(2).times, clips[2].times)
    for control in plan_controls([clips[0], clips[1], clips[1]], [None] * 3, list("abc"), seed=0):
        assert control.rows == []
        assert "2 of 3 rows" in control.unavailable


def summaries(figures, backgrounds):
    track = Track(Box(10, 10, 30, 20), 20)
    return {
        row: Summary(None, (48, 64), 0, track, Box(0, 0, 0, 0), tuple(figure), tuple(background))
        for row, (figure, background) in enumerate(zip(figures, backgrounds, strict=True))
    }


@pytest.mark.parametrize("slope", [0, 0.4, 1])
def test_the_share_of_a_background_that_is_light_is_recovered(slope):
    tints = np.random.default_rng(0).uniform(0.6, 1.4, (20, 3))
    found = light_slope(summaries(0.3 * tints**slope, 0.5 * tints), [None] * 20)
    assert found == pytest.approx(slope, abs=0.01)


def test_own_rooms_are_drawn_as_often_as_any_other():
    people = [str(row % 4) for row in range(2000)]
    rows = summaries(np.ones((2000, 3)), np.ones((2000, 3)))
    placements = draw_placements(rows, people, people, np.random.default_rng(0))
    own = [people[row] == people[placed.background] for row, placed in placements.items()]
    assert np.mean(own) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("box", "separable"), [((0.5, 0.53, 0.14, 0.62), True), ((0.5, 0.5, 1, 1), False)]
)
def test_photographs_are_cut_where_a_detector_points(take, monkeypatch, box, separable):
    asked = []
    monkeypatch.setattr(_controls, "located_detector", lambda: ("detector", "revision"))
    monkeypatch.setattr(_photographs, "find_person", lambda *_: asked.append(1) or np.array(box))
    images = [take("fall", width=96, seed=seed).film()[:1] for seed in range(12)]
    clips = [cached(f"{box}{row}", image.copy) for row, image in enumerate(images)]
    arguments = (clips, [None] * 12, list("ab") * 6)
    assert plan_controls(*arguments, seed=0).person_only.unavailable
    assert not asked
    scene, person = plan_controls(*arguments, seed=0, pretrained=True)
    assert len(asked) == (12 if separable else 6)
    assert len(person.rows) == (12 if separable else 0)

    def red(clip):
        [(_, pixels)] = clip
        return np.count_nonzero(pixels[..., 0] > 2.5 * pixels[..., 1])

    for row in person.rows:
        assert red(scene.clip(row)) == 0
        assert red(person.clip(row)) == pytest.approx(red(clips[row]), rel=0.4)


def test_clothes_that_go_with_walls_by_chance_are_not_taken_for_light():
    rng = np.random.default_rng(0)
    people = np.arange(96) // 8
    for _ in range(10):
        clothes, walls = rng.uniform(0.05, 0.9, (12, 3))[people], rng.uniform(0.3, 0.7, (96, 3))
        assert light_slope(summaries(clothes, walls), [str(person) for person in people]) < 0.25
