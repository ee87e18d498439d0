"""Two figures who meet: to greet one another, or for a single blow."""

from typing import Any

import numpy as np

from veilcam.synth._geometry import Place
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Timeline
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import STANDING_PELVIS_M


def greeting(rng: np.random.Generator, cue: Cue, other: Figure) -> list[Actor]:
    """They step up, shake hands or embrace, and often step back."""
    embrace = rng.random() < 0.5
    pair = _facing(rng, cue, other, rng.uniform(0.3, 0.45) if embrace else rng.uniform(0.75, 0.95))
    met_s = max(timeline.approach(0.1) for timeline in pair) + 0.4
    beats = int(rng.integers(3, 7))
    for timeline in pair:
        for beat in range(beats):
            time_s, swing = met_s + 0.3 * beat, (-1) ** beat
            if embrace:
                timeline.key(time_s, hand=(0.42, 0.02, -0.08), spine=(12, 3 * swing, 0), elbow=70)
            else:
                timeline.key(time_s, hand_r=(0.38, -0.12, -0.3 + 0.03 * swing), spine=(10, 0, 0))
        timeline.key(time_s + 0.7, hand=timeline.hanging_hand_m, spine=(0, 0, 0), elbow=20)
        if rng.random() < 0.7:
            _back_away(timeline, time_s + 0.1, rng.uniform(0.25, 0.7), 0, rng.uniform(0.45, 0.7))
    return [timeline.actor(rng) for timeline in pair]


def assault(rng: np.random.Generator, cue: Cue, other: Figure) -> tuple[list[Actor], float]:
    """One punch, shove or kick, from which the other staggers back. With the time that it hits."""
    gap_m = rng.uniform(0.9, 1.3)
    attacker, target = pair = _facing(rng, cue, other, gap_m, step_m=0.5)
    begin_s = max(timeline.approach(0.1) for timeline in pair) + rng.uniform(0.2, 1.2)
    hit_s = begin_s + rng.uniform(0.4, 0.75)
    attacker.hold(begin_s)
    (_punch, _shove, _kick)[rng.integers(3)](rng, attacker, begin_s, hit_s, gap_m)
    calm: dict[str, Any] = {"tilt": (0, 0, 0, 0), "spine": (0, 0, 0), "grip": 0, "elbow": 20}
    calm_s = hit_s + rng.uniform(0.9, 1.5)
    attacker.key(calm_s, pelvis=(0.15, 0, 0.89), hand=attacker.hanging_hand_m, impact=False, **calm)

    struck_s, step_s = hit_s - rng.uniform(0.02, 0.15), rng.uniform(0.22, 0.38)
    target.hold(struck_s)
    aside, doubled = rng.uniform(-1, 1), rng.random() < 0.3
    _back_away(target, struck_s, rng.uniform(0.35, 1.1), 0.35 * aside, step_s)
    target.key(
        struck_s + 1.3 * step_s,
        tilt=(50 * aside, rng.uniform(5, 25) if doubled else rng.uniform(-25, -5), 15 * aside, 0),
        spine=(rng.uniform(15, 35) if doubled else rng.uniform(-20, 0), 20 * aside, 20 * aside),
        hand_l=rng.uniform((0, 0, -0.45), (0.4, 0.4, 0.1)),
        hand_r=rng.uniform((0, 0, -0.45), (0.4, 0.4, 0.1)),
    )
    target.key(
        struck_s + rng.uniform(4, 6) * step_s, hand=target.hanging_hand_m, impact=False, **calm
    )
    return [timeline.actor(rng) for timeline in pair], hit_s


def _facing(
    rng: np.random.Generator, cue: Cue, other: Figure, gap_m: float, step_m: float = 0.9
) -> list[Timeline]:
    here = cue.start.moved(rng.uniform(0, 0.5))
    there = here.moved(gap_m, 0, 180)
    return [
        Timeline(cue.figure, cue.start, here, mirror=bool(rng.random() < 0.2)),
        Timeline(other, there.moved(-rng.uniform(0, step_m)), there, mirror=False),
    ]


def _back_away(who: Timeline, begin_s: float, back_m: float, left_m: float, step_s: float) -> None:
    for index, (side, fraction) in enumerate((("r", 0.6), ("l", 1.0), ("r", 1.0))):
        lift_s, place = begin_s + index * step_s, Place(-fraction * back_m, fraction * left_m)
        who.step(side, lift_s, lift_s + 0.95 * step_s, who.footprint(side, place))
    who.hold(begin_s, "pelvis")
    who.key(begin_s + 1.2 * step_s, pelvis=(-0.6 * back_m, 0.6 * left_m, 0.85))
    who.key(begin_s + 3 * step_s, pelvis=(-back_m, left_m, STANDING_PELVIS_M))


def _punch(
    rng: np.random.Generator, who: Timeline, begin_s: float, hit_s: float, gap_m: float
) -> None:
    aim_m = (gap_m - 0.15, 0, rng.uniform(1.1, 1.55))
    who.key(hit_s - 0.25, hand_r=(-0.05, 0.25, -0.05), reach_r=aim_m, grip_r=0, spine=(0, 0, -25))
    _lunge(rng, who, begin_s, hit_s, gap_m)
    who.key(hit_s, impact=True, grip_r=1, elbow_r=70, spine=(10, 0, 25))
    who.key(hit_s + 0.3, spine=(rng.uniform(10, 35), 0, 40), hand_r=(0.3, -0.2, -0.2), grip_r=0)


def _shove(
    rng: np.random.Generator, who: Timeline, begin_s: float, hit_s: float, gap_m: float
) -> None:
    who.key(hit_s - 0.2, hand=(0.25, 0.03, -0.1), reach=(gap_m - 0.15, 0.14, 1.3), grip=0)
    _lunge(rng, who, begin_s, hit_s, gap_m)
    who.key(hit_s, grip=1)
    who.key(hit_s + 0.35, reach=(gap_m + 0.2, 0.16, 1.2), grip=1, spine=(rng.uniform(5, 30), 0, 0))


def _lunge(
    rng: np.random.Generator, who: Timeline, begin_s: float, hit_s: float, gap_m: float
) -> None:
    who.step("l", begin_s, hit_s - 0.08, (gap_m - 0.55, 0.13, -5))
    who.key(hit_s, pelvis=(0.6 * gap_m - 0.35, 0, 0.83), tilt=(0, rng.uniform(5, 20), 0, 0))
    who.key(hit_s + 0.35, pelvis=(0.6 * gap_m - 0.27, 0, 0.82))
    who.step("l", hit_s + 0.6, hit_s + 1, (0.25, 0.13, 0))


def _kick(
    rng: np.random.Generator, who: Timeline, begin_s: float, hit_s: float, gap_m: float
) -> None:
    who.step("l", begin_s, hit_s - 0.3, (0.25, 0.1, 10))
    who.hold(hit_s - 0.32, "foot_r", "loose_r")
    who.key(hit_s - 0.15, foot_r=(0.4, -0.1, 0.45), loose_r=1, pelvis=(0.2, 0.08, 0.89))
    who.key(
        hit_s,
        impact=True,
        foot_r=(gap_m - 0.2, -0.03, rng.uniform(0.5, 1.1)),
        pelvis=(0.27, 0.08, 0.89),
        tilt=(rng.uniform(0, 60), rng.uniform(-35, -10), 0, 0),
        hand_r=(-0.05, 0.25, -0.35),
        hand_l=(0.25, 0.2, -0.1),
    )
    who.key(hit_s + 0.3, foot_r=(0.4, -0.12, 0.35), loose_r=1)
    who.key(hit_s + rng.uniform(0.55, 0.8), foot_r=(0.05, -0.15, 0), loose_r=0)
