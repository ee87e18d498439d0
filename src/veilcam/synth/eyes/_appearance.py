"""Whose eye it is, and how the camera sits before it. Colours are linear reflectances."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array

_IRIS_HUES = ((0.05, 0.1), (0.05, 0.1), (0.12, 0.35), (0.53, 0.62))  # brown, twice; green; blue
_FIT_SPREAD = np.array([1.0, 0.7, 3.0, 0.04])  # between people: right, up, roll, zoom
_SLIP = 0.3  # between takes, as a fraction of that


@dataclass(frozen=True, eq=False)
class Eye:
    radius_mm: float  # of the eyeball
    iris_mm: float  # radius
    pupil_mm: float  # radius, in ordinary light
    half_width_mm: float  # of the opening between the lids
    upper_lid_mm: float  # above and below the centre, when looking ahead
    lower_lid_mm: float
    slant: float  # rise of the line from corner to corner
    crease_mm: float  # above the upper lid
    iris_colour: Array
    skin_colour: Array


@dataclass(frozen=True)
class Fit:
    """Where the eyeball's centre lies in the image, and how the image is turned and scaled."""

    right_mm: float = 0.0
    up_mm: float = 0.0
    roll_deg: float = 0.0
    zoom: float = 1.0


@dataclass(frozen=True)
class Light:
    strength: float = 1.0
    right: float = 0.0  # sines of the lamp's angles from the camera
    up: float = 0.0


def draw_eye(rng: np.random.Generator) -> Eye:
    hue = _IRIS_HUES[rng.integers(len(_IRIS_HUES))]
    return Eye(
        radius_mm=rng.uniform(11.5, 12.5),
        iris_mm=rng.uniform(5.3, 6.2),
        pupil_mm=rng.uniform(1.7, 2.5),
        half_width_mm=rng.uniform(12.5, 15),
        upper_lid_mm=rng.uniform(4.2, 5.8),
        lower_lid_mm=rng.uniform(4.6, 5.8),
        slant=rng.uniform(-0.04, 0.12),
        crease_mm=rng.uniform(1.5, 3.5),
        iris_colour=draw_colour(rng, value=(0.35, 0.65), saturation=(0.35, 0.7), hue=hue),
        skin_colour=draw_colour(rng, value=(0.38, 0.92), saturation=(0.25, 0.5), hue=(0.05, 0.08)),
    )


def draw_fit(person_rng: np.random.Generator, take_rng: np.random.Generator) -> Fit:
    """The person's own fit, which slips a little each time the camera is put on."""
    offsets = person_rng.uniform(-1.7, 1.7, 4) + _SLIP * take_rng.uniform(-1.7, 1.7, 4)
    right_mm, up_mm, roll_deg, growth = (_FIT_SPREAD * offsets).tolist()
    return Fit(right_mm, up_mm, roll_deg, 1 + growth)


def draw_light(rng: np.random.Generator) -> Light:
    return Light(rng.uniform(0.85, 1.15), rng.uniform(0.15, 0.4), rng.uniform(0.05, 0.3))
