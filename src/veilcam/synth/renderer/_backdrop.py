"""The empty room, ray-cast once."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.renderer._shadows import FloorPlan
from veilcam.synth.scene._rooms import Finish, Room

_AXES_BOTH_WAYS = np.concatenate([np.eye(3), -np.eye(3)])
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_FLOOR, _CEILING = 2, 5  # the faces whose normals are +z and -z


@dataclass(frozen=True, eq=False)
class Backdrop:
    radiance: Array  # (height, width, 3), linear
    distance_m: Array  # along each ray
    points_m: Array  # (3, height, width): what each ray meets
    is_floor: Array


def draw_backdrop(room: Room, rays: Array) -> Backdrop:
    """Every surface is flat, so each face is lit once and pixels look their colour up."""
    eye_m = room.camera.position_m.astype(np.float32)[:, None, None]
    rays = np.where(rays == 0, np.float32(1e-9), rays)
    exits_m = ((rays > 0) * room.size_m.astype(np.float32)[:, None, None] - eye_m) / rays
    distance_m = exits_m.min(0)
    face = _face(exits_m, distance_m, rays)
    colours = np.tile(room.walls.colour, (6, 1))
    colours[_FLOOR], colours[_CEILING] = room.floor.colour, 0.8
    palette, glows = [colours * room.light.on(_AXES_BOTH_WAYS)], [False]
    casters: list[Array] = []

    for place, piece in room.pieces:
        spans_m = np.array([(part.x_m, part.y_m, part.z_m) for part in piece.parts])
        corners_m = place.to_world(spans_m[:, range(3), _CORNERS])
        if piece.depth_m > 0.1:
            casters.extend(corners_m[spans_m[:, 2, 1] > 0.01])
        if not (windows := _windows(room, corners_m, distance_m.shape)):
            continue
        lit = room.light.on(_AXES_BOTH_WAYS @ place.axes.T)
        local = (place.axes.T.astype(np.float32) @ rays.reshape(3, -1)).reshape(rays.shape)
        local[local == 0] = 1e-9
        sides_m = (spans_m.swapaxes(1, 2) - place.to_local(room.camera.position_m)).astype(
            np.float32
        )
        for index, window in windows.items():
            part = piece.parts[index]
            near_m, faces = _enter_box(sides_m[index], local[:, *window])
            nearer = near_m < distance_m[window]
            np.copyto(distance_m[window], near_m, where=nearer)
            np.copyto(face[window], faces + 6 * len(palette), where=nearer)
            palette.append(part.colour * (np.ones_like(lit) if part.glows else lit))
            glows.append(part.glows)

    points_m = eye_m + rays * distance_m
    x_m, y_m, z_m = points_m
    is_floor, is_wall = z_m < 0.005, (face < _CEILING) & (face != _FLOOR)
    shade = room.light.level(x_m, y_m) * _corner_shade(room, points_m)
    bare = face == _FLOOR
    shade[bare] *= _pattern(room.floor, x_m[bare], y_m[bare])
    shade[is_wall] *= _pattern(room.walls, (x_m + y_m)[is_wall], z_m[is_wall])
    shade[is_wall & (z_m < 0.09)] *= 0.6  # skirting board
    plan = FloorPlan(room)
    shade *= 1 - is_floor * plan.look_up(plan.under_boxes(casters), x_m, y_m)
    shade[np.repeat(glows, 6).take(face)] = 1
    radiance = np.concatenate(palette).astype(np.float32).take(face, axis=0) * shade[..., None]
    return Backdrop(radiance, distance_m, points_m, is_floor)


def _face(planes_m: Array, distance_m: Array, rays: Array) -> Array:
    """The row of `_AXES_BOTH_WAYS` that is the normal of the plane met at `distance_m`."""
    facing = (rays > 0) * np.int16(3)
    y_or_z = np.where(planes_m[1] == distance_m, facing[1] + 1, facing[2] + 2)
    return np.where(planes_m[0] == distance_m, facing[0], y_or_z)


def _windows(
    room: Room, corners_m: Array, shape: tuple[int, ...]
) -> dict[int, tuple[slice, slice]]:
    """The rows and columns in which each box (boxes, 8, 3) can appear, if there are any."""
    height, width = shape
    pixels, depth_m = room.camera.project(corners_m, width, height)
    lows = np.floor(pixels.min(1)).clip(0, (width, height)).astype(int)
    highs = np.ceil(pixels.max(1)).clip(0, (width, height)).astype(int)
    shown = np.flatnonzero((depth_m.max(1) > 0) & (lows < highs).all(1)).tolist()
    return {box: np.s_[lows[box, 1] : highs[box, 1], lows[box, 0] : highs[box, 0]] for box in shown}


def _enter_box(sides_m: Array, local: Array) -> tuple[Array, Array]:
    """How far each ray goes to a box (infinity if it misses), and the face that it meets.

    Both its opposite corners (2, 3) and the rays are along the box's axes, from the eye.
    """
    first_m, second_m = sides_m[..., None, None] / local
    entries_m = np.minimum(first_m, second_m)
    near_m, far_m = entries_m.max(0), np.maximum(first_m, second_m).min(0)
    faces = _face(entries_m, near_m, local)
    near_m[(near_m > far_m) | (near_m < 0)] = np.inf
    return near_m, faces


def _corner_shade(room: Room, points_m: Array) -> Array:
    """Less light reaches the places where two of the room's planes meet."""
    size_m = room.size_m.astype(np.float32)[:, None, None]
    gaps_m = np.minimum(points_m, size_m - points_m)
    second_nearest_m = gaps_m.sum(0) - gaps_m.max(0) - gaps_m.min(0)
    return 1 - 0.3 / (1 + 6 * np.abs(second_nearest_m))


def _pattern(finish: Finish, u_m: Array, v_m: Array) -> Array:
    u, v = u_m / finish.period_m, v_m / finish.period_m
    column, row = np.floor(u), np.floor(v)
    if finish.pattern == "planks":
        board = np.floor(v / 7 + 0.37 * column)
        darkness = np.sin(12.9 * column + 78.2 * board) ** 2
    elif finish.pattern == "tiles":
        darkness = 1.5 * ((u - column < 0.06) | (v - row < 0.06))
    elif finish.pattern == "chequer":
        darkness = (column + row).astype(int) & 1
    elif finish.pattern == "stripes":
        darkness = 0.6 * (column.astype(int) & 1)
    elif finish.pattern == "dado":
        darkness = 1.5 * (v_m < 0.95)
    else:
        darkness = 0.15 * np.sin(2.1 * u_m + np.sin(3.3 * v_m)) ** 2
    return 1 - finish.contrast * darkness
