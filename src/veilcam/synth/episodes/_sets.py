"""Rooms, bodies and viewpoints, more varied than those of `synth`."""

from dataclasses import replace

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array, Place
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import Figure, draw_figure
from veilcam.synth.scene._rooms import Room, draw_room, seats_of

_NEAREST_M = 1.0  # from the camera to anyone


def draw_set(rng: np.random.Generator) -> Room:
    """Every seat may be used, and often one more stands free."""
    room = draw_room(rng)
    pieces = list(room.pieces)
    if rng.random() < 0.6:
        x_m, y_m = room.size_m[:2] / 2 + rng.uniform(-0.7, 0.7, 2)
        pieces.append((Place(x_m, y_m, rng.uniform(-180, 180)), furniture.chair(rng)))
    return replace(room, pieces=pieces, seats=seats_of(pieces))


def draw_adult(rng: np.random.Generator) -> Figure:
    top, trousers = (draw_colour(rng, value=(0.08, 0.95), saturation=(0, 0.7)) for _ in range(2))
    return replace(
        draw_figure(rng),
        height_m=rng.uniform(1.5, 1.95),
        girth=rng.uniform(0.85, 1.55),
        top_colour=top,
        trouser_colour=trousers,
    )


def with_camera(rng: np.random.Generator, room: Room, joints_m: Array, least: float) -> Room:
    """From table height to the ceiling, and near enough at times to cut off head or feet.

    It sees the fraction `least` of the joints (instants, joints, 3), or else the most that it can.
    """
    inside_m = joints_m.reshape(-1, 3).clip(0.3, room.size_m - 0.3)
    best, most = room, -1.0
    for _ in range(30):
        low = rng.random() < 0.5
        heights_m = (0.6, 1.6) if low else (1.6, 2.75)
        eye_m = np.array([*rng.uniform(0.15, room.size_m[:2] - 0.15), rng.uniform(*heights_m)])
        if rng.random() < 0.7:
            wall = rng.integers(2)
            eye_m[wall] = rng.choice((0.15, room.size_m[wall] - 0.15))
        too_near = np.linalg.norm(inside_m - eye_m, axis=1).min() < _NEAREST_M
        if too_near or room.obstructs(eye_m[None], 0.1)[0]:
            continue
        fov_deg = rng.uniform(38, 72)
        spread_m = 0.5 * np.linalg.norm(inside_m.mean(0) - eye_m) * np.tan(np.radians(fov_deg / 2))
        target_m = np.array([*inside_m.mean(0)[:2], rng.uniform(0.6, 1.2)])
        target_m += spread_m * rng.uniform(-1, 1, 3) * (1.4, 1.4, 0.6)
        viewed = replace(room, camera=Camera.aimed(eye_m, target_m, fov_deg))
        if (fraction := float(seen(viewed, joints_m).mean())) > most:
            best, most = viewed, fraction
        if most >= least:
            break
    return best


def seen(room: Room, joints_m: Array) -> Array:
    """For each joint, whether the camera has it in sight."""
    pixels, depth_m = room.camera.project(joints_m, 4, 3)
    framed = ((pixels > 0) & (pixels < (4, 3))).all(-1) & (depth_m > 0)
    indoors = ((joints_m[..., :2] > 0) & (joints_m[..., :2] < room.size_m[:2])).all(-1)
    return np.asarray(framed & indoors & ~room.hides(joints_m))
