"""Single poses, drawn at random: on the floor, on a bed, or on a seat."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from veilcam.synth._geometry import Array, Place, Z
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import SIDES, solve

Posture = Literal["back", "side", "curled", "front", "propped", "sitting", "fours", "plank"]
Seated = Literal["upright", "lounging", "hunched", "doubled"]

# Ranges of: the trunk's pitch, its twist either way, the spine's pitch, and how far the feet are.
_LYING: dict[Posture, tuple[tuple[float, float], ...]] = {
    "back": ((-90, -86), (0, 25), (0, 12), (0.45, 1.1)),
    "side": ((-90, -86), (60, 120), (0, 20), (0.65, 0.9)),
    "curled": ((-90, -86), (75, 105), (20, 55), (0.3, 0.6)),
    "front": ((-90, -87), (155, 180), (-10, 0), (0.85, 0.9)),
    "propped": ((-72, -55), (0, 85), (5, 25), (0.5, 0.95)),
    "sitting": ((-35, -8), (0, 20), (10, 50), (0.35, 0.95)),
    "fours": ((-105, -75), (175, 180), (0, 20), (0.3, 0.45)),
    "plank": ((-74, -70), (178, 180), (-3, 3), (0.8, 0.82)),
}
_PELVIS_M = {"fours": 0.49, "plank": 0.33}
# Ranges of: the pelvis's pitch, the spine's, and how far the feet are.
_SEATED: dict[Seated, tuple[tuple[float, float], ...]] = {
    "upright": ((-12, 8), (0, 20), (0.25, 0.55)),
    "lounging": ((-45, -18), (5, 25), (0.45, 0.8)),
    "hunched": ((10, 30), (20, 45), (0.2, 0.45)),
    "doubled": ((35, 55), (35, 60), (0.35, 0.55)),
}


def lying(
    rng: np.random.Generator, figure: Figure, place: Place, posture: Posture, height_m: float = 0.0
) -> Array:
    """With the pelvis over `place`, the feet ahead of it, and on a surface `height_m` high."""
    ranges = _LYING[posture]
    pitch, twist, spine, _ = (rng.uniform(*bounds) for bounds in ranges)
    twist *= rng.choice((-1, 1))
    upward, sideways = np.cos(np.radians(twist)), np.sin(np.radians(twist))
    on_hands = posture in _PELVIS_M
    limbs: dict[str, ArrayLike] = {}
    for side, sign in SIDES:
        spread_m, tucked_m = rng.uniform((0.06, 0), (0.25, 0.3))
        foot_y_m = sign * upward * spread_m + sideways * tucked_m
        hand_x_m = rng.uniform(-1.0, 0.1) if pitch < -80 else rng.uniform(-0.5, 0.1)
        hand_y_m = (sign * upward + sideways) * rng.uniform(0.25, 0.5)
        lift_m = max(0, rng.uniform(-0.5, 0.3))
        if posture == "sitting" and spine > 28:
            hand_x_m, hand_y_m, lift_m = 0.35, 0.2 * sign, 0.3
        limbs |= {
            f"foot_{side}": (rng.uniform(*ranges[3]), foot_y_m, -0.03),
            f"reach_{side}": (-0.5, -0.25 * sign, 0) if on_hands else (hand_x_m, hand_y_m, lift_m),
        }
    pose_m = _solved(
        figure,
        pelvis=(0, 0, _PELVIS_M.get(posture, 0.1)),
        tilt=(0, pitch, 0, twist),
        spine=(spine, 0, 0),
        head=(rng.uniform(0, 20) * upward, 0, rng.uniform(-45, 45)),
        loose=1,
        **limbs,
    )
    return np.asarray(place.to_world(pose_m) + height_m * Z)


def seated(
    rng: np.random.Generator, figure: Figure, place: Place, posture: Seated, height_m: float
) -> Array:
    """With the pelvis over `place`, facing its way, on a seat `height_m` high."""
    pitch, spine, feet_m = (rng.uniform(*bounds) for bounds in _SEATED[posture])
    seat_m = height_m / figure.scale
    limbs: dict[str, ArrayLike] = {}
    for side, sign in SIDES:
        x_m, y_m, z_m = rng.uniform((0, 0.05, 0.1), (0.4, 0.35, 0.4))
        hand_m = (feet_m, 0.1, 0.1) if posture == "doubled" else (x_m, sign * y_m, seat_m + z_m)
        foot_m = (feet_m + rng.uniform(-0.1, 0.1), sign * rng.uniform(0.05, 0.25), 0)
        limbs |= {f"foot_{side}": foot_m, f"reach_{side}": hand_m}
    pose_m = _solved(
        figure,
        pelvis=(0, 0, seat_m + 0.09),
        tilt=(rng.uniform(-15, 15), pitch, rng.normal(0, 8), 0),
        spine=(spine, rng.normal(0, 8), rng.normal(0, 10)),
        head=(rng.uniform(-10, 30), 0, rng.uniform(-30, 30)),
        loose=0.3,
        **limbs,
    )
    return place.to_world(pose_m)


def _solved(figure: Figure, *, loose: float, **controls: ArrayLike) -> Array:
    for side, _ in SIDES:
        limb = {"loose": loose, "toes": (0, 0), "hand": (0, 0, -0.5), "grip": 1, "elbow": 40}
        controls |= {f"{name}_{side}": np.array(value) for name, value in limb.items()}
    rows = {name: np.array(value, float, ndmin=2) for name, value in controls.items()}
    return np.asarray(solve(figure, rows)[0])
