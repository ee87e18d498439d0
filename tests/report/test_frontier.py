from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from veilcam.report._sweeps import short_names, sweeps_of
from veilcam.report.plots._images import styled_figure
from veilcam.report.plots._labels import draw_labels

NAMES = ["clean", "blur", "lowres", "coded-aperture", "diffuser", "dypp"]
NAMES += [f"film {layers}" for layers in range(2, 12, 2)]


@pytest.mark.parametrize("corner", [(0.99, 0.99), (0.1, 0.9), (0.3, 0.02)])
@pytest.mark.parametrize("extent", [0, 0.05, 0.3])
def test_labels_never_overlap_hide_a_point_or_leave_the_chart(corner, extent):
    positions = np.abs(corner - extent * np.random.default_rng(0).random((len(NAMES), 2)))
    with styled_figure(5.2, 4.3) as figure:
        axes = figure.add_axes((0.13, 0.1, 0.84, 0.85), xlim=(-0.02, 1.03), ylim=(0, 1.03))
        draw_labels(axes, list(map(tuple, positions)), NAMES)
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes = [text.get_window_extent(renderer) for text in axes.texts]
    assert len(boxes) == len(NAMES)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*point) for box in boxes for point in box.get_points())
    points = axes.transData.transform(positions)
    assert not any(box.contains(*point) for box in boxes for point in points)


def test_a_sweep_differs_in_one_number_other_than_the_seed():
    optics = [
        *("film:layers=8,age_days=30", "film: age_days=30, layers=4", "film:layers=4+blur"),
        *("dypp:seed=1", "dypp:seed=2", "blur:sigma=1", "blur:sigma=.5"),
    ]
    sweeps = sweeps_of(optics)
    assert [(sweep.name, sweep.parameter, [*sweep.values.items()]) for sweep in sweeps] == [
        ("film", "layers", [(2, 4), (1, 8)]),
        ("blur", "sigma", [(7, 0.5), (6, 1)]),
    ]
    assert short_names(optics, sweeps) is None  # the two of dypp would read alike
    assert short_names(optics[:4], sweeps) == ["film 8", "film 4", "film+blur", "dypp"]
    assert short_names(["<b>"], []) is None
