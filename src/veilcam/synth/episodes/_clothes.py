"""Clothes that change a figure's outline: skirts, robes, shorts and bulky coats."""

from dataclasses import dataclass, replace

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.scene._body import SEAT, SHINS, THIGHS, Body, moving_body
from veilcam.synth.scene._figures import Figure

_CUTS = {"trousers": 0.66, "shorts": 0.08, "skirt": 0.1, "long skirt": 0.06, "robe": 0.1}


@dataclass(frozen=True, eq=False)
class Outfit:
    figure: Figure
    cut: str
    bulk: float  # the thickness of the upper clothes, against close-fitting ones

    def worn(self, joints_m: Array) -> tuple[Body, Array]:
        """A moving body, and which of its capsules are upper clothes."""
        figure, body = self.figure, moving_body(self.figure, joints_m)
        radii_m, colours = body.radii_m.copy(), body.colours.copy()
        radii_m[(colours == figure.top_colour).all(1)] *= self.bulk
        if self.cut in ("shorts", "skirt"):
            colours[SHINS] = figure.skin_colour
        if self.cut in ("skirt", "long skirt", "robe"):
            radii_m[THIGHS] *= (1.15, 1.85)
        if self.cut in ("long skirt", "robe"):
            radii_m[SHINS] *= (1.85, 2.3)
        if self.cut == "robe":
            colours[[SEAT, *THIGHS, *SHINS]] = figure.top_colour
        is_top = (colours == figure.top_colour).all(1)
        return replace(body, radii_m=radii_m, colours=colours), is_top


def draw_outfit(rng: np.random.Generator, figure: Figure) -> Outfit:
    cut = str(rng.choice(list(_CUTS), p=list(_CUTS.values())))
    return Outfit(figure, cut, max(1, rng.uniform(0.5, 1.25)))
