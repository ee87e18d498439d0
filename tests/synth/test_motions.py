"""The mannequins move as bodies can, and do what their labels say."""

import numpy as np
import pytest

from veilcam.synth._geometry import Place
from veilcam.synth.clips._staging import SCRIPTS
from veilcam.synth.motions._cue import Cue
from veilcam.synth.scene._body import dress
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._rooms import Seat
from veilcam.synth.scene._skeleton import HEEL_RADIUS_M, RIGHT, TOE_RADIUS_M
from veilcam.synth.scene._skeleton import Joint as J

RATE_HZ = 100
TIMES_S = np.arange(0, 5, 1 / RATE_HZ)
SEAT = Seat(Place(), height_m=0.45, play_m=0.1, pillow_side=1)
NAMED = {script.__name__: script for scripts in SCRIPTS.values() for script in scripts}
TRUNK_BONES = [(J.PELVIS, J.WAIST), (J.WAIST, J.CHEST), (J.HEAD, J.CHIN), (J.HIP, J.HIP + RIGHT)]
LIMB_BONES = [
    (J.HIP, J.KNEE),
    (J.KNEE, J.ANKLE),
    (J.ANKLE, J.TOE),
    (J.HEEL, J.TOE),
    (J.SHOULDER, J.ELBOW),
    (J.ELBOW, J.WRIST),
    (J.WRIST, J.FINGERS),
]


def cast(name, seed, seconds=3.0):
    rng = np.random.default_rng(seed)
    start = Place(0.6, 0.2, rng.uniform(-100, 100))
    return NAMED[name](rng, Cue(draw_figure(rng), start, SEAT, seconds))


def takes(name):
    for seed in range(4):
        for actor in cast(name, seed):
            yield actor.figure, actor.motion(TIMES_S)


def flexion_deg(joints, root):
    upper, lower = joints[:, root + 1] - joints[:, root], joints[:, root + 2] - joints[:, root + 1]
    sine = np.linalg.norm(np.cross(upper, lower), axis=1)
    return np.degrees(np.arctan2(sine, (upper * lower).sum(1)))


def descent_s(joints):
    """How long the head takes from a tenth to nine tenths of its way down."""
    height_m = joints[:, J.HEAD, 2]
    share = (height_m[0] - height_m) / (height_m[0] - height_m[-1])
    return (np.argmax(share > 0.9) - np.argmax(share > 0.1)) / RATE_HZ


@pytest.mark.parametrize("name", NAMED)
def test_bones_keep_their_lengths(name):
    bones = TRUNK_BONES + [(a + side, b + side) for a, b in LIMB_BONES for side in (0, RIGHT)]
    starts, ends = np.array(bones).T
    for _, joints in takes(name):
        lengths_m = np.linalg.norm(joints[:, starts] - joints[:, ends], axis=-1)
        assert np.ptp(lengths_m, axis=0).max() < 1e-6


@pytest.mark.parametrize("name", NAMED)
def test_nothing_goes_through_the_floor(name):
    for figure, joints in takes(name):
        for body in dress(figure, joints[::5]):
            half_height = np.sqrt(1 + (body.stretch**2 - 1) * body.across[:, 2] ** 2)
            lowest_m = body.ends_m[..., 2] - body.radii_m * half_height[:, None]
            assert lowest_m.min() > -0.01


@pytest.mark.parametrize("name", NAMED)
def test_joints_neither_jump_nor_fold_flat(name):
    for _, joints in takes(name):
        assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() * RATE_HZ < 15
        for root in (J.HIP, J.HIP + RIGHT, J.SHOULDER, J.SHOULDER + RIGHT):
            assert flexion_deg(joints, root).max() < 165


@pytest.mark.parametrize("name", ["walk", "stand", "sit", "bend", "wave", "fight"])
def test_a_foot_is_always_down_and_does_not_slide(name):
    for figure, joints in takes(name):
        feet = joints[:, [J.HEEL, J.TOE, J.HEEL + RIGHT, J.TOE + RIGHT]]
        clearance_m = feet[..., 2] - figure.scale * np.array([HEEL_RADIUS_M, TOE_RADIUS_M] * 2)
        assert clearance_m.min(axis=1).max() < 0.005
        down = clearance_m < 1e-4
        slid_m = np.linalg.norm(np.diff(feet, axis=0), axis=-1) * (down[1:] & down[:-1])
        assert slid_m.sum(axis=0).max() < 0.005


def test_walking_has_the_marks_of_human_gait():
    for _, joints in takes("walk"):
        joints = joints[TIMES_S > 1.5]
        velocity = np.gradient(joints[:, J.PELVIS, :2], axis=0) * RATE_HZ
        assert 0.5 < np.linalg.norm(velocity, axis=1).mean() < 1.5
        assert 0.015 < np.ptp(joints[:, J.PELVIS, 2]) < 0.06
        assert 45 < flexion_deg(joints, J.HIP).max() < 75
        arm, leg = (
            ((joints[:, end, :2] - joints[:, end + RIGHT, :2]) * velocity).sum(1)
            for end in (J.WRIST, J.ANKLE)
        )
        assert np.corrcoef(arm, leg)[0, 1] < -0.7
        assert np.linalg.norm(joints[:, J.ANKLE] - joints[:, J.ANKLE + RIGHT], axis=1).min() > 0.08


@pytest.mark.parametrize("script", SCRIPTS["fall"])
def test_falls_gather_speed_and_end_on_the_floor(script):
    for _, joints in takes(script.__name__):
        assert descent_s(joints) < 0.75
        assert joints[-1, J.HEAD, 2] < 0.4
        height_m = joints[:, J.PELVIS, 2]
        speed = -np.diff(height_m) * RATE_HZ
        assert 2 < speed.max() < np.sqrt(2 * 9.81 * np.ptp(height_m))  # no faster than free fall
        assert height_m[speed.argmax()] < 0.6 * height_m[0]


@pytest.mark.parametrize("script", SCRIPTS["lie-down"])
def test_lying_down_is_slow_and_ends_level(script):
    for _, joints in takes(script.__name__):
        assert descent_s(joints) > 1.25
        assert -np.diff(joints[:, J.PELVIS, 2]).min() * RATE_HZ < 1.8
        assert abs(joints[-1, J.HEAD, 2] - joints[-1, J.PELVIS, 2]) < 0.2


def test_sitting_ends_on_the_seat():
    for _, joints in takes("sit"):
        x_m, _, z_m = joints[-1, J.PELVIS]
        assert -0.35 < x_m < -0.1
        assert 0.05 < z_m - SEAT.height_m < 0.13


def test_a_waving_hand_is_raised_and_keeps_moving():
    for _, joints in takes("wave"):
        late = joints[TIMES_S > 4]
        hand = max((J.FINGERS, J.FINGERS + RIGHT), key=lambda joint: late[0, joint, 2])
        assert (late[:, hand, 2] > late[:, J.CHEST, 2]).all()
        assert np.linalg.norm(np.ptp(late[:, hand], axis=0)) > 0.2


def test_blows_reach_the_other_fighter():
    for seed in range(4):
        one, other = (actor.motion(TIMES_S) for actor in cast("fight", seed, seconds=5))
        ends = [J.FINGERS, J.FINGERS + RIGHT, J.TOE, J.TOE + RIGHT]
        gaps_m = [
            np.linalg.norm(a[:, ends, None] - b[:, None, : J.HIP], axis=-1).min()
            for a, b in ((one, other), (other, one))
        ]
        assert min(gaps_m) < 0.2
        assert np.linalg.norm(one[:, J.CHEST] - other[:, J.CHEST], axis=1).min() > 0.3


@pytest.mark.parametrize("name", ["walk", "wave", "fight"])
def test_motion_goes_on_for_an_hour_without_leaving(name):
    actor = cast(name, 0, seconds=3600)[0]
    times_s = 3570 + np.arange(0, 30, 0.02)
    joints = actor.motion(times_s)
    assert np.abs(joints).max() < 5
    assert 0.02 < np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 0.3
    np.testing.assert_allclose(actor.motion(times_s[700:701])[0], joints[700], atol=1e-9)


@pytest.mark.parametrize("name", NAMED)
def test_the_first_pose_does_not_depend_on_the_action(name):
    first, standing = (cast(each, 1)[0].motion(np.zeros(1)) for each in (name, "stand"))
    assert np.abs(first - standing).max() < 0.08  # idle sway
