"""One image of a single-pixel camera's diagnostics."""

from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from veilcam.calibration._plots import _STYLE
from veilcam.formats import PatternDiagnostics

_SHOWN = 128
_FAINTEST = 1e-4


def save_pattern_plots(found: PatternDiagnostics, gram: np.ndarray, path: Path) -> None:
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(13, 4), dpi=100, layout="constrained")
        products, spectrum, isometry = figure.subplots(1, 3)
        corner = np.abs(gram[:_SHOWN, :_SHOWN]).clip(min=_FAINTEST)
        figure.colorbar(products.imshow(corner, norm=LogNorm(_FAINTEST, 1), cmap="magma"))
        products.set(title=f"Gram matrix of the first {len(corner)} patterns, absolute")

        values = found.singular_values
        spectrum.plot(range(1, len(values) + 1), values)
        title = f"Singular values: effective rank {found.effective_rank:.0f} of {len(values)}"
        spectrum.set(title=title, xlabel="index", ylim=(0, 1.1 * values[0]))

        for bounds in found.isometry:
            ratios = np.divide(bounds.c1, np.maximum(bounds.c2, 1e-12))
            line = "-" if bounds.subspace == "smooth" else "--"
            label = f"{bounds.subspace}, {bounds.dimension} dimensions"
            isometry.semilogx(bounds.patterns, ratios, line, label=label)
        isometry.set(title="Isometry on subspaces", xlabel="patterns", ylabel="c1 / c2")
        isometry.set_ylim(0, 1.02)
        isometry.legend(frameon=False)
        figure.savefig(path, format="png")
