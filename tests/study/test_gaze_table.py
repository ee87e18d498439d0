"""The levels L0 to L6 of Vimalkanth and Mitra, as a table."""

import numpy as np
import pytest

import veilcam
from veilcam import InputError
from veilcam.papers import _gaze
from veilcam.results import _paired

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("few_attackers", "without_figures", "brief_inversion"),
]


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels") / "eyes"
    veilcam.synth_eyes(folder, people=4, takes=2, seconds=3, fps=2)
    return folder


def test_every_level_is_measured_and_the_difference_is_paired(eyes, tmp_path, monkeypatch):
    """The optic passes next to no light, so L1 must fall to guessing while L0 stays high."""

    def difference(clear, lensless):
        assert _paired.is_paired(clear, lensless)
        return _paired.difference(clear, lensless)

    monkeypatch.setattr(_gaze, "difference", difference)
    options = {"steps": 2, "folds": 2, "releases": 1, "pretrained": False, "workers": 1}
    table = veilcam.run_table(
        "gaze", eyes, out=tmp_path, optic="diffuser", sensor="electrons=0.001", **options
    )
    rows = {row.name: row.figures for row in table.rows}
    assert list(rows) == [
        *("L0: no optic", "L1: sensor", "L0 minus L1", "L2: embedding", "L3: separate-8"),
        *("L3': pca-8", "bottleneck-8", "gaze", "L4: gaze-residual", "L5: token", "L6: 5 releases"),
    ]
    for column in ("linear probe", "MLP probe", "strongest attacker"):
        clear, lensless, change = (rows[name][column] for name in list(rows)[:3])
        assert clear.value > 0.8 and lensless.value < 0.5
        assert change.value == pytest.approx(clear.value - lensless.value)
        assert 0 < change.interval[0] <= change.value <= change.interval[1]
    papers = [figures["MLP probe"].paper for figures in rows.values()]
    assert papers[:4] == [0.977, 0.967, 0.0096, 0.943]
    assert np.isfinite(rows["L5: token"]["gaze error, deg"].value)
    assert "The levels of Vimalkanth and Mitra on" in (tmp_path / "table-gaze.md").read_text()
    assert "one of 128 rough directions (L5)" in (tmp_path / "table-gaze/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"optic": "captured"}, "an optic to simulate"),
        ({"optic": "clean"}, "an optic to simulate"),
        ({"clear": "anything"}, "no use for clear"),
        ({"detector": "anything"}, "detector"),
        ({"models": "tsn"}, "gaze-small"),
    ],
)
def test_what_the_table_cannot_use_is_refused(eyes, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        veilcam.run_table("gaze", eyes, out=tmp_path, **options)
