"""Light that changes: lamps, exposure steps, infrared, and the flicker of screens and clouds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from veilcam.synth._geometry import Array, unit
from veilcam.synth.motions._timeline import wander
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._body import Body, dress
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Light, Room, draw_light

_POSES_AT_ONCE = 64
_GAMMA = 2.2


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


def filmed(
    rng: np.random.Generator,
    room: Room,
    looks: Sequence[Look],
    figures: Sequence[Figure],
    joints_m: Array,
    times_s: Array,
    size: tuple[int, int],
) -> Iterator[Array]:
    """Clear sRGB frames of this height and width, made as they are asked for."""
    height, width = size
    starts_s = [look.from_s for look in looks]
    flicker = wander(rng, 2, (0.05, rng.uniform(0.2, 2)))
    depth = 0.12 * max(0, rng.uniform(-2, 1))
    patches = cv2.resize(rng.normal(size=(3, 4, 2)), (width, height), interpolation=cv2.INTER_CUBIC)

    @lru_cache(2)
    def renderer(light: Light) -> Renderer:
        return Renderer(replace(room, light=light), width, height)

    def still(look: Look, bodies: list[Body]) -> Array:
        pixels = renderer(look.light).still(bodies)
        if look.infrared is not None:
            pixels = np.repeat((pixels @ look.infrared)[..., None] ** 0.8, 3, 2)
        return np.asarray(pixels * look.level ** (1 / _GAMMA))

    for first in range(0, len(times_s), _POSES_AT_ONCE):
        batch_s = times_s[first : first + _POSES_AT_ONCE]
        posed = list(map(dress, figures, joints_m[first : first + _POSES_AT_ONCE].swapaxes(0, 1)))
        for index, (time_s, swing) in enumerate(zip(batch_s, flicker(batch_s), strict=True)):
            bodies = [poses[index] for poses in posed]
            now = int(np.searchsorted(starts_s, time_s, "right")) - 1
            pixels = still(looks[now], bodies)
            if (fraction := (time_s - looks[now].from_s) / looks[now].fade_s) < 1:
                pixels = fraction * pixels + (1 - fraction) * still(looks[now - 1], bodies)
            shimmer = (1 + depth / _GAMMA * patches @ swing)[..., None]
            yield (pixels * shimmer).clip(0, 1).astype(np.float32)
