"""The researcher's example, at a small size. test_manual.py runs the others."""

import runpy
from pathlib import Path

import pytest

import veilcam
from veilcam.audit import ATTACKERS

pytestmark = pytest.mark.usefixtures("brief_inversion")

EXAMPLE = Path(__file__).parents[1] / "examples" / "researcher.py"


def test_the_researchers_example_is_short():
    assert len(EXAMPLE.read_text("utf-8").splitlines()) <= 20


def test_the_researchers_example_saves_a_figure_and_a_table(tmp_path, monkeypatch):
    def shrink(name, **smaller):
        function = getattr(veilcam, name)
        monkeypatch.setattr(veilcam, name, lambda *args, **kw: function(*args, **kw | smaller))

    shrink("synth", people=4, fps=10, width=48, height=36)
    shrink("run_study", steps=2, folds=2, workers=1, releases=1)
    # The networks among the attackers would take minutes.
    attackers = {name: ATTACKERS[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: attackers)
    monkeypatch.chdir(tmp_path)
    results = runpy.run_path(str(EXAMPLE), run_name="__main__")["results"]

    film, ring = results.settings
    assert (film.optic, ring.optic[:4].lower()) == ("film:layers=10", "ring")
    out = tmp_path / "veilcam-examples" / "researcher"
    assert (out / "frontier.pdf").read_bytes().startswith(b"%PDF")
    table = (out / "settings.tex").read_text("utf-8")
    assert table == (out / "tables" / "settings.tex").read_text("utf-8")
    assert f"film:layers=10 & {100 * film.utility.value:.1f} (" in table
    assert f"{ring.optic} & {100 * ring.utility.value:.1f} (" in table
    assert "The optics are simulated. The scenes are rendered." in table
