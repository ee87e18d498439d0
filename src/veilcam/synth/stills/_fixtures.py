"""Fixtures of washrooms. Each is built with its back at x = 0, facing along x."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from veilcam.synth._colours import draw_colour, draw_wood
from veilcam.synth._geometry import Array
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._furniture import Part, Piece, draw_fabric

SEAT_M, SHOWER_HEAD_M, SHOWER_REACH_M = 0.43, 2.0, 0.45
_CHINA, _STEEL, _DARK = np.full(3, 0.9), np.full(3, 0.16), np.full(3, 0.03)


@dataclass(frozen=True)
class Fixture:
    piece: Piece
    uses: dict[str, float] = field(default_factory=dict)  # each, and how far from the back


def draw_panel(rng: Generator) -> Array:
    return draw_colour(rng, value=(0.55, 0.88), saturation=(0.05, 0.4))


def cubicle(rng: Generator, panel: Array, top_m: float, *, is_open: bool) -> Fixture:
    """A toilet stall or, when shut, any cubicle. Its panels stop short of the floor."""
    half_m, depth_m, panels_m = rng.uniform(0.43, 0.48), 0.95, (0.2, top_m)
    parts = [Part((0, depth_m), side_m, panels_m, panel) for side_m in _edges(half_m, 0.03)]
    parts += [
        Part((depth_m - 0.03, depth_m + 0.02), side_m, (0, top_m), 0.35 * panel)
        for side_m in _edges(half_m, 0.05)
    ]
    if is_open:
        parts.append(Part((0, 0.18), (-0.21, 0.21), (0.4, 0.85), _CHINA))
        parts.append(Part((0.1, 0.5), (-0.12, 0.12), (0, 0.3), 0.8 * _CHINA))
        parts.append(Part((0.1, 0.6), (-0.19, 0.19), (0.3, SEAT_M), _CHINA))
        return Fixture(Piece(parts), {"toilet": 0.6})
    parts.append(Part((depth_m - 0.03, depth_m), (-half_m, half_m), panels_m, panel))
    parts.append(Part((depth_m, depth_m + 0.02), (0.24, 0.32), (0.98, 1.06), _CHINA))
    return Fixture(Piece(parts), dict.fromkeys(("partition", "wall", "breakable"), depth_m))


def sink(rng: Generator) -> Fixture:
    """Under a mirror, on a counter or a pedestal."""
    half_m = rng.uniform(0.28, 0.33)
    parts = [
        Part((0, 0.44), (-0.26, 0.26), (0.7, 0.86), _CHINA),
        Part((0.13, 0.39), (-0.19, 0.19), (0.85, 0.862), 0.45 * _CHINA),
        Part((0.04, 0.2), (-0.02, 0.02), (0.93, 0.97), _STEEL),
        Part((0.04, 0.08), (-0.02, 0.02), (0.86, 0.95), _STEEL),
        *_mirror(rng, half_m - 0.03, 1.1, 1.8),
    ]
    if rng.random() < 0.6:
        parts.append(Part((0, 0.47), (-half_m, half_m), (0.66, 0.82), 0.4 * draw_panel(rng)))
    else:
        parts.append(Part((0, 0.25), (-0.09, 0.09), (0, 0.7), _CHINA))
    return Fixture(Piece(parts), {"sink": 0.45, "breakable": 0.04})


def dryer(rng: Generator) -> Fixture:
    shell = _CHINA * rng.uniform(0.2, 1)
    vent = Part((0.04, 0.19), (-0.07, 0.07), (1.07, 1.14), _DARK)
    return Fixture(Piece([Part((0, 0.17), (-0.14, 0.14), (1.1, 1.38), shell), vent]))


def entrance(rng: Generator) -> Fixture:
    paint = draw_panel(rng)
    parts = [
        Part((0, 0.02), (-0.46, 0.46), (0, 2.08), 0.15 * paint),
        Part((0, 0.03), (-0.39, 0.39), (0, 2.01), 0.8 * paint),
        Part((0, 0.04), (-0.1, 0.1), (1.5, 1.72), 2 * _DARK),  # the sign
        Part((0, 0.07), (0.22, 0.35), (1.0, 1.04), _DARK),
    ]
    return Fixture(Piece(parts), {"entrance": 0.04})


def lockers(rng: Generator) -> Fixture:
    """Two tiers, with a bench before them."""
    paint, wood, top_m = draw_panel(rng), draw_wood(rng), rng.uniform(1.7, 1.9)
    half_m = rng.uniform(0.45, 0.54)
    parts = [Part((0, 0.3), (-half_m, half_m), (0, top_m), 0.2 * paint)]
    for left_m in np.linspace(-half_m, half_m, 4)[:-1]:
        door_m = (left_m + 0.02, left_m + 2 * half_m / 3 - 0.02)
        for tier_m in ((0.45, 1.08), (1.13, top_m - 0.04)):
            parts.append(Part((0.3, 0.31), door_m, tier_m, paint))
    parts.append(Part((0.3, 0.62), (-half_m, half_m), (SEAT_M - 0.05, SEAT_M), wood))
    parts += furniture.legs(0.6, half_m, SEAT_M - 0.05, _STEEL)
    return Fixture(Piece(parts), {"bench": 0.62, "breakable": 0.32})


def booth(rng: Generator) -> Fixture:
    """A fitting booth with its curtain drawn."""
    half_m, top_m, cloth = rng.uniform(0.4, 0.48), rng.uniform(1.85, 2.0), draw_fabric(rng)
    parts = [Part((0, 0.8), side_m, (0, top_m), 0.6 * _CHINA) for side_m in _edges(half_m, 0.03)]
    parts.append(Part((0.75, 0.79), (-half_m, half_m), (top_m - 0.04, top_m), _STEEL))
    folds_m = np.linspace(-half_m, half_m, 8)
    for index in range(7):
        back_m, shade = (0.72, 0.6) if index % 2 else (0.75, 1.0)
        fold_m = (folds_m[index], folds_m[index + 1])
        parts.append(Part((back_m, back_m + 0.04), fold_m, (0.15, top_m - 0.06), shade * cloth))
    return Fixture(Piece(parts), {"wall": 0.8})


def rack(rng: Generator) -> Fixture:
    half_m, rail_m = rng.uniform(0.38, 0.46), rng.uniform(1.45, 1.6)
    parts = [Part((0.24, 0.27), side_m, (0, rail_m), _STEEL) for side_m in _edges(half_m, 0.03)]
    parts.append(Part((0.24, 0.27), (-half_m, half_m), (rail_m - 0.03, rail_m), _STEEL))
    for y_m in np.linspace(0.08 - half_m, half_m - 0.15, 5):
        hang_m = (rng.uniform(0.45, 0.85), rail_m - 0.08)
        parts.append(Part((0.05, 0.46), (y_m, y_m + 0.07), hang_m, draw_fabric(rng)))
    return Fixture(Piece(parts), {"rack": 0.46})


def long_mirror(rng: Generator) -> Fixture:
    parts = _mirror(rng, rng.uniform(0.28, 0.36), 0.2, rng.uniform(1.8, 1.95))
    return Fixture(Piece(parts), dict.fromkeys(("mirror", "breakable"), 0.04))


def shower(rng: Generator, panel: Array | None) -> Fixture:
    """A head, a tap and a drain; with a `panel`, also a partition on its right."""
    half_m, reach_m, head_m = rng.uniform(0.43, 0.48), SHOWER_REACH_M, SHOWER_HEAD_M
    parts = [
        Part((0, 0.04), (-0.02, 0.02), (1.05, head_m + 0.08), _STEEL),
        Part((0, reach_m), (-0.02, 0.02), (head_m + 0.04, head_m + 0.08), _STEEL),
        Part((reach_m - 0.1, reach_m + 0.1), (-0.1, 0.1), (head_m, head_m + 0.04), _STEEL),
        Part((0, 0.08), (-0.11, 0.11), (1.02, 1.12), _STEEL),
        Part((0, 0.9), (-half_m, half_m), (0, 0.002), 0.65 * _CHINA),
        Part((reach_m - 0.08, reach_m + 0.08), (-0.08, 0.08), (0, 0.004), _DARK),
    ]
    if panel is not None:
        parts.append(Part((0, 0.6), (-half_m, 0.04 - half_m), (0.15, 1.6), panel))
    return Fixture(Piece(parts), {"shower": reach_m, "breakable": 0.06})


def _mirror(rng: Generator, half_m: float, low_m: float, high_m: float) -> list[Part]:
    glass = draw_colour(rng, value=(0.8, 0.95), saturation=(0.08, 0.2), hue=(0.5, 0.6))
    glass_m = (0.04 - half_m, half_m - 0.04)
    return [
        Part((0, 0.02), (-half_m, half_m), (low_m, high_m), 2 * _DARK),
        Part((0, 0.03), glass_m, (low_m + 0.04, high_m - 0.04), glass, glows=True),
    ]


def _edges(half_m: float, thick_m: float) -> list[tuple[float, float]]:
    return [(-half_m, thick_m - half_m), (half_m - thick_m, half_m)]
