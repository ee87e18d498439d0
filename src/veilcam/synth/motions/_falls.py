"""Falls: a loss of balance, an accelerating drop, an impact, and limbs that settle.

The pelvis loses about a tenth of its height in the first 40% of a drop and over half in the last
30%, as a toppling body does. It lands at 2 to 3.5 m/s.
"""

import numpy as np

from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Timeline


def trip(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Forward, onto knees and outstretched hands."""
    timeline, begin_s, drop_s = _lose_balance(rng, cue)
    landed_s, skew = begin_s + drop_s, rng.uniform(-1, 1)
    timeline.key(
        begin_s + 0.4 * drop_s,
        pelvis=(0.24, 0, 0.87),
        tilt=(0, 20, 0, 0),
        spine=(14, 0, 0),
        foot_l=(0.1, 0.12, 0.08),
        toes_r=(0, 25),
        hand=(0.24, 0.14, -0.38),
    )
    timeline.key(
        begin_s + 0.72 * drop_s,
        pelvis=(0.57, 0, 0.62),
        tilt=(0, 48, 0, 8 * skew),
        head=(-25, 0, 0),
        foot_l=(-0.02, 0.15, 0.04),
        toes=(0, 55),
        loose=0.3,
        hand=(0.48, 0.12, 0.02),
        reach=(1.3, 0.3, 0),
        grip=0,
    )
    timeline.key(
        landed_s,
        impact=True,
        pelvis=(0.8, 0, 0.14),
        tilt=(0, 74, 0, 14 * skew),
        spine=(-6, 0, 0),
        foot_l=(-0.12, 0.17, -0.04),
        foot_r=(-0.16, -0.12, -0.04),
        loose=1,
        grip=1,
        elbow=45,
    )
    timeline.key(
        landed_s + 0.15,
        pelvis=(0.88, 0, 0.12),
        tilt=(0, 88, 0, 18 * skew),
        foot_l=(0.02, 0.18, rng.uniform(0.1, 0.3)),
        foot_r=(-0.06, -0.13, rng.uniform(0, 0.15)),
    )
    timeline.key(
        landed_s + rng.uniform(0.45, 0.7),
        spine=(rng.uniform(-14, 0), 8 * skew, 0),
        head=(-10, 0, rng.choice((-55, 55))),
        foot_l=(-0.12, rng.uniform(0.12, 0.3), -0.04),
        foot_r=(-0.14, -rng.uniform(0.1, 0.22), -0.04),
        reach_l=(rng.uniform(1.45, 1.8), 0.4, 0),
        reach_r=(rng.uniform(1.2, 1.6), -0.42, 0),
        elbow=70,
    )
    return [timeline.actor(rng)]


def slip(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """The feet shoot forward; the seat lands first, then the back."""
    timeline, begin_s, drop_s = _lose_balance(rng, cue)
    landed_s, skew = begin_s + drop_s, rng.uniform(-1, 1)
    timeline.key(
        begin_s + 0.4 * drop_s,
        pelvis=(0.03, 0, 0.85),
        tilt=(0, -15, 0, 0),
        spine=(-4, 0, 0),
        foot_l=(0.45, 0.11, 0.06),
        foot_r=(0.12, -0.11, 0),
        loose_l=1,
        hand_l=(0.25, 0.35, rng.uniform(-0.2, 0.25)),
        hand_r=(0.15, 0.38, rng.uniform(-0.3, 0)),
    )
    timeline.key(
        begin_s + 0.72 * drop_s,
        pelvis=(0, 0, 0.57),
        tilt=(0, -36, 0, 6 * skew),
        spine=(18, 0, 0),
        head=(20, 0, 0),
        foot_l=(0.74, 0.14, rng.uniform(0.15, 0.45)),
        foot_r=(0.5, -0.13, 0.03),
        loose=1,
        hand=(-0.1, 0.34, -0.38),
        reach=(-0.3, 0.42, 0),
        grip=0,
    )
    timeline.key(
        landed_s,
        impact=True,
        pelvis=(-0.06, 0, 0.1),
        tilt=(0, -58, 0, 12 * skew),
        spine=(26, 0, 0),
        foot_r=(0.66, -0.15, 0.08),
        grip=1,
    )
    timeline.key(
        landed_s + 0.18,
        impact=True,
        pelvis=(-0.1, 0, 0.13),
        tilt=(0, -91, 0, 12 * skew),
        spine=(6, 0, 0),
        foot_l=(0.6, 0.16, rng.uniform(0.25, 0.5)),
        foot_r=(0.6, -0.16, rng.uniform(0.1, 0.3)),
        elbow=50,
    )
    timeline.key(
        landed_s + rng.uniform(0.5, 0.75),
        pelvis=(-0.1, 0, 0.1),
        spine=(2, 6 * skew, 0),
        head=(0, 0, 35 * skew),
        foot_l=(rng.uniform(0.6, 0.75), rng.uniform(0.12, 0.28), -0.03),
        foot_r=(rng.uniform(0.45, 0.75), -0.17, -0.03),
        reach_l=(rng.uniform(-0.6, -0.2), 0.6, 0),
        reach_r=(rng.uniform(-0.35, -0.1), -0.48, 0),
    )
    return [timeline.actor(rng)]


def topple(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Sideways, onto the hip and one arm."""
    timeline, begin_s, drop_s = _lose_balance(rng, cue)
    landed_s = begin_s + drop_s
    timeline.key(
        begin_s + 0.4 * drop_s,
        pelvis=(0, 0.2, 0.86),
        tilt=(0, 4, -13, 0),
        spine=(8, -6, 0),
        foot_r=(0.04, -0.12, 0.08),
        loose_l=0,
        loose_r=1,
        hand=(0.12, 0.28, -0.42),
    )
    timeline.key(
        begin_s + 0.72 * drop_s,
        pelvis=(-0.05, 0.46, 0.6),
        tilt=(0, 8, -36, 0),
        spine=(12, 6, 8),
        foot_r=(0.08, -0.08, 0.2),
        hand_l=(0.16, 0.46, -0.22),
        hand_r=(0.3, 0.25, -0.05),
        reach_l=(0.25, 1.3, 0),
        reach_r=(0.35, 0.95, 0),
        grip=0,
    )
    timeline.hold(begin_s + 0.72 * drop_s, "foot_l")
    timeline.key(
        landed_s,
        impact=True,
        pelvis=(-0.1, 0.7, 0.14),
        tilt=(0, 6, -64, 0),
        spine=(14, 14, 8),
        head=(5, 15, 0),
        foot_l=(0.02, 0.04, -0.03),
        loose_l=1,
        grip_l=1,
        grip_r=0.2,
    )
    _settle_on_side(rng, timeline, landed_s, 0.2, (-0.1, 0.75))
    return [timeline.actor(rng)]


def collapse(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """A faint: the knees give way, and the trunk slumps over with little help from the arms."""
    timeline, begin_s, drop_s = _lose_balance(rng, cue)
    landed_s = begin_s + drop_s
    timeline.key(
        begin_s + 0.4 * drop_s,
        pelvis=(-0.02, 0.02, 0.84),
        tilt=(0, 4, -2, 0),
        spine=(16, -4, 0),
        head=(30, -8, 0),
    )
    timeline.hold(begin_s + 0.4 * drop_s, "toes")
    timeline.key(
        begin_s + 0.72 * drop_s,
        pelvis=(-0.03, 0.1, 0.58),
        tilt=(0, 12, -12, 0),
        spine=(28, -10, 0),
        toes=(0, 25),
        hand=(0.22, 0.14, -0.44),
        reach_l=(0.35, 0.7, 0),
        reach_r=(0.45, 0.45, 0),
    )
    timeline.hold(begin_s + 0.72 * drop_s, "foot", "loose", "grip")
    timeline.key(
        landed_s,
        impact=True,
        pelvis=(-0.04, 0.32, 0.15),
        tilt=(0, 16, -44, 0),
        foot_l=(-0.02, -0.04, -0.02),
        foot_r=(-0.04, -0.16, 0),
        loose=1,
        grip_l=0.8,
    )
    _settle_on_side(rng, timeline, landed_s, 0.26, (-0.04, 0.38))
    return [timeline.actor(rng)]


def _lose_balance(rng: np.random.Generator, cue: Cue) -> tuple[Timeline, float, float]:
    """A timeline, when the drop begins, and how long it takes. Most falls follow a few steps."""
    steps = rng.random() < 0.75
    timeline = cue.timeline(rng, move_m=0.8 * steps, turn_deg=110 * steps)
    drop_s = rng.uniform(0.62, 0.9)
    begin_s = timeline.approach(cue.onset_s(rng, drop_s + 0.8 + 1.1 * steps) + 0.2 * (not steps))
    return timeline, begin_s, drop_s


def _settle_on_side(
    rng: np.random.Generator,
    timeline: Timeline,
    landed_s: float,
    trunk_lag_s: float,
    pelvis_m: tuple[float, float],
) -> None:
    """The shoulder follows the hip down, the legs bounce, and the body rolls to rest."""
    (x_m, y_m), twist_deg = pelvis_m, rng.uniform(-45, 35)
    legs_m = rng.uniform(0.55, 0.76)
    timeline.key(
        landed_s + trunk_lag_s,
        impact=True,
        pelvis=(x_m, y_m, 0.15),
        tilt=(0, 0, -88, twist_deg / 3),
        spine=(16, 0, 0),
        head=(10, 5, 0),
        foot_l=(x_m + 0.08, y_m - legs_m + 0.04, 0.03),
        foot_r=(x_m + 0.12, y_m - legs_m, rng.uniform(0.15, 0.35)),
        reach_l=(x_m + 0.42, y_m + 0.72, 0),
    )
    timeline.key(
        landed_s + trunk_lag_s + rng.uniform(0.3, 0.5),
        tilt=(0, 0, -88, twist_deg),
        head=(10, -22, 0),
        foot_l=(x_m + 0.06, y_m - legs_m, -0.03),
        foot_r=(x_m + twist_deg / 200, y_m - legs_m - 0.06, 0),
        reach_l=(x_m + 0.45, y_m + rng.uniform(0.65, 0.85), 0),
        reach_r=(x_m + 0.34, y_m + 0.3, max(-twist_deg / 200, 0)),
        grip=1,
    )
