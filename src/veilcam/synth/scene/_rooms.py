"""A furnished, lit room with its camera. Nothing here knows the action or the people."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from veilcam.synth._colours import draw_colour, draw_wood
from veilcam.synth._geometry import Array, Place, Z, rotation, unit
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._furniture import Piece

# Ahead of a seat's edge: the floor that actions use, heads above it, and a sitter's outline.
_STAGE_M = np.array(
    [
        *product((0.3, 1.2, 2.1), (-0.6, 0, 0.6), (0.05,)),
        *product((0.2, 1.5), (-0.4, 0.4), (1.85,)),
        *product((-0.25,), (-0.15, 0.15), (0.58,)),
        *product((0.15,), (-0.2, 0.2), (0.05,)),
        (-0.3, 0, 1.4),
    ]
)


@dataclass(frozen=True)
class Seat:
    edge: Place  # the middle of its front edge, facing away from it
    height_m: float
    play_m: float  # how far from the middle one may sit
    pillow_side: int  # 0 unless it is a bed


@dataclass(frozen=True, eq=False)
class Finish:
    """A wall's or a floor's colour, and a pattern in a darker shade of it."""

    colour: Array
    pattern: str
    period_m: float
    contrast: float


@dataclass(frozen=True, eq=False)
class Light:
    towards: Array  # unit vector to the main light
    direct: Array  # its colour and level
    ambient: Array
    brightest_m: Array  # the level falls off with distance from here
    softness_m: float  # of shadows

    def level(self, x_m: Array, y_m: Array) -> Array:
        centre_x_m, centre_y_m = self.brightest_m.tolist()
        return 0.55 + 0.6 / (1 + ((x_m - centre_x_m) ** 2 + (y_m - centre_y_m) ** 2) / 7)

    def on(self, normals: Array) -> Array:
        """Light (n, 3) that falls on surfaces with these normals (n, 3)."""
        direct, ambient = self.shares(normals)
        return direct[:, None] * self.direct + ambient[:, None] * self.ambient

    def shares(self, normals: Array) -> tuple[Array, Array]:
        """How much of the direct and of the ambient light each such surface gets."""
        facing = normals @ self.towards.astype(normals.dtype)
        return np.maximum(facing + 0.15, 0) / 1.15, 0.85 + 0.25 * normals[:, 2]


@dataclass(frozen=True, eq=False)
class Room:
    """It spans from the origin to `size_m`."""

    size_m: Array
    floor: Finish
    walls: Finish
    pieces: list[tuple[Place, Piece]]
    light: Light
    camera: Camera
    seats: list[Seat]  # those with clear floor before them, all in view

    def hides(self, points_m: Array) -> Array:
        """For each point, whether furniture stands between it and the camera."""
        _, _, low_m, high_m = self._boxes
        eye_m = self._in_boxes(self.camera.position_m)
        sight_m = self._in_boxes(points_m) - eye_m + 1e-12
        first, second = (low_m - eye_m) / sight_m, (high_m - eye_m) / sight_m
        enters, leaves = np.minimum(first, second).max(0), np.maximum(first, second).min(0)
        return ((enters < leaves) & (enters < 1) & (leaves > 0)).any(0).reshape(points_m.shape[:-1])

    def obstructs(self, points_m: Array, margin_m: float) -> Array:
        """For each point, whether it is within `margin_m` of a wall or of furniture."""
        _, _, low_m, high_m = self._boxes
        local_m = self._in_boxes(points_m)
        inside = ((local_m > low_m - margin_m) & (local_m < high_m + margin_m)).all(0).any(0)
        ground_m = points_m[..., :2]
        outside = ((ground_m < margin_m) | (ground_m > self.size_m[:2] - margin_m)).any(-1)
        return np.asarray(inside.reshape(outside.shape) | outside)

    def _in_boxes(self, points_m: Array) -> Array:
        """(3, boxes, points): each point along the axes of each box."""
        axes, origins_m, _, _ = self._boxes
        return axes @ points_m.reshape(-1, 3).T - origins_m

    @cached_property
    def _boxes(self) -> tuple[Array, Array, Array, Array]:
        """Axes, origins and corners of the parts that stand clear of the floor and the walls."""
        solid = [
            ((place.x_m, place.y_m, 0), [place.heading_deg], (part.x_m, part.y_m, part.z_m))
            for place, piece in self.pieces
            for part in piece.parts
            if part.z_m[1] > 0.01 and piece.depth_m > 0.1
        ]
        origins_m, headings_deg, spans_m = (np.array(column) for column in zip(*solid, strict=True))
        axes = rotation("z", headings_deg).transpose(2, 0, 1)
        low_m, high_m = spans_m.T[..., None]
        return axes, (axes * origins_m).sum(-1, keepdims=True), low_m, high_m


def draw_room(rng: np.random.Generator) -> Room:
    """A room in which at least one seat, and the floor before it, is in full view."""
    while True:
        size_m = rng.uniform((4.2, 4.0, 2.85), (6.2, 5.6, 3.1))
        pieces = _furnish(rng, size_m)
        seats = seats_of(pieces)
        floor, walls, light = _draw_floor(rng), _draw_walls(rng), draw_light(rng, size_m)
        for _ in range(4):
            camera = _draw_camera(rng, size_m, seats[rng.integers(len(seats))])
            room = Room(size_m, floor, walls, pieces, light, camera, [])
            if usable := [seat for seat in seats if _is_staged(room, seat)]:
                return replace(room, seats=usable)


def seats_of(pieces: list[tuple[Place, Piece]]) -> list[Seat]:
    return [
        Seat(place.moved(piece.depth_m), piece.seat_height_m, piece.play_m, piece.pillow_side)
        for place, piece in pieces
        if piece.seat_height_m
    ]


def _is_staged(room: Room, seat: Seat) -> bool:
    points_m = seat.edge.to_world(_STAGE_M)
    is_behind = seat.edge.to_local(room.camera.position_m)[0] < 0.3
    if is_behind or not room.camera.frames(points_m, 0.1):
        return False
    feet_m = seat.edge.to_world((0.6, 0, 0))
    pixels, _ = room.camera.project(np.stack([feet_m, feet_m + 1.75 * Z]), 4, 3)
    fraction = (pixels[0, 1] - pixels[1, 1]) / 3
    return fraction > 0.4 and not (room.hides(points_m) | room.obstructs(points_m, 0.05)).any()


def _draw_camera(rng: np.random.Generator, size_m: Array, seat: Seat) -> Camera:
    """On the wall at y = 0, which is kept bare; usually high in one of its corners."""
    along = rng.choice((0.04, 0.96)) if rng.random() < 0.75 else rng.uniform(0.2, 0.8)
    height_m = rng.uniform(2.1, 2.8) if rng.random() < 0.75 else rng.uniform(1.2, 2.1)
    position_m = np.array([along * size_m[0], 0.15, height_m])
    target_m = seat.edge.to_world(rng.uniform((0.7, -0.4, 0.65), (1.4, 0.4, 0.9)))
    distance_m = np.linalg.norm(target_m - position_m)
    fov_deg = np.degrees(2 * np.arctan(rng.uniform(1.3, 1.8) / distance_m))
    return Camera.aimed(position_m, target_m, min(fov_deg, 70))


def _furnish(rng: np.random.Generator, size_m: Array) -> list[tuple[Place, Piece]]:
    width_m, depth_m, _ = size_m
    walls = (
        (Place(0, depth_m / 2 + 0.4, 0), depth_m / 2 - 0.4),
        (Place(width_m, depth_m / 2 + 0.4, 180), depth_m / 2 - 0.4),
        (Place(width_m / 2, depth_m, -90), width_m / 2),
    )
    standing = [furniture.bed if rng.random() < 0.5 else furniture.sofa, furniture.chair]
    standing += [
        make
        for make in (furniture.door, furniture.table, furniture.cupboard, furniture.cupboard)
        if rng.random() < 0.7
    ]
    hanging = [furniture.window] + [furniture.picture] * int(rng.integers(3))

    pieces: list[tuple[Place, Piece]] = []
    taken: list[Array] = []
    for make in standing + hanging:
        piece = make(rng)
        heights_m = [z_m for part in piece.parts for z_m in part.z_m]
        corners_m = list(
            product(
                (0, piece.depth_m),
                (-piece.half_width_m, piece.half_width_m),
                (min(heights_m), max(heights_m)),
            )
        )
        for _ in range(6):
            wall, half_m = walls[rng.integers(3)]
            place = wall.moved(0, rng.uniform(-1, 1) * (half_m - piece.half_width_m))
            if make is furniture.chair:
                place = place.moved(rng.uniform(0.2, 0.9), 0, rng.uniform(-35, 35))
            placed_m = place.to_world(corners_m)
            low_m, high_m = placed_m.min(0), placed_m.max(0)
            if not any(((low_m < other[1]) & (high_m > other[0])).all() for other in taken):
                pieces.append((place, piece))
                taken.append(np.stack([low_m - 0.05, high_m + 0.05]))
                break
    if rng.random() < 0.45:
        middle = Place(width_m / 2, depth_m / 2, rng.choice((0, 90)))
        pieces.append((middle.moved(*rng.uniform((-1.2, -0.5), (-0.4, 0.5))), furniture.rug(rng)))
    return pieces


def _draw_floor(rng: np.random.Generator) -> Finish:
    pattern = str(rng.choice(("planks", "planks", "tiles", "chequer", "plain")))
    if pattern == "planks":
        return Finish(draw_wood(rng), pattern, rng.uniform(0.12, 0.24), rng.uniform(0.15, 0.4))
    colour = draw_colour(rng, value=(0.35, 0.85), saturation=(0, 0.2))
    return Finish(colour, pattern, rng.uniform(0.3, 0.6), rng.uniform(0.12, 0.4))


def _draw_walls(rng: np.random.Generator) -> Finish:
    pattern = str(rng.choice(("plain", "plain", "stripes", "dado")))
    colour = draw_colour(rng, value=(0.6, 0.95), saturation=(0, 0.2))
    return Finish(colour, pattern, rng.uniform(0.1, 0.3), rng.uniform(0.12, 0.4))


def draw_light(rng: np.random.Generator, size_m: Array) -> Light:
    bearing, warmth = rng.uniform(0, 2 * np.pi), rng.uniform(-0.12, 0.25)
    colour = np.array([1 + warmth / 2, 1, 1 - warmth]) * rng.uniform(0.6, 1.2)
    direct_fraction = rng.uniform(0.35, 0.6)
    return Light(
        towards=unit(np.array([np.cos(bearing), np.sin(bearing), rng.uniform(1.0, 2.6)])),
        direct=colour * direct_fraction * 1.2,
        ambient=colour * (1 - direct_fraction) * 1.2,
        brightest_m=size_m[:2] * rng.uniform(0.15, 0.85, 2),
        softness_m=rng.uniform(0.03, 0.08),
    )
