"""The record of a run: its digest follows the data alone, and its command repeats it."""

import json
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.naive_bayes import GaussianNB

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.data import data_digest, load_dataset
from veilcam.formats import HardenOptions
from veilcam.study import REPEAT_SCRIPT, Invocation
from veilcam.study._study_file import read_study_file
from veilcam.tasks import task_options

pytestmark = pytest.mark.usefixtures("without_figures", "brief_inversion")

SECRET = "ann's ward"


@pytest.fixture(autouse=True)
def quick_attackers(monkeypatch):
    attackers = {"nearest": attacker_suite(False)["nearest"]}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: attackers)


@pytest.fixture
def portraits(tmp_path):
    folder, random = tmp_path / "project" / SECRET, np.random.default_rng(0)
    folder.mkdir(parents=True)
    for row in range(12):
        Image.fromarray(random.integers(256, size=(16, 16), dtype=np.uint8)).save(
            folder / f"{row}.png"
        )
    lines = ["path,subject", *(f"{row}.png,p{row % 3}" for row in range(12))]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def repeat(out, cli, monkeypatch, *more):
    """Let a real shell say where the script would run what, and run that in this process."""
    stand_in = out.parent / "bin" / "veilcam"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_text('#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"')
    stand_in.chmod(0o700)
    path = {"PATH": f"{stand_in.parent}:/usr/bin:/bin"}
    said = subprocess.check_output(["sh", out / REPEAT_SCRIPT], text=True, env=path, cwd="/")
    folder, *arguments = said.splitlines()
    shutil.rmtree(out)
    monkeypatch.chdir(folder)
    assert cli(*arguments, *more)[0] == 0
    return json.loads((out / "results.json").read_text())


def test_a_study_is_repeated_after_its_project_has_moved(portraits, tmp_path, cli, monkeypatch):
    project = portraits.parent
    np.save(project / "psf.npy", np.ones((3, 3)))
    file = project / "study.toml"
    file.write_text('optics = ["psf:file=psf.npy"]\ntask = "identity"\npretrained = false')
    monkeypatch.chdir(project)
    options = {"seed": 3, "max_advantage": 0.3, "analyses": ["pca"], "workers": 1}
    veilcam.run_study(file, dataset=portraits, out=project / "out", **options)
    text = (project / "out/results.json").read_text()
    first = json.loads(text)
    assert (first["run"]["seed"], first["run"]["options"]["releases"]) == (3, 25)
    assert shlex.split(first["run"]["command"])[:5] == [
        *("veilcam", "study", "DATA", "--optic", "psf:file=psf.npy")
    ]
    assert "ward" not in text
    assert stat.S_IMODE((project / "out" / REPEAT_SCRIPT).stat().st_mode) == 0o600
    assert str(tmp_path) not in (project / "out" / REPEAT_SCRIPT).read_text()

    moved = project.rename(tmp_path / "elsewhere")
    assert repeat(moved / "out", cli, monkeypatch, "--workers", 1) == first


def test_an_audit_is_repeated(portraits, tmp_path, cli, monkeypatch):
    values = np.random.default_rng(0).normal(size=(12, 3))
    np.savez(portraits / "features.npz", a=values, b=values[:, :1])
    monkeypatch.chdir(tmp_path)
    files, out = (portraits / "features.npz", portraits / "labels.csv"), tmp_path / "out"
    results = veilcam.audit_features(*files, parents={"b": "a"}, out=out, releases=2)
    assert results.run.command == (
        "veilcam audit FEATURES --labels LABELS --parent b=a --seed 0 --releases 2 --out OUT"
    )
    assert repeat(out, cli, monkeypatch) == results.model_dump(mode="json")


def test_objects_have_no_command_but_a_digest(portraits, tmp_path):
    values, labels = np.random.default_rng(0).normal(size=(12, 3)), portraits / "labels.csv"
    np.save(tmp_path / "x.npy", values)
    in_memory = veilcam.audit_features(values, labels, out=tmp_path / "out").run
    own = veilcam.audit_features(tmp_path / "x.npy", labels, attackers=GaussianNB()).run
    assert in_memory.command is own.command is None
    assert not (tmp_path / "out" / REPEAT_SCRIPT).exists()
    assert in_memory.data_digest == own.data_digest
    values[5, 1] += 1e-3
    assert veilcam.audit_features(values, labels).run.data_digest != own.data_digest


def test_the_digest_follows_content_and_not_names(portraits, tmp_path):
    def digest():
        return data_digest(load_dataset(copy, require=("subject",)))

    copy = portraits
    seen = [digest()]
    copy = shutil.copytree(portraits, tmp_path / "copy")
    table = copy / "labels.csv"
    (copy / "4.png").rename(copy / "four.png")
    table.write_text(table.read_text().replace("4.png", "four.png"))
    assert digest() == seen[0]
    table.write_text(table.read_text().replace("four.png,p1", "four.png,p2"))
    seen.append(digest())
    Image.new("L", (16, 16)).save(copy / "four.png")
    assert len({*seen, digest()}) == 3


@pytest.mark.parametrize("attacks", [True, False, ["tv", "wiener"]])
def test_the_flags_give_the_same_options(attacks, cli, monkeypatch):
    given = {"attacks": attacks, "mirror": False, "step_s": 0.1, "without": ["cfsa"], "seed": 1}
    called = Invocation("study", {"DATA": "d"}, None, [task_options(given, "study")])
    assert typed(called, "run_study", cli, monkeypatch) == given


def test_the_flags_of_harden(cli, monkeypatch):
    given = {"encoders": ["erasure", "bdq"], "keep": ["sit down"], "visit_s": 60.0}
    options = [task_options({}, "harden"), HardenOptions(**given)]
    called = Invocation("harden", {"DATA": "d"}, None, options, {"optic": "film"})
    assert typed(called, "harden_camera", cli, monkeypatch) == given | {"seed": 0}


def typed(called, function, cli, monkeypatch):
    """The options that reach `function` when the recorded command is typed."""
    found = {}

    def spy(*_, out, workers, ray, dataset=None, dry_run=False, **options):
        found.update(options)
        raise SystemExit(0)

    monkeypatch.setattr(veilcam, function, spy)
    cli(*shlex.split(called.record("").command)[1:], "--out", "out")
    return found


@pytest.mark.parametrize("faces", ["~/ward/net.onnx", "~ann/ward/net.onnx", "/ward/net.onnx"])
def test_no_home_folder_is_recorded(faces):
    options = task_options({"faces": faces}, "study")
    record = Invocation("study", {"DATA": "d"}, None, [options]).record("")
    assert record.options["faces"] == "net.onnx" and "ward" not in record.command


def test_the_folder_of_a_study_file_is_not_recorded(portraits, monkeypatch):
    (portraits / "net.onnx").touch()
    (portraits / "study.toml").write_text('optics = ["clean"]\nfaces = "net.onnx"')
    monkeypatch.chdir(portraits.parent)
    *_, options = read_study_file(Path(SECRET, "study.toml"), {})
    assert Path(options.faces).is_file()
    assert "ward" not in repr(Invocation("study", {"DATA": "d"}, None, [options]).record(""))
