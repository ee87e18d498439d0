"""Picture quality, reconstruction attacks and the identity task, inside studies."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import veilcam
from veilcam.attacks import Paired, restore
from veilcam.audit import Audit, Surface, _plan, attacker_suite
from veilcam.data import rows_from_columns
from veilcam.media import Frame
from veilcam.optics import create_optic
from veilcam.study._study_file import read_study_file
from veilcam.study.reconstruction import _rebuilders
from veilcam.study.reconstruction._measure import _worse

pytestmark = pytest.mark.usefixtures("without_figures", "brief_inversion")

STUDIES = Path(__file__).parents[2] / "studies"
PEOPLE, PICTURES = 4, 4


@pytest.fixture(scope="module", autouse=True)
def quick_attackers():
    """These tests are about what is attacked, not about how hard."""
    attackers = {name: attacker_suite(False)[name] for name in ("nearest", "linear", "lookup")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: attackers)
        yield attackers


@pytest.fixture(scope="module")
def portraits(tmp_path_factory):
    """Each person is a texture, and each picture adds a fainter one."""
    folder, random = tmp_path_factory.mktemp("portraits"), np.random.default_rng(0)
    lines = ["path,subject"]
    for person in range(PEOPLE):
        own = random.normal(size=(40, 32))
        for take in range(PICTURES):
            texture = gaussian_filter(own + 0.3 * random.normal(size=own.shape), 1.5)
            grey = (128 + 200 * texture).clip(0, 255).astype(np.uint8)
            Image.fromarray(grey).save(folder / f"{person}-{take}.png")
            lines.append(f"{person}-{take}.png,p{person}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def attack_film(portraits, out, **options):
    options = {"attacks": ["wiener", "paired:steps=3"], "task": "identity"} | options
    return veilcam.run_study(portraits, "film:layers=10", out=out, pretrained=False, **options)


@pytest.fixture(scope="module")
def attacked(portraits, tmp_path_factory):
    out = tmp_path_factory.mktemp("attacked")
    return out, attack_film(portraits, out)


def test_the_identity_task_has_leakage_and_no_model(attacked):
    out, results = attacked
    [setting] = json.loads((out / "results.json").read_text())["settings"]
    assert (setting["model"], setting["utility"]) == (None, None)
    assert list(setting["leakage"]) == ["sensor"]
    assert setting["leakage"]["sensor"]["subject"]["verdict"] == "leaks"
    assert results.answer.recommended is None
    assert results.method.working_size == (40, 32)
    assert not (out / "models").exists()


def test_the_table_sets_each_attack_against_the_clear_and_the_recorded_pictures(attacked):
    rows = {row.name: row for row in attacked[1].settings[0].attacks}
    assert [(row.level, row.tested_on) for row in rows.values()] == [
        (None, None),
        (None, None),
        ("B", None),
        ("C", None),
        ("C", None),
        ("C", "film:layers=12"),
        ("C", "film:layers=10,age_days=30"),
    ]
    assert (rows["clear"].quality.mse, rows["clear"].quality.psnr) == (0, None)
    assert rows["wiener"].quality.ssim > rows["sensor"].quality.ssim + 0.3
    assert "K = " in rows["wiener"].description
    assert [row.identity.classes for row in rows.values()] == [4, 4, 4, 2, 2, 2, 2]


def test_quality_is_that_of_the_simulated_files(portraits, tmp_path):
    results = veilcam.run_study(
        portraits, ["blur:sigma=2", "captured"], out=tmp_path, task="identity", pretrained=False
    )
    errors = []
    for file in portraits.glob("*.png"):
        veilcam.simulate(file, tmp_path / "blurred.npy", "blur:sigma=2+sensor")
        clear = np.asarray(Image.open(file))[..., None]
        errors.append(((255 * np.load(tmp_path / "blurred.npy") - clear) ** 2).mean())
    assert results.settings[0].quality.mse == pytest.approx(np.mean(errors), rel=1e-3)
    assert results.settings[1].quality is None


def test_a_trained_attack_is_shown_only_when_asked_and_is_not_redone(
    attacked, portraits, monkeypatch
):
    out, results = attacked
    withheld = (out / "report.html").read_text().count("data:image/png")
    monkeypatch.setattr(Paired, "fit", lambda *_: pytest.fail("trained again"))
    assert attack_film(portraits, out, show_clear=True).settings == results.settings
    assert (out / "report.html").read_text().count("data:image/png") > withheld


def test_a_network_that_memorised_its_pairs_proves_no_leak(portraits, tmp_path, monkeypatch):
    def memorise(_, measured, clear, among, *__):
        assert sorted(np.bincount(among // PICTURES, minlength=PEOPLE)) == [0, 0, 4, 4]
        return {measured[row].tobytes(): clear[row] for row in among}

    def recall(pairs, frames):
        for time, pixels in frames:
            stored = [np.frombuffer(one, np.float32).reshape(pixels.shape) for one in pairs]
            known = [one for one in stored if np.abs(one - pixels).max() < 1e-3]
            yield Frame(time, pairs[known[0].tobytes()] if known else np.full_like(pixels, 0.5))

    monkeypatch.setattr(Paired, "fit", memorise)
    monkeypatch.setattr(_rebuilders, "restore", recall)
    blind = "lowres:factor=1000,noise=1"
    results = veilcam.run_study(
        portraits, blind, out=tmp_path, task="identity", attacks=["paired"], pretrained=False
    )
    paired = results.settings[0].attacks[-1].identity
    assert paired.value == paired.baseline == 0.5
    assert results.settings[0].leakage["sensor"]["subject"].via == "sensor"


def test_the_sensor_takes_over_a_worse_verdict_from_level_c(attacked):
    rows = attacked[1].settings[0].attacks
    sensor = rows[1].identity.model_copy(update={"verdict": "within-limit", "value": 0.25})
    rebuilt = rows[4].identity.model_copy(update={"verdict": "leaks", "value": 1.0})
    taken = _worse(sensor, rebuilt)
    assert (taken.verdict, taken.via, taken.baseline) == ("leaks", "paired:steps=3", 0.5)
    assert taken.ladder == sensor.ladder
    assert _worse(rebuilt, sensor) is rebuilt


def test_pictures_of_mixed_sizes_share_one_working_size(portraits, tmp_path):
    lines = ["path,subject"]
    for number, file in enumerate(sorted(portraits.glob("*.png"))):
        picture = Image.open(file)
        picture.resize((800, 1000) if number else (8, 10)).save(tmp_path / file.name)
        lines.append(f"{file.name},{file.name[0]}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    options = {"task": "identity", "attacks": ["deglare", " deglare:"], "pretrained": False}
    results = veilcam.run_study(tmp_path, "lowres:factor=4", out=tmp_path / "out", **options)
    assert results.method.working_size == (128, 102)
    assert len(results.settings[0].attacks) == 3


def test_a_study_files_models_are_found_beside_it(tmp_path):
    (tmp_path / "w.pth").touch()
    (tmp_path / "face.onnx").touch()
    lines = ['optics = ["film"]', 'faces = "face.onnx"', 'attacks = ["restormer:weights=w.pth"]']
    (tmp_path / "study.toml").write_text("\n".join(lines))
    assert read_study_file(tmp_path / "study.toml", {})[2].model_dump(exclude_unset=True) == {
        "faces": str(tmp_path / "face.onnx"),
        "attacks": (f"restormer:weights={tmp_path / 'w.pth'}",),
    }


def test_the_paired_attack_learns_to_sharpen_new_pictures():
    noise = np.random.default_rng(0).normal(size=(40, 16, 16, 1)).repeat(3, 3)
    clear = (0.5 + 0.4 * gaussian_filter(noise, (0, 1, 1, 0))).astype(np.float32)
    veiled = 0.35 + 0.3 * gaussian_filter(clear, (0, 1.2, 1.2, 0))

    def error(steps):
        network = Paired(steps=steps).fit(veiled, clear, np.arange(32), 0, "")
        rebuilt = [one.pixels for one in restore(network, (Frame(0, x) for x in veiled[32:]))]
        return np.mean((rebuilt - clear[32:]) ** 2)

    assert error(120) < 0.7 * error(1) < 0.7 * np.mean((veiled[32:] - clear[32:]) ** 2)


def test_what_only_a_reconstruction_shows_counts_toward_the_sensor(quick_attackers):
    people = np.arange(4).repeat(10)
    rows = rows_from_columns({"subject": people, "group": np.arange(40)}).rows
    noise = np.random.default_rng(0).normal(size=(40, 6))
    sensor = Surface("sensor", [lambda: noise])
    rebuilt = Surface("tv", [lambda: np.eye(4)[people]], "sensor")
    audit = Audit(rows, quick_attackers)
    counted = audit.run([sensor, rebuilt])["sensor"]["subject"]
    assert (counted.value, counted.via) == (1, "tv")
    assert audit.run([sensor, replace(rebuilt, parent=None)])["sensor"]["subject"].value < 0.5


def test_only_attacks_on_everybody_join_the_sensors_ladder(portraits, tmp_path, monkeypatch):
    parents, run = {}, Audit.run

    def spy(self, surfaces, *more):
        parents.update({surface.name: surface.parent for surface in surfaces})
        return run(self, surfaces, *more)

    monkeypatch.setattr(Audit, "run", spy)
    attack_film(portraits, tmp_path, attacks=["deglare", "paired:steps=1"])
    counted = [name for name, parent in parents.items() if parent == "sensor"]
    assert counted == ["deglare"]


def test_an_action_study_measures_its_models_on_reconstructions(without_attributes, tmp_path, cli):
    small = {"seconds": 1.5, "fps": 6, "width": 32, "height": 24}
    table = veilcam.synth(tmp_path / "scenes", people=4, actions=["walk", "wave"], **small)
    scenes = without_attributes(table)
    arguments = [
        "--optic",
        "lowres:factor=4",
        "--attack",
        "deglare",
        "--steps",
        "5",
        "--folds",
        "2",
    ]
    status, out, _ = cli("study", scenes, *arguments, "--no-pretrained", "--out", tmp_path)
    assert (status, "deglare" in out) == (0, True)
    [setting] = json.loads((tmp_path / "results.json").read_text())["settings"]
    clear, sensor, deglare = setting["attacks"]
    assert clear["accuracy"] is None
    assert sensor["accuracy"]["value"] == setting["utility"]["value"]
    assert deglare["accuracy"]["interval"][0] <= deglare["accuracy"]["value"]
    assert list(setting["leakage"]) == ["sensor", "residual", "embedding", "scores", "label"]


def test_every_attack_means_those_that_can_run(portraits, tmp_path, monkeypatch):
    monkeypatch.setattr(Paired, "fit", lambda *_: pytest.fail("nobody is left to test on"))
    lines = (portraits / "labels.csv").read_text().splitlines()
    shared = [f"{lines[0]},group", *(f"{line},take{line[2]}" for line in lines[1:])]
    (portraits / "shared.csv").write_text("\n".join(shared))
    with pytest.warns(veilcam.InputWarning, match="paired is left out"):
        results = attack_film(portraits / "shared.csv", tmp_path, attacks=True)
    names = [row.name for row in results.settings[0].attacks]
    assert names[2:] == ["blind-wiener", "deglare", "wiener", "richardson-lucy", "tv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--attack", "weiner"], "'weiner' is unknown"),
        (["--attack", "paired:size=huge"], "size"),
        (["--attack", "wiener:k=-1"], "k:"),
        (["--faces", "nobody.onnx"], "no such face recogniser"),
        (["--model", "mspnet-small"], "model is for the task action"),
        (["--dataset", "other"], "no study file"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(portraits, tmp_path, cli, arguments, cause):
    common = ["--task", "identity", "--optic", "film", "--out", tmp_path / "out"]
    status, _, err = cli("study", portraits, *common, *arguments)
    assert (status, cause in err) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("file", sorted(STUDIES.glob("*.toml")), ids=lambda file: file.name)
def test_a_shipped_study_names_real_optics_and_no_data(file):
    data, optics, _ = read_study_file(file, {})
    assert data is None
    assert len({create_optic(spec).key for spec in optics}) == len(optics)


@pytest.mark.parametrize("file", [STUDIES / "optics.toml", STUDIES / "attacks.toml"])
def test_a_shipped_study_runs_on_any_data_set(file, portraits, tmp_path, cli):
    status, _, err = cli("study", file, "--out", tmp_path)
    assert (status, "--dataset" in err) == (2, True)
    quick = ["--task", "identity", "--no-attacks", "--no-pretrained"]
    assert cli("study", file, "--dataset", portraits, *quick, "--out", tmp_path)[0] == 0
    settings = json.loads((tmp_path / "results.json").read_text())["settings"]
    assert [one["optic"] for one in settings] == tomllib.loads(file.read_text())["optics"]
    assert all(one["simulated"] == create_optic(one["optic"]).simulated for one in settings)
