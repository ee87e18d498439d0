"""Whole studies, as a user runs them."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import veilcam
from veilcam.audit import Audit
from veilcam.tasks.base import experiment as _experiment

pytestmark = pytest.mark.usefixtures("few_attackers")

SURFACES = ["sensor", "residual", "embedding", "scores", "label"]
QUICK = ["--steps", "15", "--no-pretrained", "--workers", "1"]
WITH_FEW_ATTACKERS = """
from veilcam.audit import _plan, attacker_suite
from veilcam.audit.risks import _decoders
from veilcam.cli import main
_decoders._EPOCHS = 10
few = {name: attacker_suite(False)[name] for name in ("nearest", "lookup", "bag")}
_plan.attacker_suite = lambda _: few
main()
"""


def rewritten(scenes, folder, change):
    """A table over the same clips; `change` maps (path, label, subject) to a row."""
    cells = [line.split(",")[:3] for line in (scenes / "labels.csv").read_text().splitlines()[1:]]
    rows = [change(str(scenes / path), label, subject) for path, label, subject in cells]
    lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def people(scenes, tmp_path_factory):
    return rewritten(
        scenes,
        tmp_path_factory.mktemp("table"),
        lambda path, label, subject: {"path": path, "label": label, "subject": subject},
    )


@pytest.fixture(scope="module")
def studied(people, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    optics = ["film:layers=2", "film:layers=10"]
    veilcam.run_study(people, optics, out=out, steps=15, pretrained=False, workers=1)
    return out


def test_results_follow_the_contract(studied):
    results = json.loads((studied / "results.json").read_text())
    assert (results["format"], results["task"]) == (1, "action")
    setting = results["settings"][1]
    assert (setting["optic"], setting["model"]) == ("film:layers=10", "models/film-layers-10")
    utility = setting["utility"]
    assert (utility["metric"], utility["units"]) == ("accuracy", 6)
    assert utility["baseline"] == pytest.approx(1 / 3)
    assert np.trace(utility["confusion"]) / 18 == pytest.approx(utility["value"])
    assert list(setting["leakage"]) == SURFACES
    for place, surface in enumerate(SURFACES):
        leak = setting["leakage"][surface]["subject"]
        assert leak["interval"][0] <= leak["value"] <= leak["interval"][1]
        assert leak["via"] in SURFACES[place:]
        assert (leak["unseen"] is None) == (surface in ("sensor", "residual"))
    assert setting["leakage"]["sensor"]["subject"]["off_the_shelf"] is None
    assert [one["tested"] for one in results["safe_intervals"]] == [[2, 10]] * 5

    stored = json.loads((studied / setting["model"] / "model.json").read_text())
    assert (stored["utility"], stored["leakage"]) == (utility, setting["leakage"])


def test_the_report_in_a_browser(studied, check_report):
    check_report(studied)


def test_the_report_shows_each_optic_on_the_scene_and_no_recogniser_that_did_not_run(studied):
    page = (studied / "report.html").read_text()
    assert page.count("The built-in scene, not your data.") == 2 * 2  # sensor and residual
    assert page.count("The off-the-shelf recogniser is not measured") == 2
    assert "Off-the-shelf recogniser, enrolled" not in page
    assert "private" not in page.lower()


@pytest.mark.slow
def test_a_killed_study_resumes_to_the_same_result(studied, people, tmp_path, cli):
    arguments = ["study", str(people), "--optic", "film:layers=10", "--out", str(tmp_path), *QUICK]
    with subprocess.Popen([sys.executable, "-c", WITH_FEW_ATTACKERS, *arguments]) as process:
        while process.poll() is None and len(list(tmp_path.glob("work/*.safetensors"))) < 3:
            time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "results.json").exists()
    models = list(tmp_path.glob("work/[!.]*/weights.safetensors"))
    attacks = list(tmp_path.glob("work/[!.]*.safetensors"))
    assert models and attacks
    finished = {file: file.stat().st_mtime_ns for file in (*models, *attacks)}

    status, _, err = cli(*arguments)
    assert status == 0
    assert err.count(": training ") <= 4 - len(models)  # three folds, and all rows
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    resumed, whole = (json.loads((one / "results.json").read_text()) for one in (tmp_path, studied))
    assert resumed["settings"] == whole["settings"][1:]


def test_a_study_file_with_a_new_limit_reuses_every_attack(
    studied, people, tmp_path, cli, monkeypatch
):
    # Only the controls before a pass depend on the limit.
    monkeypatch.setattr("veilcam.audit._evidence.attack", None)
    monkeypatch.setattr("veilcam.audit._evidence.attempt_at", None)
    monkeypatch.setattr("veilcam.tasks.action.experiment.fit_action", None)
    out = shutil.copytree(studied, tmp_path / "out")
    file = people.with_name("study.toml")
    lines = [
        'data = "labels.csv"',
        'optics = ["film:layers=2"]',
        "steps = 15",
        "pretrained = false",
    ]
    file.write_text("\r\n".join([*lines, "max_advantage = 0.5"]), encoding="utf-8-sig")
    assert cli("study", file, "--out", out, "--max-advantage", "0.9", "--workers", 1)[0] == 0
    [setting] = json.loads((out / "results.json").read_text())["settings"]
    assert setting["leakage"]["label"]["subject"]["limit"] == pytest.approx(1 / 6 + 0.9 * 5 / 6)


def test_no_model_is_tested_on_a_person_it_was_trained_on(people, tmp_path, monkeypatch, no_audit):
    trained_on = []
    fit = _experiment.Experiment.fit

    def spy(self, rows, *more):
        trained_on.append({self.footage[index].row.subject for index in np.flatnonzero(rows)})
        return fit(self, rows, *more)

    monkeypatch.setattr(_experiment.Experiment, "fit", spy)
    settings = veilcam.train(people, "clean", out=tmp_path / "model", steps=1, pretrained=False)
    *folds, everybody = dict.fromkeys(map(frozenset, trained_on))  # a model is asked for twice
    assert sorted(name for fold in folds for name in everybody - fold) == sorted(everybody)
    assert np.sum(settings.utility.confusion) == 18


def test_a_room_per_label_is_called_out_and_nothing_is_recommended(tmp_path, cli):
    random = np.random.default_rng(0)
    for label in ("<b>fall", "walk"):
        (tmp_path / "data" / label).mkdir(parents=True)
        room = random.random((1, 12, 16, 3))
        for take in range(6):
            clip = 0.9 * room + 0.1 * random.random((5, 12, 16, 3))
            np.save(tmp_path / "data" / label / f"{take}.npy", clip.astype(np.float32))
    status, out, _ = cli(
        "study", tmp_path / "data", "--optic", "captured", "--out", tmp_path / "out", *QUICK
    )
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    page = (tmp_path / "out" / "report.html").read_text()
    assert status == 0
    assert results["settings"][0]["utility"]["static_control"] == pytest.approx(1)
    assert results["answer"]["recommended"] is None
    assert "still frame gives the label away" in page
    assert "not measured" in page
    assert "not measured" in out
    assert "<b>fall" not in page
    assert "none to simulate" in page
    assert "data:image/png" not in page


def test_a_supplied_split_is_used_and_shared_people_are_called_out(scenes, tmp_path, no_audit):
    def row(path, label, subject):
        test = subject == "p01" or (subject, label) == ("p02", "walk")
        return {
            "path": path,
            "label": label,
            "subject": subject,
            "split": "test" if test else "train",
        }

    with pytest.warns(veilcam.InputWarning, match="same people on both sides"):
        results = veilcam.run_study(
            rewritten(scenes, tmp_path, row),
            "clean",
            out=tmp_path / "out",
            steps=1,
            pretrained=False,
            workers=1,
        )
    assert np.sum(results.settings[0].utility.confusion) == 4
    assert "same people on both sides" in results.warnings[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "No optic"),
        (["--optic", "clean", "--optic", "flim"], "'flim' is unknown"),
        (["--optic", "clean", "--model", "big"], "mspnet-small"),
        (["--optic", "clean", "--task", "dance"], "action"),
        (["--optic", "clean", "--folds", "1"], "folds"),
        (["--optic", "clean", "--min-accuracy", "80"], "min_accuracy"),
    ],
)
def test_bad_settings_are_refused_before_any_work(arguments, cause, people, tmp_path, cli):
    status, out, err = cli("study", people, "--out", tmp_path / "out", *arguments)
    assert (status, out) == (2, "")
    assert cause in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["results.json", "report.html", "models/clean/notes.txt"])
def test_a_study_replaces_only_a_studys_files(name, people, tmp_path, cli):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert cli("study", people, "--optic", "clean", "--out", tmp_path)[0] == 2
    assert (tmp_path / name).read_text() == "mine"


def test_each_encoder_seed_is_another_model_for_every_fold(people, tmp_path, monkeypatch, no_audit):
    audited = []
    monkeypatch.setattr(Audit, "run", lambda _, surfaces, *more: audited.extend(surfaces) or {})
    options = {"steps": 1, "folds": 2, "encoder_seeds": 3, "pretrained": False}
    veilcam.train(people, "clean", out=tmp_path / "model", **options)
    embedding = audited[2]
    assert embedding.seeds == [0, 0, 1, 1, 2, 2]
    assert len({load().tobytes() for load in embedding.versions}) == 6
