"""What makes a room look lived in: more along its walls, and strong contrasts between things."""

from dataclasses import replace

import numpy as np

from veilcam.synth._geometry import Array, Place
from veilcam.synth._streams import pick
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._furniture import Part, Piece, draw_fabric
from veilcam.synth.scene._rooms import Room

_BEFORE_A_SEAT_M = 1.1  # stays clear


def furnish_more(rng: np.random.Generator, room: Room) -> Room:
    """With up to five more pieces against its walls, none of them a seat or in a seat's way."""
    width_m, depth_m, _ = room.size_m
    walls = (
        (Place(0, depth_m / 2, 0), depth_m / 2),
        (Place(width_m, depth_m / 2, 180), depth_m / 2),
        (Place(width_m / 2, 0, 90), width_m / 2),
        (Place(width_m / 2, depth_m, -90), width_m / 2),
    )
    pieces = list(room.pieces)
    taken_m = [_footprint(place, piece) for place, piece in pieces if piece.parts[0].z_m[1] > 0.01]
    for _ in range(rng.integers(2, 6)):
        piece = pick(rng, counter, pile, pile, coats, doorway, standard_lamp, furniture.cupboard)(
            rng
        )
        wall, half_m = pick(rng, *walls)
        place = wall.moved(0, rng.uniform(-1, 1) * (half_m - piece.half_width_m))
        low_m, high_m = footprint_m = _footprint(place, piece)
        if not any(((low_m < other[1]) & (high_m > other[0])).all() for other in taken_m):
            pieces.append((place, piece))
            taken_m.append(footprint_m)
    return replace(room, pieces=pieces)


def recoloured(rng: np.random.Generator, room: Room) -> Room:
    """With furniture from nearly black to white, and windows too bright for the camera."""
    daylight = np.exp(rng.uniform(0, 2))

    def painted(piece: Piece) -> Piece:
        gain = np.exp(rng.uniform(-2.4, 1.2)) if rng.random() < 0.7 else 1
        parts = [
            replace(
                part,
                colour=part.colour * daylight
                if part.glows
                else np.minimum(part.colour * gain, 0.9),
            )
            for part in piece.parts
        ]
        return replace(piece, parts=parts)

    floor = replace(room.floor, colour=room.floor.colour * np.exp(rng.uniform(-1, 0.2)))
    return replace(room, floor=floor, pieces=[(at, painted(piece)) for at, piece in room.pieces])


def counter(rng: np.random.Generator) -> Piece:
    """With a worktop, and cupboards above it."""
    half_m, front = rng.uniform(0.5, 1.1), draw_fabric(rng)
    return Piece(
        [
            Part((0, 0.56), (-half_m, half_m), (0, 0.86), front),
            Part((0, 0.6), (-half_m, half_m), (0.86, 0.9), draw_fabric(rng)),
            Part((0, 0.32), (-half_m, half_m), (1.45, 2.1), front),
        ]
    )


def pile(rng: np.random.Generator) -> Piece:
    """Of boxes, bags or laundry."""
    parts, low_m = [], 0.0
    for _ in range(rng.integers(1, 4)):
        depth_m, left_m, right_m, tall_m = rng.uniform((0.2, 0.1, 0.1, 0.12), (0.5, 0.4, 0.4, 0.45))
        parts.append(
            Part((0, depth_m), (-right_m, left_m), (low_m, low_m + tall_m), draw_fabric(rng))
        )
        low_m += tall_m
    return Piece(parts)


def coats(rng: np.random.Generator) -> Piece:
    """On hooks, about as large as somebody who stands there."""
    return Piece(
        [
            Part((0, 0.1), (y_m, y_m + 0.36), (rng.uniform(0.5, 1.1), 1.75), draw_fabric(rng))
            for y_m in (-0.38, 0.02)[: rng.integers(1, 3)]
        ]
    )


def doorway(rng: np.random.Generator) -> Piece:
    """Open to an unlit room."""
    return Piece([Part((0, 0.02), (-0.42, 0.42), (0, 2.02), np.full(3, rng.uniform(0.01, 0.1)))])


def standard_lamp(rng: np.random.Generator) -> Piece:
    top_m = rng.uniform(1.1, 1.6)
    pole = Part((0.16, 0.2), (-0.02, 0.02), (0, top_m), draw_fabric(rng))
    shade = Part(
        (0.03, 0.33),
        (-0.15, 0.15),
        (top_m, top_m + 0.25),
        np.full(3, 0.8),
        glows=rng.random() < 0.5,
    )
    return Piece([pole, shade])


def _footprint(place: Place, piece: Piece) -> Array:
    """The least and the greatest x and y."""
    depth_m, half_m = (
        piece.depth_m + _BEFORE_A_SEAT_M * bool(piece.seat_height_m),
        piece.half_width_m,
    )
    corners_m = place.to_world([(x, y, 0) for x in (0, depth_m) for y in (-half_m, half_m)])[:, :2]
    return np.stack([corners_m.min(0), corners_m.max(0)])
