"""Staging a captured take: which part of it to show, and where in the room."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from veilcam.synth._geometry import Array, Place
from veilcam.synth.capture import Take
from veilcam.synth.motions._timeline import Actor
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Room, draw_room
from veilcam.synth.scene._skeleton import Joint

_STEP_S, _CHECKED_POSES = 0.1, 40
_ROOMS, _PLACES = 12, 40
_WIDE_FOV_DEG = 75


class Performance(NamedTuple):
    room: Room
    actor: Actor
    in_view: float  # the share of its time that is wholly seen, and clear of walls and furniture


def candidate_rooms(rng: np.random.Generator) -> Iterator[Room]:
    """Ordinary rooms, and then, for a take that roams, rooms seen whole through a wide lens."""
    for index in range(_ROOMS):
        room = draw_room(rng)
        if index >= _ROOMS // 3:
            middle_m = room.size_m * (0.5, 0.45, 0.25)
            camera = Camera.aimed(room.camera.position_m, middle_m, _WIDE_FOV_DEG)
            room = replace(room, camera=camera)
        yield room


def perform(
    rng: np.random.Generator, rooms: Iterator[Room], figure: Figure, take: Take, seconds: float
) -> Performance:
    """The first staging that shows all of the take, or else the one that shows most."""
    from_s = _liveliest_start_s(take, figure, seconds)
    times_s = np.linspace(0, min(seconds, take.seconds), _CHECKED_POSES)
    joints_m = take.motion(figure, Place(), from_s)(times_s)
    middle_m = (joints_m.min((0, 1)) + joints_m.max((0, 1))) / 2
    best = None
    for room in rooms:
        for _ in range(_PLACES):
            x_m, y_m = room.size_m[:2] * rng.uniform(0.2, 0.8, 2)
            place = Place(x_m, y_m, rng.uniform(-180, 180)).moved(*-middle_m[:2])
            in_view = _share_in_view(room, place.to_world(joints_m))
            if best is None or in_view > best.in_view:
                best = Performance(room, Actor(figure, take.motion(figure, place, from_s)), in_view)
            if in_view == 1:
                return best
    assert best
    return best


def _liveliest_start_s(take: Take, figure: Figure, seconds: float) -> float:
    """A short clip of a take labelled `fall` must hold the fall, and not the wait before it."""
    joints_m = take.motion(figure, Place())(np.arange(0, take.seconds, _STEP_S))
    steps = max(round(seconds / _STEP_S), 1)
    if len(joints_m) <= steps + 1:
        return 0.0
    moved_m = np.linalg.norm(np.diff(joints_m, axis=0), axis=-1).mean(1)
    # Weighted to the middle of the clip, so that what comes before and after is seen too.
    weights = np.hanning(steps + 2)[1:-1]
    pace_m_s = np.convolve(moved_m, weights / weights.sum(), "valid") / _STEP_S
    rise_m = np.ptp(sliding_window_view(joints_m[:, Joint.HEAD, 2], steps + 1), axis=1)
    return float(np.argmax(rise_m + 0.3 * pace_m_s) * _STEP_S)


def _share_in_view(room: Room, joints_m: Array) -> float:
    pixels, depth_m = room.camera.project(joints_m, 4, 3)
    margin = 0.1 * room.camera.focal_px(4, 3) / np.maximum(depth_m, 1e-3)[..., None]
    seen = (np.abs(pixels - (2, 1.5)) + margin < (2, 1.5)).all((1, 2))
    if seen.any():
        seen &= ~(room.obstructs(joints_m, 0.03) | room.hides(joints_m)).any(1)
    return float(seen.mean())
