"""Who is in the scene: the build, clothes and gait that make a mannequin recognisable."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array

REFERENCE_HEIGHT_M = 1.75

# In this order every pair is balanced in both attributes and every four are fully crossed.
_CLASSES = (("slim", "light"), ("broad", "dark"), ("slim", "dark"), ("broad", "light"))


@dataclass(frozen=True)
class Gait:
    """Habits of standing and walking. Lengths are for a figure of the reference height."""

    step_m: float
    step_s: float
    half_stance_m: float
    toe_out_deg: float
    arm_swing_m: float
    sway_m: float
    stoop_deg: float


@dataclass(frozen=True, eq=False)
class Figure:
    """A featureless, clothed adult mannequin. Colours are linear reflectances."""

    build: str
    top: str
    height_m: float
    girth: float  # thickness of trunk and limbs, against an average figure
    shoulders: float  # their width, likewise
    arms: float  # their length, likewise
    gait: Gait
    top_colour: Array
    trouser_colour: Array
    shoe_colour: Array
    skin_colour: Array
    hair_colour: Array
    long_sleeves: bool

    @property
    def scale(self) -> float:
        return self.height_m / REFERENCE_HEIGHT_M


def draw_figure(rng: np.random.Generator, cast_index: int | None = None) -> Figure:
    """A member of the cast, whose index fixes build and top, or else a stranger."""
    build, top = _CLASSES[int(rng.integers(4)) if cast_index is None else cast_index % 4]
    broad = build == "broad"
    return Figure(
        build=build,
        top=top,
        height_m=rng.uniform(1.58, 1.88),
        girth=rng.uniform(1.18, 1.36) if broad else rng.uniform(0.82, 0.95),
        shoulders=rng.uniform(1.08, 1.18) if broad else rng.uniform(0.88, 0.98),
        arms=rng.uniform(0.96, 1.04),
        gait=Gait(
            step_m=rng.uniform(0.48, 0.68),
            step_s=rng.uniform(0.5, 0.64),
            half_stance_m=rng.uniform(0.085, 0.115) + 0.015 * broad,
            toe_out_deg=rng.uniform(2, 14),
            arm_swing_m=rng.uniform(0.09, 0.22),
            sway_m=rng.uniform(0.012, 0.032),
            stoop_deg=rng.uniform(-2, 11),
        ),
        top_colour=(
            draw_colour(rng, value=(0.82, 0.97), saturation=(0.05, 0.45))
            if top == "light"
            else draw_colour(rng, value=(0.16, 0.38), saturation=(0.3, 0.85))
        ),
        trouser_colour=draw_colour(rng, value=(0.15, 0.65), saturation=(0.05, 0.55)),
        shoe_colour=draw_colour(rng, value=(0.1, 0.7), saturation=(0, 0.3)),
        skin_colour=draw_colour(rng, value=(0.38, 0.92), saturation=(0.25, 0.5), hue=(0.05, 0.08)),
        hair_colour=draw_colour(rng, value=(0.08, 0.55), saturation=(0.1, 0.6), hue=(0.04, 0.12)),
        long_sleeves=bool(rng.random() < 0.6),
    )
