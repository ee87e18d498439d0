"""Rooms and bodies, more varied than those of `synth`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array, Place, smoothstep
from veilcam.synth._streams import pick
from veilcam.synth.episodes._clutter import furnish_more
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import Figure, draw_figure
from veilcam.synth.scene._furniture import Part, Piece
from veilcam.synth.scene._rooms import Room, Seat, _draw_floor, _draw_walls, draw_light, seats_of

Placed = tuple[Place, Piece]
_BEFORE_A_SEAT_M = 0.8  # is kept clear


def draw_set(rng: np.random.Generator) -> Room:
    """From a small bedroom to a hall, with a bed or a sofa. Its camera is yet to be placed."""
    size_m = np.array([*3.3 + 4.7 * rng.beta(1.3, 2.2, 2), rng.uniform(2.4, 3.2)])
    wanted = [pick(rng, _bed, _bed, _sofa), pick(rng, furniture.chair, furniture.chair, _armchair)]
    others = (
        *((_sofa, 0.25), (_armchair, 0.25), (furniture.chair, 0.5)),
        *((furniture.door, 0.7), (furniture.window, 0.8), (furniture.picture, 0.7)),
        *((furniture.table, 0.7), (furniture.cupboard, 0.7)),
        *((furniture.table, 0.3), (furniture.cupboard, 0.5)),
    )
    wanted += [make for make, chance in others if rng.random() < chance]
    pieces: list[Placed] = []
    taken: list[Array] = []
    for make in wanted:
        piece = make(rng)
        heights_m = [z_m for part in piece.parts for z_m in part.z_m]
        ahead_m = piece.depth_m + _BEFORE_A_SEAT_M * bool(piece.seat_height_m)
        across_m = -piece.half_width_m, piece.half_width_m
        corners_m = np.array([*product((0, ahead_m), across_m, (min(heights_m), max(heights_m)))])
        free = 0.6 if make is furniture.chair else 0.15 * (piece.depth_m > 0.5)
        for _ in range(4):
            place = _draw_place(rng, size_m, piece, free=rng.random() < free)
            placed_m = place.to_world(corners_m)
            low_m, high_m = placed_m.min(0), placed_m.max(0)
            if not any(((low_m < other[1]) & (high_m > other[0])).all() for other in taken):
                pieces.append((place, piece))
                taken.append(np.stack([low_m, high_m]))
                break
    if rng.random() < 0.45:
        middle = Place(size_m[0] / 2, size_m[1] / 2, pick(rng, 0, 90))
        pieces.append((middle.moved(*rng.uniform((-1.2, -0.3), (-0.4, 0.3))), furniture.rug(rng)))
    camera = Camera.aimed((0.15, 0.15, 2.2), size_m / 2, 60)
    floor, walls, light = _draw_floor(rng), _draw_walls(rng), draw_light(rng, size_m)
    return furnish_more(rng, Room(size_m, floor, walls, pieces, light, camera, seats_of(pieces)))


def draw_adult(rng: np.random.Generator) -> Figure:
    height_m, girth = rng.uniform(1.5, 1.95), rng.uniform(0.85, 1.55)
    return in_other_clothes(rng, replace(draw_figure(rng), height_m=height_m, girth=girth))


def in_other_clothes(rng: np.random.Generator, figure: Figure) -> Figure:
    top, trousers = (draw_colour(rng, value=(0.08, 0.95), saturation=(0, 0.7)) for _ in range(2))
    return replace(figure, top_colour=top, trouser_colour=trousers)


def furnished(room: Room, pieces: list[Placed]) -> Room:
    return replace(room, pieces=pieces, seats=seats_of(pieces))


def piece_of(room: Room, seat: Seat) -> Piece:
    return [piece for _, piece in room.pieces if piece.seat_height_m][room.seats.index(seat)]


def in_the_way(placed: Placed, points_m: Array) -> bool:
    """Whether the piece's outline holds more than a few of the points."""
    place, piece = placed
    x_m, y_m, z_m = place.to_local(points_m.reshape(-1, 3)).T
    inside = (x_m > 0) & (x_m < piece.depth_m) & (np.abs(y_m) < piece.half_width_m)
    top_m = max(part.z_m[1] for part in piece.parts)
    return bool(piece.depth_m > 0.1 and top_m > 0.25 and (inside & (z_m < top_m)).mean() > 0.03)


def cleared(room: Room, points_m: Array, used: Sequence[Seat]) -> Room:
    """Without the furniture that bodies would pass through, except the seats that they use."""
    kept = [
        placed
        for placed in room.pieces
        if not in_the_way(placed, points_m) or any(seat in used for seat in seats_of([placed]))
    ]
    return furnished(room, kept) if seats_of(kept) else room


def stool(rng: np.random.Generator, height_m: float) -> Piece:
    chair = furniture.chair(rng)
    return _resized(chair, up=height_m / chair.seat_height_m)


def mattress(rng: np.random.Generator, middle: Place) -> tuple[Placed, Callable[[Array], Array]]:
    """A thin one on the floor, and its height under any points."""
    length_m, width_m, height_m = rng.uniform((0.9, 0.45, 0.03), (1.1, 0.75, 0.2))
    cover = draw_colour(rng, value=(0.15, 0.95), saturation=(0, 0.5))
    piece = Piece([Part((0, 2 * length_m), (-width_m, width_m), (0, height_m), cover)])

    def under(points_m: Array) -> Array:
        beyond_m = (np.abs(middle.to_local(points_m)[..., :2]) - (length_m, width_m)).max(-1)
        return np.asarray(0.8 * height_m * smoothstep(1 - beyond_m / 0.4))

    return (middle.moved(-length_m), piece), under


def _draw_place(rng: np.random.Generator, size_m: Array, piece: Piece, *, free: bool) -> Place:
    width_m, depth_m, _ = size_m
    middle, wall = Place(width_m / 2, depth_m / 2), int(rng.integers(4))
    across_m, along_m = size_m[wall % 2] / 2, size_m[1 - wall % 2] / 2
    aside_m = np.clip(rng.uniform(-1.3, 1.3), -1, 1) * (along_m - piece.half_width_m)
    place = middle.moved(0, 0, 90 * wall).moved(-across_m, aside_m)
    if free:
        spare_m = max(0.3, 2 * across_m - piece.depth_m - 1.8)
        return place.moved(rng.uniform(0.3, spare_m), -0.6 * aside_m, rng.uniform(-50, 50))
    return place


def _bed(rng: np.random.Generator) -> Piece:
    return _resized(
        furniture.bed(rng), pick(rng, 1, rng.uniform(1.2, 1.6)), rng.uniform(0.85, 1.25)
    )


def _sofa(rng: np.random.Generator) -> Piece:
    sofa = furniture.sofa(rng)
    return _resized(sofa, rng.uniform(1, 1.3), wider=rng.uniform(1, 1.2) / sofa.half_width_m)


def _armchair(rng: np.random.Generator) -> Piece:
    sofa = furniture.sofa(rng)
    return replace(_resized(sofa, wider=rng.uniform(0.38, 0.5) / sofa.half_width_m), play_m=0)


def _resized(piece: Piece, deeper: float = 1.0, up: float = 1.0, wider: float = 1.0) -> Piece:
    def scaled(span_m: tuple[float, float], factor: float) -> tuple[float, float]:
        return factor * span_m[0], factor * span_m[1]

    parts = [
        replace(
            part,
            x_m=scaled(part.x_m, deeper),
            y_m=scaled(part.y_m, wider),
            z_m=scaled(part.z_m, up),
        )
        for part in piece.parts
    ]
    return replace(piece, parts=parts, seat_height_m=up * piece.seat_height_m)
