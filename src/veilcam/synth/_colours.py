"""Colours are chosen as they would look, in sRGB, and shaded in linear light."""

import colorsys

import numpy as np

from veilcam.synth._geometry import Array

Range = tuple[float, float]


def draw_colour(
    rng: np.random.Generator, *, value: Range, saturation: Range, hue: Range = (0, 1)
) -> Array:
    """A linear reflectance whose sRGB hue, saturation and value lie in these ranges."""
    coded = np.array(
        colorsys.hsv_to_rgb(rng.uniform(*hue), rng.uniform(*saturation), rng.uniform(*value))
    )
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def draw_wood(rng: np.random.Generator) -> Array:
    return draw_colour(rng, value=(0.35, 0.8), saturation=(0.25, 0.6), hue=(0.05, 0.11))
