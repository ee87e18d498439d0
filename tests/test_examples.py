"""The researcher's example. test_manual.py runs the others."""

import runpy
from pathlib import Path

import pytest
import torch

import veilcam

EXAMPLE = Path(__file__).parents[1] / "examples" / "researcher.py"


def test_the_researchers_example_is_short():
    assert len(EXAMPLE.read_text("utf-8").splitlines()) <= 20


def test_the_researchers_example_saves_a_figure_and_a_table(tmp_path, monkeypatch):
    """A stored study stands in, since test_tutorials.py takes such an optic through a real one."""
    results = veilcam.load_results(Path(__file__).parent / "stored" / "results" / "study.json")
    synth, studied = veilcam.synth, []

    def run_study(clips, optics, **options):
        assert clips.exists() and {"out", "steps", "pretrained"} >= set(options)
        studied.extend(optics)
        return results

    tiny = {"people": 1, "fps": 2, "width": 32, "height": 24}
    monkeypatch.setattr(veilcam, "synth", lambda out, **options: synth(out, **options | tiny))
    monkeypatch.setattr(veilcam, "run_study", run_study)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    point = torch.zeros(1, 3, 100, 100)
    point[..., 50, 50] = 1
    spread = studied[-1].transmit(point)[0, 0]
    assert spread.sum() == pytest.approx(1)
    assert (spread.nonzero() - 50.0).norm(dim=1).tolist() == pytest.approx([4] * 12, abs=0.5)
    out = tmp_path / "veilcam-examples" / "researcher"
    assert (out / "frontier.pdf").read_bytes().startswith(b"%PDF")
    assert f"{100 * results.settings[0].utility.value:.1f} (" in (out / "settings.tex").read_text()
