"""Small things made of capsules: what figures hold, and what lies or falls around them."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array, Place, X, Y, Z, cross, unit
from veilcam.synth.scene._body import Body, joined
from veilcam.synth.scene._skeleton import RIGHT, Joint
from veilcam.synth.stills._fixtures import SHOWER_HEAD_M

Prop = Callable[[Generator, Array], Body]  # made to fit a figure's joints, in its own frame

_LEFT_HAND, _RIGHT_HAND = Joint.FINGERS, Joint.FINGERS + RIGHT
_UNLIKE_SKIN = (0.2, 0.9)  # hues
_BLACK, _WHITE, _WATER = np.full(3, 0.015), np.full(3, 0.95), np.array([0.65, 0.9, 1.3])


def rod(start_m: ArrayLike, end_m: ArrayLike, radius_m: float, colour: Array) -> Body:
    return slab(start_m, end_m, Y * radius_m, radius_m, colour)


def slab(
    start_m: ArrayLike, end_m: ArrayLike, half_width_m: Array, radius_m: float, colour: Array
) -> Body:
    """A rod stretched sideways, by the vector from its middle to its edge."""
    ends_m, radii_m = np.array([[start_m, end_m]], dtype=float), np.full((1, 2), radius_m)
    stretch = np.array([np.linalg.norm(half_width_m)]) / radius_m
    return Body(ends_m, radii_m, unit(half_width_m)[None], stretch, colour[None])


def phone(rng: Generator, joints_m: Array) -> Body:
    offsets_m = np.array([(0, 0, 0), (0.04, 0, 0.14), (-0.012, 0, 0.04), (0.02, 0, 0.13)])
    back_m, screen_m = (joints_m[_RIGHT_HAND] + offsets_m).reshape(2, 2, 3)
    back = slab(back_m[0], back_m[1], 0.055 * Y, 0.025, _BLACK)
    return joined([back, slab(screen_m[0], screen_m[1], 0.04 * Y, 0.018, 2 * _WHITE)])


def bag(rng: Generator, joints_m: Array) -> Body:
    hand_m = joints_m[_LEFT_HAND]
    cloth = draw_colour(rng, value=(0.1, 0.45), saturation=(0.1, 0.6))
    sack = slab(hand_m - 0.16 * Z, hand_m - 0.34 * Z, 0.19 * unit(X + 0.6 * Y), 0.085, cloth)
    return joined([sack, rod(hand_m, hand_m - 0.1 * Z, 0.015, cloth)])


def loot(rng: Generator, joints_m: Array) -> Body:
    """A garment on its way from the right hand into the bag."""
    cloth = draw_colour(rng, value=(0.8, 1), saturation=(0.1, 0.6), hue=_UNLIKE_SKIN)
    mouth_m = joints_m[_LEFT_HAND] - 0.12 * Z
    return slab(joints_m[_RIGHT_HAND], mouth_m, 0.14 * Y, 0.04, cloth)


def garment(rng: Generator, joints_m: Array) -> Body:
    """Held out by its shoulders."""
    left_m, right_m, cloth = joints_m[_LEFT_HAND], joints_m[_RIGHT_HAND], _cloth(rng)
    top_m, across = (left_m + right_m) / 2, unit(left_m - right_m)
    body = slab(top_m - 0.04 * Z, top_m - rng.uniform(0.55, 0.85) * Z, 0.24 * across, 0.05, cloth)
    sleeves = [
        rod(top_m + 0.2 * side * across, top_m + 0.36 * side * across - 0.3 * Z, 0.055, cloth)
        for side in (-1, 1)
    ]
    return joined([body, *sleeves])


def pullover(rng: Generator, joints_m: Array) -> Body:
    """An outer layer, drawn up the back and over the head."""
    left_m, right_m, cloth = joints_m[_LEFT_HAND], joints_m[_RIGHT_HAND], _cloth(rng)
    top_m = (left_m + right_m) / 2
    nape_m = joints_m[Joint.CHEST] - 0.13 * X
    sleeves = [
        rod(hand_m, hand_m * (1, 1.7, 1) - 0.3 * Z, 0.055, cloth) for hand_m in (left_m, right_m)
    ]
    return joined([slab(top_m, nape_m, 0.27 * Y, 0.06, cloth), *sleeves])


def jacket(rng: Generator, joints_m: Array) -> Body:
    """Half on: over the right arm, and hanging from it."""
    shoulder_m, elbow_m, wrist_m = joints_m[Joint.SHOULDER + RIGHT : Joint.FINGERS + RIGHT]
    cloth = _cloth(rng)
    hanging = slab(elbow_m, elbow_m - 0.6 * Z, 0.22 * unit(wrist_m - shoulder_m), 0.05, cloth)
    return joined(
        [hanging, rod(shoulder_m, elbow_m, 0.07, cloth), rod(elbow_m, wrist_m, 0.06, cloth)]
    )


def towel(rng: Generator, joints_m: Array) -> Body:
    return rod(joints_m[_LEFT_HAND], joints_m[_RIGHT_HAND], 0.055, _WHITE)


def hanging_towel(rng: Generator, joints_m: Array) -> Body:
    hand_m = joints_m[_LEFT_HAND]
    return slab(hand_m, hand_m - 0.42 * Z, 0.12 * unit(X + Y), 0.035, _WHITE)


def sponge(rng: Generator, joints_m: Array) -> Body:
    hand_m = joints_m[_RIGHT_HAND]
    return rod(hand_m, hand_m + 0.05 * Z, 0.075, np.array([0.95, 0.85, 0.3]))


def lather(rng: Generator, joints_m: Array) -> Body:
    return rod(joints_m[Joint.HEAD] + 0.04 * Z, joints_m[Joint.HEAD] + 0.06 * Z, 0.1, _WHITE)


def makeup(rng: Generator, joints_m: Array) -> Body:
    brush = rod(
        joints_m[_RIGHT_HAND], joints_m[Joint.CHIN] + 0.06 * X, 0.018, np.array([0.7, 0, 0.05])
    )
    compact = rod(joints_m[_LEFT_HAND], joints_m[_LEFT_HAND] + 0.04 * Z, 0.05, _cloth(rng))
    return joined([brush, compact])


def syringe(rng: Generator, joints_m: Array) -> Body:
    elbow_m = joints_m[Joint.ELBOW]
    upper_m = unit(joints_m[Joint.SHOULDER] - elbow_m)
    band = rod(elbow_m + 0.1 * upper_m, elbow_m + 0.11 * upper_m, 0.062, np.array([0.9, 0.3, 0.02]))
    return joined([band, rod(joints_m[_RIGHT_HAND] + 0.1 * Z, elbow_m + 0.06 * X, 0.016, _WHITE)])


def packet(rng: Generator, joints_m: Array) -> Body:
    return rod(joints_m[_RIGHT_HAND], joints_m[_RIGHT_HAND] + (0.06, 0, 0.03), 0.05, 1.3 * _WHITE)


def bar(rng: Generator, joints_m: Array) -> Body:
    hand_m = joints_m[_RIGHT_HAND]
    tip_m = hand_m + 0.55 * unit(np.array([rng.uniform(-1, -0.4), rng.uniform(-0.6, 0), 0.3]))
    return rod(hand_m, tip_m, 0.032, 2 * _BLACK)


def litter(rng: Generator, at: Place, count: int, size_m: float) -> Body:
    """Dark and pale bits on the floor."""
    bits = []
    for index in range(count):
        start_m = at.to_world(rng.uniform((-0.25, -0.5, 0.02), (0.25, 0.5, 0.02)))
        along = unit(rng.normal(size=3) * (1, 1, 0)) * size_m * rng.uniform(0.6, 1.4)
        colour = _WHITE if index % 2 else 3 * _BLACK
        bits.append(slab(start_m, start_m + along, 0.4 * cross(along, Z), 0.018, colour))
    return joined(bits)


def breakage(rng: Generator, front: Place, height_m: float) -> Body:
    """A hole with cracks in a fixture's front, and its shards on the floor."""
    hole_m = np.array([0, rng.uniform(-0.1, 0.1), height_m])
    across_m = front.to_world(0.14 * Y) - front.to_world(0 * Y)
    low_m, high_m = front.to_world([hole_m - 0.08 * Z, hole_m + 0.08 * Z])
    parts = [slab(low_m, high_m, across_m, 0.03, _BLACK)]
    for angle in np.arange(6) * np.pi / 3 + rng.uniform(0, 0.8, 6):
        tip_m = hole_m + rng.uniform(0.22, 0.36) * np.array([0, np.cos(angle), np.sin(angle)])
        parts.append(rod(front.to_world(hole_m), front.to_world(tip_m), 0.014, _BLACK))
    return joined([*parts, litter(rng, front.moved(0.55), 7, 0.2)])


def water(rng: Generator, under: Place) -> Body:
    jets = []
    for angle in np.arange(8) * np.pi / 4 + rng.uniform(0, 0.6, 8):
        outward = np.array([np.cos(angle), np.sin(angle), 0])
        top_m, foot_m = 0.07 * outward + SHOWER_HEAD_M * Z, rng.uniform(0.15, 0.3) * outward
        start_m, end_m = under.to_world([top_m, foot_m + rng.uniform(0, 0.6) * Z])
        jets.append(rod(start_m, end_m, 0.006, _WATER))
    return joined(jets)


def _cloth(rng: Generator) -> Array:
    value = (0.15, 0.45) if rng.random() < 0.6 else (0.85, 1)
    return draw_colour(rng, value=value, saturation=(0.3, 0.8), hue=_UNLIKE_SKIN)
