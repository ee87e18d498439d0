"""Where in a washroom a figure stands, and which way it faces."""

import numpy as np
from numpy.random import Generator

from veilcam.synth._geometry import Place, wrap_deg
from veilcam.synth._streams import pick
from veilcam.synth.stills._washrooms import Washroom


def station(rng: Generator, washroom: Washroom, use: str) -> Place:
    return pick(rng, *washroom.stations[use])


def before(rng: Generator, front: Place, gap_m: float, play_deg: float = 20) -> Place:
    """Facing a fixture's front from this far, up to `play_deg` to one side."""
    ray = front.moved(0, rng.uniform(-0.08, 0.08), rng.uniform(-play_deg, play_deg))
    return ray.moved(gap_m + rng.uniform(0, 0.06), 0, 180)


def beside(rng: Generator, washroom: Washroom, front: Place, gap_m: float) -> Place:
    """Facing a fixture's front from an angle at which the camera sees between the two."""
    in_line_deg = wrap_deg(_camera_bearing_deg(washroom, front) - front.heading_deg)
    turn_deg = np.clip(in_line_deg + rng.choice((-1, 1)) * rng.uniform(40, 70), -65, 65)
    return before(rng, front.moved(0, 0, turn_deg), gap_m, 0)


def turned(
    rng: Generator, washroom: Washroom, at: Place, toward_deg: float, play_deg: float
) -> Place:
    """About `toward_deg` to the left or right of facing the camera."""
    turn_deg = rng.choice((-1, 1)) * toward_deg + rng.uniform(-play_deg, play_deg)
    return Place(at.x_m, at.y_m, _camera_bearing_deg(washroom, at) + turn_deg)


def on_open_floor(rng: Generator, washroom: Washroom, toward_deg: float, play_deg: float) -> Place:
    x_m, y_m, _ = washroom.spots_m[rng.integers(len(washroom.spots_m))]
    return turned(rng, washroom, Place(x_m, y_m), toward_deg, play_deg)


def face_to_face(rng: Generator, washroom: Washroom, gap_m: float) -> tuple[Place, Place]:
    """Roughly side-on to the camera, so that neither hides the other."""
    middle = on_open_floor(rng, washroom, 90, 35)
    return middle.moved(-gap_m / 2), middle.moved(gap_m / 2, 0, 180)


def _camera_bearing_deg(washroom: Washroom, at: Place) -> float:
    x_m, y_m, _ = washroom.room.camera.position_m
    return float(np.degrees(np.arctan2(y_m - at.y_m, x_m - at.x_m)))
