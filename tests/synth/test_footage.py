"""Episodes' pictures, masks, shadows and distractors, against geometry and planted scenes."""

from dataclasses import replace

import numpy as np
import pytest

from veilcam.media import to_grey
from veilcam.synth._geometry import Place, unit
from veilcam.synth.episodes import _exposure, _footage, draw_episode
from veilcam.synth.episodes._clutter import furnish_more
from veilcam.synth.episodes._footage import Scene
from veilcam.synth.episodes._lighting import Look
from veilcam.synth.episodes._story import Story
from veilcam.synth.episodes.distractors import _glows as glows
from veilcam.synth.episodes.distractors import _things as things
from veilcam.synth.episodes.distractors._belongings import blanket, walking_aid
from veilcam.synth.episodes.distractors._draw import Surroundings
from veilcam.synth.episodes.distractors._pets import pet
from veilcam.synth.episodes.distractors._setting import Setting, capsules
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._upright import stand
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.renderer._soft_shadows import unshaded
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._furniture import sofa
from veilcam.synth.scene._rooms import Finish, Light, Room, seats_of
from veilcam.synth.scene._skeleton import Joint

SIZE = (48, 64)
TIMES_S = np.arange(40) / 5
GREY = Finish(np.full(3, 0.4), "plain", 1.0, 0.0)
LIGHT = Light(unit(np.array([0, -1, 0.5])), np.full(3, 0.5), np.full(3, 0.5), np.full(2, 3.0), 0.04)
CAMERA = Camera.aimed((3, 0.3, 1.6), (3, 5, 0.8), 60)
PIECES = [(Place(0, 4), sofa(np.random.default_rng(0)))]
ROOM = Room(np.array([6, 6, 3.0]), GREY, GREY, PIECES, LIGHT, CAMERA, seats_of(PIECES))
STEADY = [Look(-np.inf, 1, LIGHT)]
FIGURE = draw_figure(np.random.default_rng(0))
UPRIGHT_M = stand(np.random.default_rng(0), Cue(FIGURE, Place(), ROOM.seats[0], 3))[0].motion(
    np.zeros(1)
)[0]
FLAT_M = UPRIGHT_M[:, [2, 1, 0]] * (-1, 1, 1)


def person(*keys):
    """Who jumps from pose to pose at these times."""
    starts_s, poses_m = map(np.array, zip(*keys, strict=True))
    story = Story(FIGURE, None)
    story.open_with(lambda times_s: poses_m[np.searchsorted(starts_s, times_s, "right") - 1])
    return story


def standing(x_m, y_m):
    return person((0, Place(x_m, y_m, -90).to_world(UPRIGHT_M)))


def setting(seed, *stories, seconds=8):
    return Setting(np.random.default_rng(seed), ROOM, stories, 0, seconds)


@pytest.fixture
def film(monkeypatch):
    """With these props, and no other distractor."""

    def footage(stories, props=(), looks=STEADY):
        both = Surroundings(ROOM, list(props), []), Surroundings(ROOM, [], [])
        monkeypatch.setattr(_footage, "draw_surroundings", lambda _: both)
        monkeypatch.setattr(_exposure, "wander", lambda *_: steady)
        joints_m = np.zeros((len(TIMES_S), len(stories), *UPRIGHT_M.shape))
        for who, story in enumerate(stories):
            joints_m[:, who] = story(TIMES_S)
        return Scene(ROOM, looks, stories, 0, 8, 0).footage(TIMES_S, joints_m, SIZE)

    def steady(times_s):
        return np.zeros((len(times_s), 2))

    return footage


def test_each_mask_lies_where_its_person_projects(film):
    stories = [standing(2.2, 3.5), standing(4, 4.5)]
    footage = film(stories)
    for story, mask in zip(stories, footage.people[0], strict=True):
        pixels, _ = CAMERA.project(story(np.zeros(1))[0], 64, 48)
        rows, columns = np.nonzero(mask)
        assert (columns.min(), rows.min()) == pytest.approx(pixels.min(0), abs=2.5)
        assert (columns.max(), rows.max()) == pytest.approx(pixels.max(0), abs=2.5)
        waist, head = pixels[[Joint.WAIST, Joint.HEAD], ::-1].astype(int).tolist()
        assert (footage.tops[0, *waist], footage.tops[0, *head]) == (1, 0)


def test_a_prop_hides_a_person_and_is_not_one(film):
    def ball(times_s):
        return capsules(
            np.tile([(3, 2.5, 0.9), (3, 2.5, 1)], (len(times_s), 1, 1, 1)), 0.8, np.ones(3)
        )

    behind = [standing(3, 5)]
    assert film(behind).people[0].sum() > 30
    footage = film(behind, [ball])
    assert not footage.people.any()
    assert np.abs(footage.grey[0] - footage.empty).mean() > 0.02


def test_the_empty_room_is_in_the_first_frames_light_and_a_lamp_fades(film):
    footage = film([], looks=[*STEADY, Look(2, 2, LIGHT, 0.2)])
    assert footage.people.shape == (40, 0, *SIZE)
    np.testing.assert_allclose(footage.grey[10], footage.empty, atol=1e-6)
    linear = ((footage.grey[:, 20, 32] + 0.055) / 1.055) ** 2.4
    np.testing.assert_allclose(linear / linear[0], np.interp(TIMES_S, (2, 4), (1, 0.2)), atol=1e-3)


@pytest.mark.parametrize("number", range(0, 24, 3))
def test_footage_shows_what_frames_do_whichever_times_are_asked_for(number):
    episode = draw_episode(3, number)
    footage = episode.footage(TIMES_S, SIZE)
    colour = np.stack([to_grey(frame.pixels) for frame in episode.frames(1, SIZE)])
    # Grey is mixed in linear light, which makes strong colours a little lighter than luma does.
    assert -0.002 < (footage.grey[::5] - colour).mean() < 0.04
    assert np.corrcoef(footage.grey[::5].ravel(), colour.ravel())[0, 1] > 0.98
    uneven = [3, 4, 17, 39]
    again = draw_episode(3, number).footage(TIMES_S[uneven], SIZE)
    assert np.abs(again.grey - footage.grey[uneven]).mean() < 1e-4
    assert (footage.tops <= footage.people.sum(1)).all()
    assert footage.people.sum(1).max() <= 1


def test_a_shadow_falls_on_the_wall_behind_and_not_towards_the_light():
    ball = capsules(np.array([[[(3, 5, 1.5), (3, 5, 1.501)]]]), 0.25, np.ones(3))
    points_m = Renderer(ROOM, 160, 120).points_m
    darkness = 1 - unshaded(ball, LIGHT, points_m)[0]
    assert darkness.max() > 0.3
    centre_m = (points_m * darkness).sum((1, 2)) / darkness.sum()
    assert centre_m == pytest.approx((3, 6, 1), abs=0.05)
    from_the_wall = replace(LIGHT, towards=unit(np.array([0, 1, 0.1])))
    assert unshaded(ball, from_the_wall, points_m)[0][points_m[1] > 5.99].min() > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_a_pet_runs_rests_and_keeps_to_the_room(seed):
    trunk_m = pet(setting(seed, seconds=1200))(np.arange(0, 1200, 0.2)).ends_m[:, 0].mean(1)
    speeds_m_s = np.linalg.norm(np.diff(trunk_m, axis=0), axis=1) / 0.2
    assert 1.5 < speeds_m_s.max() < 5
    assert (speeds_m_s == 0).mean() > 0.3
    assert ((trunk_m > 0) & (trunk_m < (6, 6, 1.3))).all()
    assert trunk_m[:, 2].min() < 0.15 < ROOM.seats[0].height_m < trunk_m[:, 2].max()


@pytest.mark.parametrize("seed", range(4))
def test_a_dropped_thing_falls_under_gravity_and_stays(seed):
    times_s = np.arange(0, 8, 0.01)
    heights_m = things.dropped(setting(seed, standing(3, 3)))(times_s).ends_m[..., 2].mean((1, 2))
    falling = np.flatnonzero(np.diff(heights_m))
    assert len(falling) / 100 == pytest.approx(np.sqrt(2 * np.ptp(heights_m) / 9.8), abs=0.06)
    assert 0 < heights_m[-1] < 0.2 < heights_m[0]


@pytest.mark.parametrize("seed", range(4))
def test_an_aid_follows_its_user_and_topples_in_a_fall(seed):
    story = person(
        (0, UPRIGHT_M + np.array([2, 3, 0])),
        (2, UPRIGHT_M + np.array([3, 3, 0])),
        (5, FLAT_M + np.array([3, 3, 0.15])),
    )
    story.landings_s.append(5)
    first_m, second_m, fallen_m = walking_aid(setting(seed, story))(np.array([1, 3, 7.0])).ends_m
    np.testing.assert_allclose(
        second_m - first_m, np.broadcast_to((1, 0, 0), first_m.shape), atol=1e-6
    )
    assert np.ptp(second_m[0, :, 2]) > 0.8
    assert np.ptp(fallen_m[0, :, 2]) < 0.1
    assert fallen_m[..., 2].min() == pytest.approx(0, abs=0.02)


def test_a_blanket_covers_someone_in_bed_and_never_someone_on_the_floor(film):
    in_bed, on_floor = (person((0, FLAT_M + np.array([4, 3, z_m]))) for z_m in (0.6, 0.15))
    assert blanket(setting(0, on_floor)) is None
    covered = film([in_bed], [blanket(setting(0, in_bed))]).people.sum()
    assert 0.05 < covered / film([in_bed]).people.sum() < 0.6


def test_a_door_swings_into_the_room_about_its_hinge():
    (wall, _), door = things.door(setting(0, seconds=600))
    boards_m = wall.to_local(door(np.arange(0, 600, 0.5)).ends_m[:, :, 0])
    assert boards_m[:, -1, 0].min() == pytest.approx(0.1)
    assert boards_m[:, -1, 0].max() > 0.6
    assert np.ptp(boards_m[:, 0], axis=0).max() < 0.2


def test_a_screen_changes_its_own_pixels_much_and_the_room_a_little():
    piece, shine = glows.screen(setting(0, seconds=60))
    renderer = Renderer(replace(ROOM, pieces=[piece]), 64, 48)
    radiance = np.repeat(renderer.radiance[None], 60, 0)
    shine(radiance, np.arange(60.0), np.moveaxis(renderer.points_m, 0, -1))
    change, panel = (radiance.std(0) / radiance.mean(0))[..., 0], renderer.radiance[..., 0] < 0.02
    assert np.median(change[panel]) > 0.5
    assert 0 < np.median(change[~panel]) < 0.1


def test_more_furniture_leaves_the_way_to_a_seat_clear():
    before_m = ROOM.seats[0].edge.to_world([(x, y, 0.1) for x in (0.1, 1) for y in (-0.5, 0, 0.5)])
    rooms = [furnish_more(np.random.default_rng(seed), ROOM) for seed in range(40)]
    assert np.mean([len(room.pieces) for room in rooms]) > 3
    assert not any(room.obstructs(before_m, 0).any() for room in rooms)
