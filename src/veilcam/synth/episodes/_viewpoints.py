"""Where people put cameras: on a table, high on a wall, or on the ceiling."""

from dataclasses import replace

import numpy as np

from veilcam.synth._geometry import Array, Place, rotation
from veilcam.synth._streams import pick
from veilcam.synth.episodes._sets import furnished, in_the_way
from veilcam.synth.scene import _furniture as furniture
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._rooms import Room

# How common each mount is, its heights, its distances from the action, and its vertical fields.
_MOUNTS = {
    "table": (0.4, (0.5, 1.3), (1.5, 4.2), (36, 58)),
    "shelf": (0.2, (1.2, 1.9), (2.0, 6.0), (36, 68)),
    "wall": (0.35, (1.9, 2.9), (2.3, 7.0), (38, 75)),
    "ceiling": (0.05, (2.4, 3.1), (0.5, 2.0), (60, 90)),
}
_TRIES = 24
_WHOLLY = 0.9  # a wish to see this much is never relaxed


def with_camera(
    rng: np.random.Generator, room: Room, joints_m: Array, least: float, nearest_m: float = 0.9
) -> Room:
    """It sees the fraction `least` of the joints (instants, joints, 3), or else the most it can.

    It also sees half that fraction at every instant, and comes no nearer than `nearest_m`.
    """
    inside_m = joints_m.reshape(-1, 3).clip(0.2, room.size_m - 0.2)
    focus_m = inside_m.mean(0)
    mount = rng.choice(list(_MOUNTS), p=[row[0] for row in _MOUNTS.values()])
    _, heights_m, distances_m, fields_deg = _MOUNTS[mount]
    ways = rotation("z", rng.uniform(0, 360, (4 * _TRIES, 1)))[..., 0]
    eyes_m = focus_m + ways * rng.uniform(*distances_m, (len(ways), 1))
    eyes_m[:, 2] = rng.uniform(*heights_m, len(ways))
    eyes_m = eyes_m.clip(0.12, room.size_m - 0.12)
    usable = np.linalg.norm(eyes_m[:, None] - inside_m[::3], axis=2).min(1) > nearest_m
    usable &= np.hypot(*(eyes_m - focus_m)[:, :2].T) > distances_m[0]
    usable &= ~room.obstructs(eyes_m, 0.1)
    # A camera that is set level often has the floor at the very foot of its frame.
    level = mount != "ceiling" and rng.random() < (0.5 if mount == "table" else 0.15)
    least *= 0.65 if level and least < _WHOLLY else 1
    best, most = room.camera, -1.0
    for eye_m in eyes_m[usable][:_TRIES]:
        camera = _aimed(rng, eye_m, focus_m, rng.uniform(*fields_deg), level=level)
        if _score(_framed(camera, joints_m)) <= most:
            continue
        if (score := _score(seen(replace(room, camera=camera), joints_m))) > most:
            best, most = camera, score
        if most >= least:
            break
    return replace(room, camera=best)


def with_camera_beside(rng: np.random.Generator, room: Room, path_m: Array) -> Room:
    """So near one end of a path (instants, joints, 3) that whoever walks it fills the frame."""
    near_m, far_m = path_m[[-1, 0] if rng.random() < 0.6 else [0, -1], 0]
    away_deg = np.degrees(np.arctan2(*(near_m - far_m)[1::-1])) + rng.uniform(-70, 70)
    eye_m = Place(near_m[0], near_m[1], away_deg).to_world(rng.uniform((0.5, 0, 0.6), (1, 0, 1.7)))
    eye_m = eye_m.clip(0.1, room.size_m - 0.1)
    if room.obstructs(eye_m[None], 0.05)[0]:
        return with_camera(rng, room, path_m, 0.3, 0.5)
    return replace(room, camera=_aimed(rng, eye_m, far_m, rng.uniform(40, 65), level=False))


def half_hidden(rng: np.random.Generator, room: Room, joints_m: Array, path_m: Array) -> Room:
    """With furniture between the camera and the joints, if it fits and leaves some in sight."""
    focus_m = joints_m.mean((0, 1))
    x_m, y_m, _ = room.camera.position_m - focus_m
    towards = Place(focus_m[0], focus_m[1], np.degrees(np.arctan2(y_m, x_m)))
    piece = pick(rng, furniture.table, furniture.table, furniture.chair, furniture.sofa)(rng)
    aside_m = rng.uniform(-1, 1) * (piece.half_width_m + 0.3)
    placed = towards.moved(rng.uniform(0.6, 1.2), aside_m, rng.uniform(-30, 30)), piece
    hidden = furnished(room, [*room.pieces, placed])
    fits = np.hypot(x_m, y_m) > 2.2 and not in_the_way(placed, path_m)
    return hidden if fits and _score(seen(hidden, joints_m)) > 0.35 else room


def seen(room: Room, joints_m: Array) -> Array:
    """For each joint, whether the camera has it in sight."""
    indoors = ((joints_m[..., :2] > 0) & (joints_m[..., :2] < room.size_m[:2])).all(-1)
    sighted = _framed(room.camera, joints_m) & indoors
    sighted[sighted] = ~room.hides(joints_m[sighted])
    return np.asarray(sighted)


def _framed(camera: Camera, joints_m: Array) -> Array:
    pixels, depth_m = camera.project(joints_m, 4, 3)
    return np.asarray(((pixels > 0) & (pixels < (4, 3))).all(-1) & (depth_m > 0))


def _score(sighted: Array) -> float:
    return float(min(sighted.mean(), 2 * sighted.mean(-1).min() + 0.05))


def _aimed(
    rng: np.random.Generator, eye_m: Array, focus_m: Array, fov_deg: float, *, level: bool
) -> Camera:
    x_m, y_m, _ = focus_m - eye_m
    height_m = rng.uniform(-0.45, 0.1) if level else rng.uniform(0.7, 1.2)
    pitch_deg = np.degrees(np.arctan2(eye_m[2] - height_m, np.hypot(x_m, y_m)))
    pitch_deg += fov_deg * (-0.5 if level else rng.uniform(-0.18, 0.18))
    yaw_deg = np.degrees(np.arctan2(y_m, x_m)) + fov_deg * rng.triangular(-0.55, 0, 0.55)
    angles_deg = yaw_deg, np.clip(pitch_deg, -8, 88), rng.normal(0, pick(rng, 1, 3.5))
    ahead, left, up = rotation("zyx", angles_deg).T
    return Camera(eye_m, np.stack([-left, -up, ahead]), fov_deg)
