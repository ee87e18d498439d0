from dataclasses import replace

import numpy as np
import pytest

from veilcam.synth._geometry import Place
from veilcam.synth.capture import load_takes
from veilcam.synth.episodes import STATES, Episode, draw_day, draw_episode, draw_performance
from veilcam.synth.episodes._falling import slide, trip_or_slip
from veilcam.synth.episodes._life import Life
from veilcam.synth.episodes._lying import lie_on_bed, lie_on_floor
from veilcam.synth.episodes._postures import lying, seated
from veilcam.synth.episodes._sets import draw_adult, draw_set
from veilcam.synth.episodes._transitions import morph
from veilcam.synth.episodes._truth import on_the_floor
from veilcam.synth.episodes._viewpoints import seen, with_camera
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._skeleton import Joint

TIMES_S = np.arange(40) / 5


def allowed(truth, state):
    return truth.acceptable[:, STATES.index(state)]


def demanded(truth, state):
    return allowed(truth, state) & (truth.acceptable.sum(1) == 1)


def someone(seed):
    rng = np.random.default_rng(seed)
    return Life(rng, draw_set(rng), draw_adult(rng))


def in_full_view(life):
    """From above, in a room with nothing to hide behind."""
    times_s = np.arange(0, life.story.end_s + 4, 0.2)
    camera = Camera.aimed((*life.room.size_m[:2] / 2 - 0.1, 20), life.room.size_m / 2, 40)
    pieces = [(Place(-9, -9), life.room.pieces[0][1])]
    room = replace(life.room, camera=camera, pieces=pieces)
    return Episode("ordinary", room, [life.story], [], 0, times_s[-1], 0), times_s


def longest_run(flags):
    edges = np.flatnonzero(np.diff(np.r_[0, flags, 0]))
    return (edges[1::2] - edges[::2]).max(initial=0)


@pytest.fixture(scope="module")
def drawn():
    episodes = [draw_episode(3, number) for number in range(140)]
    return [(episode, episode.truth(TIMES_S)) for episode in episodes]


def test_only_episodes_with_an_alarm_allow_one(drawn):
    for episode, truth in drawn:
        assert truth.acceptable.any(1).all()
        assert allowed(truth, "fall").any() == (episode.kind in ("fall", "slide"))
        assert allowed(truth, "fight").any() == (episode.kind in ("fight", "assault"))
        assert truth.down.shape == truth.height_m.shape == (40, len(episode.stories))


def test_a_fall_comes_at_any_time_and_reaches_the_floor(drawn):
    falls = [(episode, truth) for episode, truth in drawn if episode.kind == "fall"]
    landings_s = [episode.landings_s[0] for episode, _ in falls]
    assert 0.7 <= min(landings_s) < 1.5 and 5.5 < max(landings_s) <= 7
    assert np.mean([demanded(truth, "fall").any() for _, truth in falls]) > 0.9
    for (_, truth), landing_s in zip(falls, landings_s, strict=True):
        assert truth.height_m[np.abs(TIMES_S - landing_s) < 0.3, 0].min() < 0.6


def test_an_empty_room_is_still(drawn):
    episode, truth = next(pair for pair in drawn if pair[0].kind == "nobody")
    assert demanded(truth, "still").all()
    assert episode.footage(TIMES_S[:2], (12, 16)).people.shape == (2, 0, 12, 16)


def test_an_episode_does_not_depend_on_those_drawn_before(drawn):
    again = draw_episode(3, 21)
    times_s = np.array([0, 0.3, 4.1])
    first, second = (one.footage(times_s, (24, 32)).grey for one in (drawn[21][0], again))
    np.testing.assert_array_equal(first, second)
    assert np.abs(first - drawn[20][0].footage(times_s, (24, 32)).grey).mean() > 0.02


def test_a_landing_is_demanded_only_when_its_drop_was_filmed():
    life = someone(1)
    life.rest(2)
    trip_or_slip(life)
    episode, times_s = in_full_view(life)
    truth, ages_s = episode.truth(times_s), times_s - episode.landings_s[0]
    np.testing.assert_array_equal(demanded(truth, "fall"), (ages_s >= 0.2) & (ages_s <= 1.2))
    np.testing.assert_array_equal(allowed(truth, "fall"), (ages_s >= -0.6) & (ages_s <= 3))
    assert (truth.down[0, 0], truth.down[-1, 0]) == (0, 1)

    late = replace(episode, begin_s=episode.landings_s[0] - 0.1)
    assert not demanded(late.truth(TIMES_S), "fall").any()
    skyward = replace(episode.room, camera=Camera.aimed((1, 1, 2.5), (2, 2, 9), 40))
    unseen = replace(episode, room=skyward).truth(times_s)
    assert not demanded(unseen, "fall").any() and np.isnan(unseen.down).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_bed_is_not_the_floor_and_lying_down_is_no_fall(seed):
    for activity, on_floor in ((lie_on_bed, False), (lie_on_floor, True), (slide, True)):
        activity(life := someone(seed))
        episode, times_s = in_full_view(life)
        truth = episode.truth(times_s)
        assert (truth.down == 1).any() == on_floor
        assert allowed(truth, "fall").any() == (activity is slide)
        assert not demanded(truth, "fall").any()


@pytest.mark.parametrize("seed", range(4))
def test_postures_are_down_on_the_floor_alone(seed):
    rng = np.random.default_rng(seed)
    figure = draw_adult(rng)

    def down(pose_m):
        return on_the_floor(pose_m[None] / figure.scale)[0]

    for posture in ("back", "side", "curled", "front", "propped", "sitting"):
        assert down(lying(rng, figure, Place(), posture)) == 1
        assert down(lying(rng, figure, Place(), posture, 0.35)) == 0
    for posture in ("upright", "lounging", "hunched", "doubled"):
        assert down(seated(rng, figure, Place(), posture, 0.42)) == 0


def test_a_morph_joins_its_poses_without_stretching_the_trunk():
    life = someone(2)
    first_m, last_m = life.story.pose, lying(life.rng, life.figure, Place(1, 2, 70), "front")
    poses_m = morph(first_m, last_m, 2)(np.linspace(0, 2, 13))
    np.testing.assert_allclose(poses_m[[0, -1]], [first_m, last_m], atol=2e-3)
    backs_m = np.linalg.norm(poses_m[:, Joint.CHEST] - poses_m[:, Joint.WAIST], axis=1)
    np.testing.assert_allclose(backs_m, backs_m[0], rtol=1e-3)


def test_cameras_range_from_a_table_to_the_ceiling_and_see_the_person():
    life = someone(0)
    pose_m = life.story.pose[None]
    rooms = [with_camera(life.rng, life.room, pose_m, 0.9) for _ in range(60)]
    heights_m = [room.camera.position_m[2] for room in rooms]
    assert min(heights_m) < 0.7 and max(heights_m) > 2.2
    assert min(seen(room, pose_m).mean() for room in rooms) > 0.6


def test_a_day_holds_no_alarm():
    truth = draw_day(1, 600).truth(np.arange(0, 600, 0.25))
    assert not (allowed(truth, "fall") | allowed(truth, "fight")).any()
    assert 1 < longest_run(truth.down[:, 0] == 1) / 4 < 15
    assert truth.speed_m_s.max() < 3.5


def test_captured_motion_is_performed(real_data):
    names = ("113_08", "113_15", "90_17", "05_01")
    takes = load_takes([next((real_data / "cmu-mocap").rglob(f"{name}.bvh")) for name in names])
    kinds = [draw_episode(0, number, takes).kind for number in range(0, 80, 2)]
    assert 3 < kinds.count("captured") < 16
    sitting = next(take for take in takes if take.name == "113_15")
    episode = draw_performance(0, sitting)
    joints_m = episode.stories[0](np.linspace(0, sitting.seconds, 30))
    assert episode.seconds == sitting.seconds and seen(episode.room, joints_m).mean() > 0.7
    lowest_m = joints_m[joints_m[:, Joint.PELVIS, 2].argmin(), Joint.PELVIS]
    assert episode.room.obstructs(lowest_m[None] - (0, 0, 0.13), 0.03)[0]  # a seat holds them
