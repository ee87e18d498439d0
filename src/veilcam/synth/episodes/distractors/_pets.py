"""A cat or a dog that walks, runs, jumps on and off furniture, lies down and stays."""

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array, Place, rotation, wrap_deg
from veilcam.synth.episodes.distractors._setting import (
    Prop,
    Setting,
    capsules,
    interpolated,
    placed,
)
from veilcam.synth.scene._body import Body

# Trunk, neck, head, tail and four legs, in heights at the shoulder, facing along x.
_PAWS = ((0.42, 0.11), (0.42, -0.11), (-0.42, -0.11), (-0.42, 0.11))
_STANDING = np.array(
    [
        ((-0.42, 0, 0.76), (0.38, 0, 0.74)),
        ((0.45, 0, 0.82), (0.7, 0, 1.08)),
        ((0.72, 0, 1.12), (0.95, 0, 1.04)),
        ((-0.58, 0, 0.85), (-1.05, 0, 1.05)),
        *(((x, y, 0.66), (x, y, 0.05)) for x, y in _PAWS),
    ]
)
_LYING = np.array(
    [
        ((-0.42, 0, 0.2), (0.38, 0, 0.23)),
        ((0.45, 0, 0.25), (0.68, 0.1, 0.28)),
        ((0.7, 0.12, 0.28), (0.9, 0.25, 0.16)),
        ((-0.58, 0, 0.12), (-0.85, 0.4, 0.05)),
        *(((x, y, 0.14), (x + 0.25, y + 0.42, 0.05)) for x, y in _PAWS),
    ]
)
_RADII = np.array([(0.2, 0.25), (0.17, 0.13), (0.16, 0.08), (0.06, 0.035), *[(0.1, 0.05)] * 4])
_STRIDE = 1.8


def pet(setting: Setting) -> Prop:
    rng = setting.rng
    height_m = rng.uniform(0.22, 0.3) if rng.random() < 0.45 else rng.uniform(0.3, 0.68)
    radii_m = _RADII * height_m * rng.uniform(0.9, 1.3)
    fur = draw_colour(rng, value=(0.06, 0.95), saturation=(0, 0.5), hue=(0.05, 0.11))
    colours = fur * rng.uniform(0.6, 1, (len(_RADII), 1))
    keys = _roam(setting)
    travelled_m = np.cumsum(np.linalg.norm(np.diff(keys[:, 1:4], axis=0, prepend=0), axis=1))
    keys = np.column_stack([keys, travelled_m])

    def at(times_s: Array) -> Body:
        now = interpolated(times_s, keys[:, 0], keys)
        heading_deg, lying, gone_m = now[:, 4:].T
        local = _STANDING + lying[:, None, None, None] * (_LYING - _STANDING)
        swing = 0.3 * np.sin(2 * np.pi * gone_m / (_STRIDE * height_m)) * (1 - lying)
        local[:, 4:, 1, 0] += swing[:, None] * (1, -1, 1, -1)
        local[:, 3, 1, 1] += 0.2 * np.sin(7 * times_s) * (1 - lying)
        ends_m = placed(local * height_m, now[:, 1:4], rotation("z", heading_deg[:, None]))
        return capsules(ends_m, radii_m, colours)

    return at


def _roam(setting: Setting) -> Array:
    """Keys of time, x, y, z, heading, and how far it is lying."""
    rng, spots_m = setting.rng, setting.on_floor(12)
    start_s = setting.begin_s - rng.uniform(2, 14)
    keys = [np.array([start_s, *spots_m[-1], rng.uniform(-180, 180), 0])]
    longest_rest_s = min(120, setting.end_s - setting.begin_s)

    def wait(seconds: float, turn_deg: float = 0, lying: float = 0) -> None:
        keys.append(np.append(np.add(keys[-1][:5], (seconds, 0, 0, 0, turn_deg)), lying))

    def go(to_m: Array, speed_m_s: float, leap_m: float = 0) -> None:
        way_m = to_m - keys[-1][1:4]
        wait(0.3, wrap_deg(np.degrees(np.arctan2(way_m[1], way_m[0])) - keys[-1][4]))
        half_s = np.linalg.norm(way_m) / speed_m_s / 2 + 0.01
        for rise_m in (leap_m, -leap_m):
            keys.append(keys[-1] + (half_s, *way_m[:2] / 2, way_m[2] / 2 + rise_m, 0, 0))

    def rest() -> None:
        wait(rng.uniform(0.3, 1.2), lying=1)
        wait(rng.uniform(1, longest_rest_s + 1), lying=1)
        wait(0.6)

    def before(edge: Place, ahead_m: float, height_m: float) -> Array:
        return edge.to_world((ahead_m, 0, height_m))

    while keys[-1][0] < setting.end_s:
        speed_m_s = rng.uniform(0.4, 1.1) if rng.random() < 0.7 else rng.uniform(1.5, 3.2)
        if rng.random() < 0.25:
            edge, height_m = setting.on_seat()
            go(before(edge, 0.5, 0), speed_m_s)
            go(before(edge, -0.25, height_m), 2, 0.25)
            if rng.random() < 0.5:
                rest()
            go(before(edge, 0.7, 0), 2.2, 0.25)
        else:
            go(spots_m[rng.integers(len(spots_m))], speed_m_s)
        if rng.random() < 0.4:
            rest()
        else:
            wait(rng.uniform(0.1, 1.5))
    return np.array(keys)
