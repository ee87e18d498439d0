"""Released results open as frames, tables and figures."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import veilcam
from veilcam import InputError, load_results
from veilcam.formats import AuditResults, Results

HOSTILE = "<script>alert(1)</script> $x$ \x1b[2J"
# What the release's `veilcam table` stores.
TABLE = {
    "format": 1,
    "number": "V",
    "title": "Optics",
    "corner": "optic",
    "columns": {"action": "share", "SSIM": "number"},
    "rows": [
        {
            "name": "007",
            "figures": {
                "action": {"value": 0.75, "interval": [0.5, 0.9], "paper": 0.8},
                "SSIM": {"value": 0.31, "interval": None, "paper": None},
            },
        },
        {"name": "blur", "figures": {"action": {"value": None, "interval": None, "paper": 0.6}}},
    ],
    "notes": [],
    "warnings": [],
    "data": {"name": "clips", "rows": 8, "groups": 8, "people": 4, "labels": 2, "rendered": True},
    "options": {},
    "version": "0.1.0",
    "device": "cpu",
}


def changed(source, folder, change):
    stored = json.loads(source.read_text())
    change(stored)
    (folder / "results.json").write_text(json.dumps(stored))
    return load_results(folder)


@pytest.mark.parametrize("name", ["study", "harden", "audit"])
def test_released_results_load_tabulate_and_plot(name, released):
    stored = json.loads((released / f"{name}.json").read_text())
    results = load_results(str(released / f"{name}.json"))
    plain = (AuditResults if name == "audit" else Results).load(released / f"{name}.json")
    assert results == plain
    assert plain == results

    expected = [
        (surface, target, leak["value"], *leak["interval"], leak["verdict"])
        for setting in stored.get("settings", [stored])
        for surface, leaks in setting["leakage"].items()
        for target, leak in leaks.items()
    ]
    frame = results.to_frame()
    columns = ["surface", "target", "value", "low", "high", "verdict"]
    assert list(frame[columns].itertuples(index=False, name=None)) == expected
    assert not frame.duplicated(["setting", "surface", "target"]).any()
    assert frame.times_chance.tolist() == (frame.value / frame.baseline).tolist()
    assert frame.person_only.isna().all()

    assert r"\toprule" in results.to_latex()
    assert len(pd.read_csv(io.StringIO(results.to_csv(table="leakage")))) == len(frame)
    figure = results.plot_frontier()
    figure.savefig(io.BytesIO(), format="pdf")
    assert figure.axes[0].get_xlabel()
    assert str(results) == repr(results)
    assert len(repr(results).splitlines()) <= 6


def test_columns_and_types_do_not_depend_on_what_was_measured(released, tmp_path):
    def nothing(stored):
        for setting in stored["settings"]:
            setting |= {"leakage": {}, "identity": "not measured"}

    empty = changed(released / "study.json", tmp_path, nothing).to_frame()
    assert empty.empty
    for name in ("study", "audit"):
        assert load_results(released / f"{name}.json").to_frame().dtypes.equals(empty.dtypes)


def test_controls_risks_and_what_may_leave_reach_the_frames(released, tmp_path):
    def plant(stored):
        passing = {"value": 0.25, "interval": [0.2, 0.3], "verdict": "within-limit"}
        leakage = stored["settings"][1]["leakage"]
        leakage["label"]["subject"] |= passing
        leakage["sensor"]["subject"]["person_only"] = {"value": 0.4, "interval": [0.1, 0.7]}
        risk = {"value": 0.9, "interval": [0.8, 1], "baseline": 0.5, "limit": 0.575, "method": ""}
        risk |= {"control": {"value": 0.5, "interval": [0.4, 0.6], "passed": True}}
        risks = {"linkability": risk | {"verdict": "leaks", "via": "scores"}}
        leakage["scores"]["subject"] |= passing | {"risks": risks}

    results = changed(released / "study.json", tmp_path, plant)
    frame = results.to_frame().set_index(["setting", "surface"])
    assert frame.index[frame.may_leave].tolist() == [("film:layers=10", "label")]
    [control] = frame.filter(like="person_only").dropna().to_numpy().tolist()
    assert control == [0.4, 0.1, 0.7]
    [risk] = results.risks_frame().itertuples()
    assert (risk.surface, risk.risk, risk.value, risk.control) == (
        "scores",
        "linkability",
        0.9,
        0.5,
    )


def test_names_stay_text(released, tmp_path):
    def rename(stored):
        stored["settings"][0]["optic"], stored["settings"][1]["optic"] = "007", HOSTILE
        stored["settings"][0]["utility"] |= {"labels": ["007", "7"], "confusion": [[1, 2], [3, 4]]}

    results = changed(released / "study.json", tmp_path, rename)
    assert results.to_frame().setting[0] == "007"
    matrix = results.confusion_matrix("007")
    assert (matrix.loc["007", "7"], matrix.index.name) == (2, "true")
    page = results._repr_html_()
    assert "<table" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "\x1b" not in repr(results)


def test_a_wrong_name_gets_the_right_ones(released):
    results = load_results(released / "harden.json")
    with pytest.raises(InputError, match=r"several settings.*'film \+ bdq', 'film'"):
        results.confusion_matrix()
    with pytest.raises(InputError, match="no setting 'blur'"):
        results.confusion_matrix("blur")
    with pytest.raises(InputError, match=r"no table 'nope'.*settings"):
        results.to_latex(table="nope")


def test_a_table_of_the_paper_loads_from_its_folder(tmp_path):
    (tmp_path / "table-v.json").write_text(json.dumps(TABLE))
    results = load_results(tmp_path)
    frame = results.to_frame()
    assert frame.iloc[0].tolist() == ["007", "action", "share", 0.75, 0.5, 0.9, 0.8]
    assert frame.value.isna().tolist() == [False, False, True]
    assert "75.0" in results.to_latex()
    assert "007: action 75.0" in repr(results)
    assert [axes.get_xlabel() for axes in results.plot_frontier().axes] == ["action", "SSIM"]

    shutil.copy(tmp_path / "table-v.json", tmp_path / "table-x.json")
    with pytest.raises(InputError, match=r"table-v.json, table-x.json. Name one"):
        load_results(tmp_path)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read"),
        (b"", "not a results file"),
        (b"\x89PNG\r\n", "not a results file"),
        (b"[1]", "not a results file"),
        (b'{"format": 1, "width": 640}', "not a results file"),
        (b'{"format": 1, "answer": {', "damaged"),
        (b'{"format": 1, "answer": 3}', "damaged"),
        (b'{"format": 99, "answer": 3}', "newer veilcam"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(content, said, tmp_path):
    with pytest.raises(InputError, match=r"holds no results\.json"):
        load_results(tmp_path)
    if content is not None:
        (tmp_path / "some.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"some\.json: .*{said}"):
        load_results(tmp_path / "some.json")


def test_reading_and_plotting_results_needs_no_torch(released):
    script = (
        "import sys, veilcam; results = veilcam.load_results(sys.argv[1]); "
        "repr(results), results.to_frame(), results.plot_frontier(); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, released / "study.json"], check=True)


def test_an_audit_returns_what_is_loaded(tmp_path):
    labels = {"subject": list("aabbcc"), "group": list("uvwxyz")}
    found = veilcam.audit_features([0, 0, 1, 1, 2, 2], labels, out=tmp_path / "out")
    loaded = load_results(tmp_path / "out")
    assert (type(found), found) == (type(loaded), loaded)
    pd.testing.assert_frame_equal(found.to_frame(), loaded.to_frame())


def passing(leak):
    leak |= {"value": 0.25, "interval": [0.2, 0.3], "verdict": "within-limit"}


@pytest.mark.parametrize("name", ["study", "audit"])
@pytest.mark.parametrize("releases", [None, 25])
def test_a_pass_of_the_first_release_never_appears_without_a_warning(
    name, releases, released, tmp_path
):
    def plant(stored):
        passing(next(iter(stored.get("settings", [stored])[0]["leakage"].values()))["subject"])
        stored.get("method", stored)["releases"] = releases

    results = changed(released / f"{name}.json", tmp_path, plant)
    texts = [repr(results), results._repr_html_(), str(results.to_frame().doubts[0])]
    texts += [table.caption for table in results.tables().values()]
    texts.append(" ".join(text.get_text() for text in results.plot_frontier().texts))
    if name == "study":
        texts.append(veilcam.compare_results([results]).tables()["studies"].caption)
    assert {"early release" in " ".join(text.split()) for text in texts} == {releases is None}


def test_an_audit_without_identity_is_not_summed_up_as_a_pass(released, tmp_path):
    def plant(stored):
        leaks = stored["leakage"]["features"]
        leaks["attr_age"] = leaks.pop("subject")
        passing(leaks["attr_age"])

    said = repr(changed(released / "audit.json", tmp_path, plant))
    assert "Identity leakage was not measured" in said and "undecided" in said
    assert "within" not in said


def test_a_table_says_that_records_which_may_leave_can_be_singled_out(released, tmp_path):
    def plant(stored):
        passing(leak := stored["settings"][0]["leakage"]["scores"]["subject"])
        risk = {"value": 0.9, "interval": [0.8, 1], "baseline": 0.1, "limit": 0.2, "method": ""}
        risk |= {"control": {"value": 0.1, "interval": [0, 0.2], "passed": True}}
        leak["risks"] = {"singling-out": risk | {"verdict": None, "via": "scores"}}

    tables = changed(released / "study.json", tmp_path, plant).tables()
    for name in ("settings", "surfaces"):
        assert "For scores, the records are not anonymous" in tables[name].caption


@pytest.mark.parametrize("dpi", [50, 72, 100])
def test_a_figure_keeps_its_note_at_any_resolution(dpi, released):
    file = io.BytesIO()
    load_results(released / "study.json").plot_frontier().savefig(file, format="png", dpi=dpi)
    assert np.asarray(Image.open(file))[:, -2:].min() == 255
