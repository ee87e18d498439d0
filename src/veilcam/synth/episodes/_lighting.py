"""Light that changes: lamps, exposure steps and infrared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilcam.synth._geometry import Array, unit
from veilcam.synth.scene._rooms import Light, Room, draw_light


@dataclass(frozen=True, eq=False)
class Look:
    """How the room appears from some time on."""

    from_s: float
    fade_s: float
    light: Light
    level: float = 1.0
    infrared: Array | None = None  # the weights of red, green and blue in its grey


def draw_looks(rng: np.random.Generator, room: Room, changes_s: Sequence[float]) -> list[Look]:
    looks = [Look(-np.inf, 1, _lowered(rng, room.light), _draw_level(rng))]
    for time_s in changes_s:
        draw, level = rng.random(), _draw_level(rng, dim=0.5)
        fade_s = 1e-3 if rng.random() < 0.7 else rng.uniform(0.2, 2)
        if draw < 0.25:  # an exposure step
            level = np.clip(looks[-1].level * np.exp(rng.uniform(-0.8, 0.8)), 0.08, 1.6)
            looks.append(replace(looks[-1], from_s=time_s, fade_s=fade_s, level=level))
        elif draw < 0.5:  # the camera's own lamps
            eye_m = room.camera.position_m
            towards = unit(np.array([*(eye_m - room.size_m / 2)[:2], 2.0]))
            light = replace(draw_light(rng, room.size_m), towards=towards, brightest_m=eye_m[:2])
            looks.append(Look(time_s, 1e-3, light, level, rng.dirichlet((0.5, 0.3, 0.3))))
        else:
            looks.append(Look(time_s, fade_s, _lowered(rng, draw_light(rng, room.size_m)), level))
    return looks


def _draw_level(rng: np.random.Generator, dim: float = 0.15) -> float:
    """Against a well exposed picture. The share `dim` is too dark for the camera to make up for."""
    return float(np.exp(rng.uniform(-2.5, -0.6) if rng.random() < dim else rng.uniform(-0.6, 0.45)))


def _lowered(rng: np.random.Generator, light: Light) -> Light:
    """At times as from a window or a table lamp, which throws shadows on the walls."""
    if rng.random() < 0.65:
        return light
    return replace(light, towards=unit(light.towards * (1, 1, rng.uniform(0.2, 0.5))))
