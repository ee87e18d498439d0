"""Light that falls on part of a room: from screens, the sun and lamps."""

from collections.abc import Callable

import numpy as np

from veilcam.synth._geometry import Array, Place, smoothstep
from veilcam.synth.episodes.distractors._setting import Setting
from veilcam.synth.motions._timeline import wander
from veilcam.synth.scene._furniture import Part, Piece

# Changes radiance (instants, height, width, channels), given times and points (height, width, 3).
Glow = Callable[[Array, Array, Array], None]

_SHOTS, _WAVES = 64, 4
_SUN_M_S = 2e-4


def screen(setting: Setting) -> tuple[tuple[Place, Piece], Glow]:
    """Its pictures drift and cut, and light the room a little."""
    rng, wall = setting.rng, setting.on_wall()
    half_m, middle_m, spill = rng.uniform((0.3, 0.7, 0.1), (0.75, 1.4, 1.2))
    halves_m = np.array([half_m, half_m * 9 / 16])
    heights_m = (middle_m - halves_m[1], middle_m + halves_m[1])
    panel = Piece([Part((0, 0.09), (-half_m, half_m), heights_m, np.full(3, 0.01))])
    cuts_s = setting.moments_s((0.7, 5))
    waves = rng.normal(0, 2.5, (_SHOTS, _WAVES, 2))
    rates = rng.normal(size=(_SHOTS, _WAVES)) * rng.uniform(0, 3, (_SHOTS, 1))
    levels = np.exp(rng.uniform(-2.5, 0, _SHOTS))
    peak = np.exp(rng.uniform(-0.7, 0.9))

    def shine(radiance: Array, times_s: Array, points_m: Array) -> None:
        local_m = wall.to_local(points_m) - (0.09, 0, middle_m)
        across = local_m[..., 1:] / halves_m
        shown = (np.abs(local_m[..., 0]) < 0.02) & (np.abs(across) < 1).all(-1)
        shots = np.searchsorted(cuts_s, times_s) % _SHOTS
        phases = waves[shots] @ across[shown].T + (rates[shots] * times_s[:, None])[..., None]
        pictures = (1 + np.tanh(np.sin(phases).sum(1))) / 2 * levels[shots, None]
        reach = spill / (1 + (local_m**2).sum(-1) / 2)
        radiance *= 1 + np.multiply.outer(levels[shots], reach, dtype=np.float32)[..., None]
        radiance[:, shown] = peak * pictures[..., None]

    return (wall, panel), shine


def sun(setting: Setting) -> Glow:
    """The shape of a window, which creeps over floor and furniture and fades under clouds."""
    rng = setting.rng
    patch = setting.anywhere()
    halves_m, slant, strength = (
        rng.uniform((0.4, 0.25), (1.1, 0.6)),
        rng.uniform(0.5, 2),
        rng.uniform(1, 5),
    )
    clouds, cover = wander(rng, 1, (0.01, 0.15)), rng.uniform(0, 2)

    def shine(radiance: Array, times_s: Array, points_m: Array) -> None:
        x_m, y_m, z_m = np.moveaxis(patch.to_local(points_m), -1, 0)
        crept_m = np.sin(_SUN_M_S * (times_s - setting.begin_s))[:, None, None]
        along = smoothstep((halves_m[0] - np.abs(x_m + slant * z_m)) / 0.1)
        aside = smoothstep((halves_m[1] - np.abs(y_m - crept_m).astype(np.float32)) / 0.1)
        clear = (0.8 + cover * clouds(times_s)).clip(0, 1)[..., None]
        radiance *= (1 + strength * clear * along * aside)[..., None]

    return shine


def lamp(setting: Setting) -> Glow:
    """A steady pool of light on a wall."""
    at_m = setting.on_wall().to_world((0.3, 0, setting.rng.uniform(0.9, 2.3)))
    strength, reach_m = setting.rng.uniform((0.7, 0.4), (4, 1.2))

    def shine(radiance: Array, _: Array, points_m: Array) -> None:
        gain = 1 + strength / (1 + ((points_m - at_m) ** 2).sum(-1) / reach_m**2) ** 1.5
        radiance *= gain.astype(np.float32)[..., None]

    return shine
