"""What keeps close to the first person: a stick, a walking frame, and a blanket in bed."""

import numpy as np

from veilcam.synth._geometry import Array, Z, rotation, smoothstep
from veilcam.synth.episodes.distractors._setting import (
    Prop,
    Setting,
    capsules,
    interpolated,
    placed,
)
from veilcam.synth.episodes.distractors._things import draw_cloth
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._skeleton import RIGHT, Joint

# Around the middle of their feet, facing along x.
_STICK_M = np.array([((0, 0, 0.02), (-0.12, 0.05, 0.85))])
_FRAME_M = np.array(
    [
        *(((x, y, 0.02), (0.7 * x, y, 0.85)) for x in (-0.2, 0.2) for y in (-0.27, 0.27)),
        *(((-0.14, y, 0.85), (0.14, y, 0.85)) for y in (-0.27, 0.27)),
        *(((0.16, -0.27, z), (0.16, 0.27, z)) for z in (0.5, 0.8)),
    ]
)
_LETS_GO_S, _TOPPLE_S = 0.7, 0.8  # before a landing, and how long an aid takes to go over
_UPRIGHT_M = 0.72  # the pelvis of a figure of the reference height
_COVERING_S = 1.5


def walking_aid(setting: Setting) -> Prop | None:
    """It goes with them, stays where they sit or lie down, and topples when they fall."""
    rng, story, keys_s, joints_m = (
        setting.rng,
        setting.stories[0],
        setting.times_s,
        setting.joints_m,
    )
    held = joints_m[:, Joint.PELVIS, 2] > _UPRIGHT_M * story.figure.scale
    for landing_s in story.landings_s:
        held &= np.abs(keys_s - landing_s) > _LETS_GO_S
    if not held.any():
        return None
    last = _latest(held)
    left_m = joints_m[last, Joint.HIP] - joints_m[last, Joint.HIP + RIGHT]
    headings_deg = np.degrees(np.unwrap(np.arctan2(-left_m[:, 0], left_m[:, 1])))
    shape_m, offset_m = (
        (_STICK_M, (0.2, -0.3, 0)) if rng.random() < 0.5 else (_FRAME_M, (0.42, 0, 0))
    )
    feet_m = (
        joints_m[last, Joint.PELVIS] * (1, 1, 0) + rotation("z", headings_deg[:, None]) @ offset_m
    )
    toppled = np.zeros(len(keys_s))
    for landing_s in story.landings_s:
        dropped = ~held & (keys_s[last] < landing_s)
        toppled[dropped] = ((keys_s[dropped] - landing_s + _LETS_GO_S) / _TOPPLE_S).clip(0, 1) ** 2
    feet_m[:, 2] = toppled * shape_m[..., 1].max()  # a frame comes to lie on its side
    roll_deg = 90 * toppled * rng.choice((-1, 1))
    turns_deg = np.column_stack([headings_deg + rng.uniform(-60, 60) * toppled, roll_deg])
    radius_m, colour = rng.uniform(0.012, 0.022), draw_cloth(rng)

    def at(times_s: Array) -> Body:
        turns = rotation("zx", interpolated(times_s, keys_s, turns_deg))
        return capsules(
            placed(shape_m, interpolated(times_s, keys_s, feet_m), turns), radius_m, colour
        )

    return at


def blanket(setting: Setting) -> Prop | None:
    """Over their legs and trunk while they lie off the floor, and left there when they do not."""
    joints_m, keys_s = setting.joints_m, setting.times_s
    heights_m = joints_m[:, [Joint.PELVIS, Joint.CHEST, Joint.ANKLE, Joint.ANKLE + RIGHT], 2]
    lying = (heights_m.min(1) > 0.36) & (np.ptp(heights_m, axis=1) < 0.3)
    if not lying.any():
        return None
    last = _latest(lying)
    pose_m = joints_m[last]
    knees_m, ankles_m = (
        (pose_m[:, joint] + pose_m[:, joint + RIGHT]) / 2 for joint in (Joint.KNEE, Joint.ANKLE)
    )
    hem = setting.rng.uniform(0, 0.6)
    top_m = (1 - hem) * pose_m[:, Joint.WAIST] + hem * pose_m[:, Joint.CHEST]
    line_m = np.stack([ankles_m, knees_m, pose_m[:, Joint.PELVIS], top_m], 1)
    # It is pulled up from the feet once they have lain down, and is thrown back as they rise.
    since_s = keys_s - np.maximum.accumulate(np.where(lying, -np.inf, keys_s))
    drawn = smoothstep(since_s / _COVERING_S)[:, None, None]
    line_m = ankles_m[:, None] + (0.3 + 0.7 * drawn) * (line_m - ankles_m[:, None])
    line_m -= 0.12 * (1 - drawn) * Z
    ends_m = np.stack([line_m[:, :-1], line_m[:, 1:]], 2)
    radii_m = np.array([(0.24, 0.28), (0.28, 0.32), (0.32, 0.3)]) * setting.rng.uniform(0.95, 1.2)
    colour = draw_cloth(setting.rng)
    return lambda times_s: capsules(interpolated(times_s, keys_s, ends_m), radii_m, colour, Z, 0.6)


def _latest(flags: Array) -> Array:
    """For each instant, the last at which the flag was set, or else the first at which it is."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), flags.argmax()))
