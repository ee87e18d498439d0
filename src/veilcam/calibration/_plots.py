"""One image of a profile: its PSFs, its MTF and its figures."""

from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from veilcam.calibration._fusion import LUMINANCE
from veilcam.calibration._summary import profile_lines
from veilcam.calibration._targets import PLACES
from veilcam.formats import CameraProfile, PointSpread

PLOT_SOFTWARE = "veilcam calibrate"
_FAINTEST = 1e-3  # of a PSF's peak
_STYLE = {"font.size": 9, "axes.spines.right": False, "axes.spines.top": False}


def save_plots(profile: CameraProfile, path: Path) -> None:
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(13, 6.4), dpi=100, layout="constrained")
        top, bottom = figure.subfigures(2, height_ratios=(5, 6), squeeze=False)[:, 0]
        psfs = {"round, from the edge": profile.edge_psf} | {
            place: profile.psfs.get(place) for place in PLACES
        }
        panels = top.subplots(1, len(psfs))
        colours = ScalarMappable(LogNorm(_FAINTEST, 1), "magma")
        for axes, (name, psf) in zip(panels, psfs.items(), strict=True):
            _draw_psf(axes, name, psf, colours)
        top.colorbar(colours, ax=panels, shrink=0.65, pad=0.01, label="share of the peak")

        curve, bars, text = bottom.subplots(1, 3, width_ratios=(4, 3, 5))
        _draw_mtf(curve, profile)
        _draw_colours(bars, profile)
        text.axis("off")
        text.text(0, 0.5, "\n".join(profile_lines(profile)), family="monospace", va="center")
        figure.savefig(path, format="png", metadata={"Software": PLOT_SOFTWARE})


def _draw_psf(axes: Axes, name: str, psf: PointSpread | None, colours: ScalarMappable) -> None:
    axes.set(title=name, box_aspect=1)
    if psf is None:
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.text(0.5, 0.5, "not measured", ha="center")
        return
    light = np.tensordot(LUMINANCE, psf.kernel, 1)
    reach = 50 * psf.pitch * psf.side
    shown = (light / light.max()).clip(min=_FAINTEST)
    axes.imshow(colours.to_rgba(shown), extent=(-reach, reach, reach, -reach))
    axes.set(xlabel="% of the frame's width", yticks=[])


def _draw_mtf(axes: Axes, profile: CameraProfile) -> None:
    axes.plot(*zip(*profile.mtf, strict=True))
    axes.plot(profile.mtf50.value, 0.5, "ko", label="MTF50")
    last = min(5 * profile.mtf50.value, profile.mtf[-1][0])
    axes.set(title="MTF of the edge", xlabel="cycles per frame width", xlim=(0, last))
    axes.set_ylim(0, 1.2)
    axes.legend(frameon=False)


def _draw_colours(axes: Axes, profile: CameraProfile) -> None:
    for place, shares in enumerate((profile.glare_rgb, profile.transmittance_rgb)):
        if shares is None:
            axes.text(place, 5, "not measured", ha="center")
            continue
        places = place + np.array([-0.27, 0, 0.27])
        bars = axes.bar(places, np.multiply(shares, 100), 0.25, color=["C3", "C2", "C0"])
        axes.bar_label(bars, fmt="%.0f")
    axes.set_xticks([0, 1], ["glare", "transmittance"])
    axes.set(title="Red, green and blue", ylabel="%", xlim=(-0.5, 1.5), ylim=(0, 105))
