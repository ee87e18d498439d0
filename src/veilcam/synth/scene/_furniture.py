"""Furniture made of boxes. A piece is built with its back at x = 0, facing along x."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._colours import Range, draw_colour, draw_wood
from veilcam.synth._geometry import Array


@dataclass(frozen=True, eq=False)
class Part:
    x_m: Range
    y_m: Range
    z_m: Range
    colour: Array
    glows: bool = False


@dataclass(frozen=True)
class Piece:
    parts: list[Part]
    seat_height_m: float = 0.0  # 0 if it is no seat
    play_m: float = 0.0  # how far from the middle one may sit
    pillow_side: int = 0  # 1 if a pillow is to the left of someone sitting, -1 to the right

    @property
    def depth_m(self) -> float:
        return max(part.x_m[1] for part in self.parts)

    @property
    def half_width_m(self) -> float:
        return max(max(-part.y_m[0], part.y_m[1]) for part in self.parts)


def chair(rng: np.random.Generator) -> Piece:
    wood, seat_m = draw_wood(rng), rng.uniform(0.42, 0.48)
    cover = draw_fabric(rng) if rng.random() < 0.6 else wood
    parts = [
        Part((0, 0.46), (-0.24, 0.24), (seat_m - 0.06, seat_m), cover),
        Part((0, 0.04), (-0.24, 0.24), (seat_m, rng.uniform(0.8, 1.0)), wood),
    ]
    return Piece(parts + legs(0.46, 0.24, seat_m - 0.06, wood), seat_m)


def sofa(rng: np.random.Generator) -> Piece:
    cover, seat_m, half_m = draw_fabric(rng), rng.uniform(0.4, 0.46), rng.uniform(0.6, 0.95)
    parts = [
        Part((0, 0.74), (-half_m, half_m), (0, seat_m - 0.13), 0.7 * cover),
        Part((0, 0.22), (-half_m, half_m), (0, rng.uniform(0.78, 0.95)), 0.9 * cover),
    ]
    for sign in (-1, 1):
        arm_m, cushion_m = _span(sign, half_m, half_m + 0.15), _span(sign, 0.01, half_m)
        parts.append(Part((0, 0.74), arm_m, (0, seat_m + 0.15), 0.85 * cover))
        parts.append(Part((0.22, 0.76), cushion_m, (seat_m - 0.13, seat_m), cover))
    return Piece(parts, seat_m, play_m=half_m - 0.36)


def bed(rng: np.random.Generator) -> Piece:
    """Its long side is to the wall."""
    wood, top_m, depth_m = draw_wood(rng), rng.uniform(0.42, 0.52), rng.uniform(0.9, 1.15)
    linen, side = (
        draw_colour(rng, value=(0.8, 0.95), saturation=(0, 0.12)),
        int(rng.choice((-1, 1))),
    )
    parts = [
        Part((0, depth_m - 0.02), (-1.03, 1.03), (0, top_m - 0.2), wood),
        Part((0, depth_m), _span(side, 0.45, 1.02), (top_m - 0.2, top_m - 0.01), linen),
        Part((0, depth_m), _span(side, -1.02, 0.45), (top_m - 0.24, top_m), draw_fabric(rng)),
        Part((0.2, depth_m - 0.15), _span(side, 0.62, 0.97), (top_m - 0.01, top_m + 0.07), linen),
        Part((0, depth_m), _span(side, 1.02, 1.07), (0, top_m + rng.uniform(0.1, 0.35)), wood),
    ]
    return Piece(parts, top_m, play_m=0.05, pillow_side=side)


def table(rng: np.random.Generator) -> Piece:
    wood = draw_wood(rng)
    depth_m, half_m, top_m = rng.uniform((0.45, 0.3, 0.45), (0.7, 0.65, 0.78))
    parts = [
        Part((0, depth_m), (-half_m, half_m), (top_m - 0.04, top_m), wood),
        Part((0.1, 0.3), (-0.2, 0.05), (top_m, top_m + rng.uniform(0.04, 0.3)), draw_fabric(rng)),
    ]
    return Piece(parts + legs(depth_m, half_m, top_m - 0.04, wood))


def cupboard(rng: np.random.Generator) -> Piece:
    """With drawers, or with rows of books."""
    wood, books = draw_wood(rng), rng.random() < 0.5
    depth_m, half_m, top_m = rng.uniform((0.3, 0.3, 0.7), (0.5, 0.6, 2.0))
    parts = [Part((0, depth_m), (-half_m, half_m), (0, top_m), wood)]
    for z_m in np.arange(0.08, top_m - 0.3, 0.38):
        front = draw_fabric(rng) * 0.5 if books else 0.7 * wood
        across_m = (0.05 - half_m, half_m - 0.05)
        parts.append(Part((depth_m, depth_m + 0.01), across_m, (z_m, z_m + 0.3), front))
    return Piece(parts)


def door(rng: np.random.Generator) -> Piece:
    wood = draw_wood(rng)
    frame = Part((0, 0.02), (-0.48, 0.48), (0, 2.08), 0.6 * wood)
    return Piece([frame, Part((0, 0.03), (-0.41, 0.41), (0, 2.01), wood)])


def window(rng: np.random.Generator) -> Piece:
    half_m, sill_m, top_m = rng.uniform((0.4, 0.8, 1.9), (0.9, 1.1, 2.25))
    sky = draw_colour(rng, value=(0.85, 1), saturation=(0, 0.3), hue=(0.52, 0.62))
    sky *= 0.02 if rng.random() < 0.2 else 1.2  # night or day
    parts = [Part((0, 0.03), (-half_m, half_m), (sill_m, top_m), np.full(3, 0.7))]
    cloth, curtains = draw_fabric(rng), rng.random() < 0.5
    for sign in (-1, 1):
        pane_m = _span(sign, 0.025, half_m - 0.06)
        parts.append(Part((0, 0.04), pane_m, (sill_m + 0.06, top_m - 0.06), sky, glows=True))
        if curtains:
            curtain_m = _span(sign, half_m - 0.05, half_m + 0.22)
            parts.append(Part((0, 0.06), curtain_m, (sill_m - 0.2, top_m + 0.1), cloth))
    return Piece(parts)


def picture(rng: np.random.Generator) -> Piece:
    half_m, low_m, high_m = rng.uniform((0.2, 1.15, 1.65), (0.45, 1.35, 1.9))
    frame = Part((0, 0.02), (-half_m, half_m), (low_m, high_m), draw_wood(rng) * 0.5)
    canvas_m = (0.04 - half_m, half_m - 0.04)
    return Piece(
        [frame, Part((0, 0.03), canvas_m, (low_m + 0.04, high_m - 0.04), draw_fabric(rng))]
    )


def rug(rng: np.random.Generator) -> Piece:
    depth_m, half_m = rng.uniform((1.2, 0.7), (2.0, 1.3))
    border = Part((0, depth_m), (-half_m, half_m), (0, 0.002), draw_fabric(rng))
    field = Part(
        (0.15, depth_m - 0.15), (0.15 - half_m, half_m - 0.15), (0, 0.004), draw_fabric(rng)
    )
    return Piece([border, field])


def draw_fabric(rng: np.random.Generator) -> Array:
    return draw_colour(rng, value=(0.3, 0.8), saturation=(0.08, 0.55))


def _span(sign: int, inner_m: float, outer_m: float) -> Range:
    return (inner_m, outer_m) if sign > 0 else (-outer_m, -inner_m)


def legs(depth_m: float, half_m: float, top_m: float, colour: Array) -> list[Part]:
    return [
        Part((x_m, x_m + 0.045), _span(sign, half_m - 0.045, half_m), (0, top_m), colour)
        for x_m in (0, depth_m - 0.045)
        for sign in (-1, 1)
    ]
