"""Where an eye looks: fixations joined by saccades. Pairs are (yaw, pitch) in degrees."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array

RANGE_DEG = np.array([20.0, 15.0])

_TASK_FRACTION = 0.2  # of the range: how far a take's task moves the preferred region
_TREMOR_DEG = 0.15
_SACCADE_S, _SACCADE_S_PER_DEG = 0.021, 0.0022  # longer saccades take longer


@dataclass(frozen=True, eq=False)
class Habits:
    """Planted on purpose: they are what lets a run of gaze angles identify someone."""

    centre_deg: Array
    spread_deg: Array
    fixation_s: float  # the mean


def draw_habits(rng: np.random.Generator) -> Habits:
    return Habits(
        centre_deg=RANGE_DEG * rng.uniform(-0.4, 0.4, 2),
        spread_deg=RANGE_DEG * rng.uniform(0.2, 0.45, 2),
        fixation_s=rng.uniform(0.2, 0.5),
    )


def scanpath(rng: np.random.Generator, habits: Habits, times_s: Array) -> Array:
    """The gaze at each of these rising times, in one take."""
    centre = habits.centre_deg + RANGE_DEG * rng.uniform(-_TASK_FRACTION, _TASK_FRACTION, 2)
    (tremor_rng,) = rng.spawn(1)  # apart, so that a longer take begins the same
    knots_s, knots = [0.0], [_target(rng, centre, habits)]
    while knots_s[-1] <= times_s[-1]:
        leaves_s = knots_s[-1] + rng.gamma(4, habits.fixation_s / 4)
        target = _target(rng, centre, habits)
        saccade_s = _SACCADE_S + _SACCADE_S_PER_DEG * float(np.linalg.norm(target - knots[-1]))
        knots_s += [leaves_s, leaves_s + saccade_s]
        knots += [knots[-1], target]
    path = np.column_stack([np.interp(times_s, knots_s, angle) for angle in np.transpose(knots)])
    return np.clip(path + tremor_rng.normal(0, _TREMOR_DEG, path.shape), -RANGE_DEG, RANGE_DEG)


def _target(rng: np.random.Generator, centre: Array, habits: Habits) -> Array:
    """Redrawn until in range: clipping would pile fixations up on the border."""
    while True:
        target = rng.normal(centre, habits.spread_deg)
        if (np.abs(target) <= RANGE_DEG).all():
            return target
