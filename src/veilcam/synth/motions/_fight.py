"""Two figures square up and trade punches, shoves and kicks. Each blow ends back on guard."""

import numpy as np

from veilcam.synth._geometry import Array, smoothstep
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Timeline, wander
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._skeleton import Controls

_ROUND_S = 20.0  # a longer fight repeats
_FRONT_FOOT, _BACK_FOOT = (0.14, 0.13, -5.0), (-0.22, -0.15, -35.0)


def fight(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """The cued figure against a stranger, who is drawn here and so is never one of the cast."""
    stranger, gap_m = draw_figure(rng), rng.uniform(0.98, 1.12)
    place = cue.start.moved(rng.uniform(0, 0.15), 0, rng.uniform(-85, 85))
    opposite = place.moved(gap_m, 0, 180)
    across = opposite.moved(-rng.uniform(0.05, 0.25), rng.uniform(-0.1, 0.1), rng.uniform(-25, 25))
    fighters = [
        Timeline(cue.figure, cue.start, place, mirror=bool(rng.random() < 0.25)),
        Timeline(stranger, across, opposite, mirror=bool(rng.random() < 0.25)),
    ]
    begin_s = rng.uniform(0.05, 0.2)
    time_s = ready_s = begin_s + 0.5
    for fighter in fighters:
        fighter.hold(begin_s)
        fighter.step("l", begin_s, begin_s + 0.25, _FRONT_FOOT)
        fighter.step("r", begin_s + 0.25, ready_s, _BACK_FOOT)
        _guard(fighter, ready_s)

    turn = int(rng.integers(2))
    while time_s < min(cue.seconds, _ROUND_S) or time_s == ready_s:
        for fighter in fighters:
            fighter.hold(time_s)
        blow = (_punch, _shove, _kick)[rng.choice(3, p=(0.6, 0.18, 0.22))]
        attacker, target = fighters[turn], fighters[1 - turn]
        time_s = blow(rng, attacker, target, time_s, gap_m / attacker.figure.scale)
        for fighter in fighters:
            _guard(fighter, time_s)
        time_s += rng.uniform(0, 0.1)
        turn = 1 - turn if rng.random() < 0.7 else turn
    return [_weaving(rng, fighter, (ready_s, time_s)) for fighter in fighters]


def _guard(fighter: Timeline, time_s: float) -> None:
    fighter.key(
        time_s,
        pelvis=(-0.03, 0, 0.87),
        tilt=(-20, 6, 0, 0),
        spine=(10, 0, 0),
        head=(0, 0, 18),
        hand_l=(0.3, -0.02, -0.02),
        hand_r=(0.24, -0.08, -0.04),
        grip=0,
        elbow=15,
    )


def _weaving(rng: np.random.Generator, fighter: Timeline, loop_s: tuple[float, float]) -> Actor:
    drift = wander(rng, 6, (0.6, 1.8))

    def weave(times_s: Array, controls: Controls) -> None:
        amount = drift(times_s) * smoothstep(times_s[:, None] / loop_s[0])
        controls["pelvis"] += amount[:, :3] * (0.03, 0.04, 0.025)
        controls["spine"] += amount[:, 3:] * (5, 7, 6)

    return fighter.actor(rng, weave, loop_s)


def _punch(
    rng: np.random.Generator, attacker: Timeline, target: Timeline, begin_s: float, gap_m: float
) -> float:
    hit_s = begin_s + rng.uniform(0.22, 0.3)
    end_s = hit_s + rng.uniform(0.3, 0.4)
    side, sign = ("l", 1) if rng.random() < 0.4 else ("r", -1)
    hook, low = rng.random() < 0.45, rng.random() < 0.25
    height_m = (1.1 if low else 1.48) * target.figure.scale / attacker.figure.scale
    aim_m = (gap_m - 0.24, 0, height_m)
    drawn_m = (0.1, 0.28, -0.02) if hook else (0.16, 0.04, -0.1)
    attacker.key(hit_s - 0.14, spine=(8, 0, 14 * sign))
    attacker.key_limb(side, hit_s - 0.14, hand=drawn_m, reach=aim_m, grip=0)
    attacker.key_limb(side, hit_s, grip=1, elbow=80 if hook else 35)
    attacker.step("l", begin_s, hit_s - 0.03, (0.3, 0.13, -5))
    attacker.key(
        hit_s,
        impact=True,
        pelvis=(0.14, 0, 0.85),
        tilt=(-10 - 18 * sign, 12, 0, 0),
        spine=(12, 0, -26 * sign),
        head=(-8, 0, 35 * sign),
    )
    attacker.hold(hit_s + 0.05)
    attacker.step("l", hit_s + 0.08, end_s, _FRONT_FOOT)

    target.hold(hit_s - 0.02)
    aside = rng.uniform(-1, 1)
    target.key(
        hit_s + 0.12,
        pelvis=(-0.17, 0.04 * aside, 0.85),
        tilt=(-20, 20 if low else -8, 0, 0),
        spine=(32 if low else -16, 14 * aside, 18 * aside),
        head=(15 if low else -28, 10 * aside, 35 * aside),
        hand=(0.22, 0, -0.25) if low else (0.22, 0.1, 0.06),
    )
    return end_s


def _shove(
    rng: np.random.Generator, attacker: Timeline, target: Timeline, begin_s: float, gap_m: float
) -> float:
    hit_s, back_m = begin_s + rng.uniform(0.28, 0.36), rng.uniform(0.3, 0.45)
    height_m = 1.28 * target.figure.scale / attacker.figure.scale
    attacker.step("l", begin_s, hit_s - 0.04, (0.42, 0.13, -5))
    attacker.key(hit_s - 0.12, hand=(0.2, 0.03, -0.1), reach=(gap_m - 0.2, 0.14, height_m), grip=0)
    attacker.key(hit_s, pelvis=(0.22, 0, 0.84), tilt=(0, 14, 0, 0), head=(-10, 0, 0), grip=1)
    attacker.key(hit_s + 0.16, pelvis=(0.3, 0, 0.83), reach=(gap_m, 0.16, height_m), grip=1)
    attacker.step("l", hit_s + 0.5, hit_s + 0.8, _FRONT_FOOT)
    attacker.key(hit_s + 0.6, pelvis=(0.04, 0, 0.86), grip=0)

    target.hold(hit_s - 0.02)
    target.key(
        hit_s + 0.16,
        pelvis=(-0.03 - back_m / 2, 0, 0.87),
        tilt=(-10, -14, 0, 0),
        spine=(-10, 0, 0),
        head=(18, 0, 0),
        hand=(0.3, 0.3, rng.uniform(-0.2, 0.1)),
    )
    target.key(hit_s + 0.45, pelvis=(-0.06 - back_m, 0, 0.84), tilt=(-15, 10, 0, 0))
    for side, (x_m, y_m, yaw_deg), away_s, return_s in (
        ("r", _BACK_FOOT, 0.02, 0.74),
        ("l", _FRONT_FOOT, 0.24, 0.5),
    ):
        target.step(side, hit_s + away_s, hit_s + away_s + 0.21, (x_m - back_m, y_m, yaw_deg))
        target.step(side, hit_s + return_s, hit_s + return_s + 0.23, (x_m, y_m, yaw_deg))
    return hit_s + 0.98


def _kick(
    rng: np.random.Generator, attacker: Timeline, target: Timeline, begin_s: float, gap_m: float
) -> float:
    hit_s, height_m = begin_s + rng.uniform(0.34, 0.42), rng.uniform(0.4, 0.85)
    end_s = hit_s + 0.5
    attacker.key(hit_s - 0.14, foot_r=(0.25, -0.1, 0.38), loose_r=1, pelvis=(0.08, 0.08, 0.89))
    attacker.key(
        hit_s,
        impact=True,
        foot_r=(gap_m - 0.2, -0.03, height_m),
        pelvis=(0.14, 0.08, 0.89),
        tilt=(12, -18, 0, 0),
        spine=(12, 0, -15),
        head=(10, 0, 0),
        hand_r=(-0.05, 0.2, -0.42),
        hand_l=(0.25, 0.15, -0.05),
    )
    attacker.key(hit_s + 0.2, foot_r=(0.25, -0.12, 0.3), loose_r=1)
    attacker.key(end_s, foot_r=(*_BACK_FOOT[:2], 0), loose_r=0)

    target.hold(hit_s - 0.02)
    target.key(
        hit_s + 0.16,
        pelvis=(-0.26, 0, 0.81),
        tilt=(-12, 26, 0, 0),
        spine=(28, rng.uniform(-12, 12), 0),
        hand=(0.3, -0.04, -0.26),
    )
    target.step("r", hit_s, hit_s + 0.2, (-0.42, -0.17, -35))
    target.step("r", hit_s + 0.28, end_s, _BACK_FOOT)
    return end_s
