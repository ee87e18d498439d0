"""Moves that only episodes have: what resembles a fall or a fight and is neither."""

import numpy as np

from veilcam.synth._geometry import Array, smoothstep
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Motion, wander
from veilcam.synth.scene._skeleton import RIGHT, Joint


def squat(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    timeline, down_s = cue.timeline(rng), rng.uniform(0.8, 1.4)
    timeline.hold(0.1)
    timeline.key(
        0.1 + down_s,
        pelvis=(rng.uniform(-0.15, 0), 0, rng.uniform(0.3, 0.55)),
        tilt=(rng.uniform(-15, 15), rng.uniform(10, 50), 0, 0),
        spine=(rng.uniform(5, 45), rng.uniform(-15, 15), 0),
        toes=(10, rng.uniform(0, 35)),
        hand=rng.uniform((0.2, 0, -0.4), (0.45, 0.2, 0)),
    )
    return [timeline.actor(rng)]


def stoop(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    timeline, down_s = cue.timeline(rng, move_m=0.4, turn_deg=60), rng.uniform(0.7, 1.3)
    timeline.key(
        timeline.approach(0.1) + down_s,
        pelvis=(-0.15, 0, rng.uniform(0.7, 0.9)),
        tilt=(0, rng.uniform(35, 85), rng.uniform(-15, 15), 0),
        spine=(rng.uniform(15, 50), rng.uniform(-15, 15), 0),
        hand_l=rng.uniform((0.3, 0, -0.2), (0.52, 0.15, 0.2)),
        hand_r=rng.uniform((0.1, 0, -0.4), (0.5, 0.15, 0.1)),
    )
    return [timeline.actor(rng)]


def busy(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Brisk arms and trunk on the spot, as in dressing, drying off, sweeping or exercise."""
    timeline, time_s, beat_s = cue.timeline(rng), 0.1, rng.uniform(0.35, 0.9)
    timeline.hold(time_s)
    while time_s < 4:
        time_s += beat_s * rng.uniform(0.7, 1.3)
        timeline.key(
            time_s,
            pelvis=rng.uniform((-0.08, -0.1, 0.8), (0.08, 0.1, 0.92)),
            spine=rng.uniform((-8, -15, -30), (40, 15, 30)),
            hand_l=rng.uniform((0, 0, -0.45), (0.45, 0.4, 0.4)),
            hand_r=rng.uniform((0, 0, -0.45), (0.45, 0.4, 0.4)),
        )
    return [timeline.actor(rng)]


def jump(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """On the spot, a few times, often with the arms flung up."""
    timeline, beat_s = cue.timeline(rng), rng.uniform(0.5, 1.1)
    dip_m, lift_m, hands_m = rng.uniform((0.55, 0.08, -0.5), (0.82, 0.35, 0.5))
    timeline.hold(0.1)
    for time_s in np.arange(0.5, 4, beat_s):
        hanging_m = timeline.hanging_hand_m
        lean = (0, 90 * (0.9 - dip_m), 0, 0)
        timeline.key(time_s, pelvis=(-0.08, 0, dip_m), tilt=lean, foot=(0, 0.11, 0), hand=hanging_m)
        timeline.key(
            time_s + beat_s / 2,
            pelvis=(0, 0, 0.93 + lift_m),
            tilt=(0, 0, 0, 0),
            foot=(0, 0.14, lift_m),
            hand=(0.15, 0.25, hands_m),
        )
    return [timeline.actor(rng)]


def crawling(rng: np.random.Generator, pose_m: Array, ahead: Array) -> Motion:
    """From hands and knees, along the unit vector `ahead`."""
    speed_m_s, rate_hz = rng.uniform((0.1, 0.5), (0.35, 0.9))
    swing_m = np.zeros((len(pose_m), 1))
    for side, sign in ((0, 1), (RIGHT, -1)):
        swing_m[side + Joint.KNEE : side + Joint.TOE + 1] = 0.12 * sign
        swing_m[side + Joint.ELBOW : side + Joint.FINGERS + 1] = -0.12 * sign

    def motion(times_s: Array) -> Array:
        times_s = times_s[:, None, None]
        gone_m = speed_m_s * times_s + swing_m * np.sin(2 * np.pi * rate_hz * times_s)
        return np.asarray(pose_m + gone_m * ahead)

    return motion


def resting(rng: np.random.Generator, pose_m: Array, restless: float) -> Motion:
    """A held pose. At 0 nothing moves; at 1 the arms, head and knees stir a good deal."""
    reach_m = np.zeros(len(pose_m))
    reach_m[[Joint.CHEST, Joint.HEAD, Joint.CHIN]] = 0.08, 0.12, 0.12
    limb = np.zeros(len(pose_m), int)
    for side in (0, RIGHT):
        arm = side + np.arange(Joint.SHOULDER, Joint.FINGERS + 1)
        reach_m[arm], limb[arm[1:]] = (0.08, 0.14, 0.25, 0.28), 1 + bool(side)
        reach_m[side + Joint.KNEE], limb[side + Joint.KNEE] = 0.12, 3 + bool(side)
    drift = wander(rng, 15, (0.1, 0.7))

    def motion(times_s: Array) -> Array:
        stir = (drift(times_s) * smoothstep(times_s[:, None])).reshape(-1, 5, 3)
        joints_m = pose_m + restless * reach_m[:, None] * stir[:, limb]
        return np.asarray(np.maximum(joints_m, (-np.inf, -np.inf, pose_m[:, 2].min())))

    return motion
