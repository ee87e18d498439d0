"""Whatever has changed, a rerun into the same folder gives what a fresh run gives."""

import csv
import json
import os
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.core import keys as _keys
from veilcam.study import Invocation
from veilcam.tasks.action import experiment as _action
from veilcam.tasks.action.options import ActionOptions

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]

START = {"steps": 2, "folds": 2, "pretrained": False, "protocol": "cross-view"}
OPTIONS = {
    "seed": 1,
    "max_advantage": 0.4,
    "max_times_chance": 1.2,
    "releases": 1,
    "protocol": "groups",
    "analyses": ["pca"],
    "nuisance": ["lux"],
    "model": "live-small",
    "steps": 3,
    "folds": 3,
    "encoder_seeds": 2,
    "window_s": 0.3,
    "step_s": 0.2,
    "mirror": False,
    "min_accuracy": 0.01,
    "sensor": "bits=3",
    "show_clear": True,
    "attacks": ["wiener"],
    "without": ["ifns"],
    "align": True,
    "stream": True,
    "augment": ["shake"],
    "test_on": ["film:layers=2"],
    "attackers": ["mspnet-small"],
    "batch": 4,
    "accumulate": 2,
    "learning_rate": 0.1,
    "mixed_precision": True,
    "task": "identity",
    "quick": True,
}
# These need downloads, or a second option to act on.
UNTRIED = {"pretrained", "faces", "backbone", "detector", "resolution", "frozen", "recipe"}
UNTRIED |= {"attacker_steps"}
COLUMNS = {
    "label": lambda number, cell: "ab"[number // 2 % 2],
    "subject": lambda number, cell: f"p{(number + 1) // 4 % 4}",
    "group": lambda number, cell: f"g{number // 2}",
    "camera": lambda number, cell: f"c{number % 2}",
    "recording": lambda number, cell: f"r{number % 3}",
    "time": lambda number, cell: -number,
    "start": lambda number, cell: 0.1,
    "end": lambda number, cell: 0.08,
    "split": lambda number, cell: "test" if number < 4 else "train",
    "attr_height": lambda number, cell: "tall" if number // 4 % 2 else "short",
    "lux": lambda number, cell: number % 5,
    "path": lambda number, cell: f"{(number + 1) % 16}.npy",
}
CHANGES = [
    *(f"column {name}" for name in COLUMNS),
    *(f"option {name}" for name in OPTIONS),
    *("recording", "profile", "code"),
]
# Those that once were missed, and one option. `make test-slow` tries all.
QUICK = {"column camera", "recording", "profile", "code", "option min_accuracy"}


class Inputs:
    """All that one tiny study depends on."""

    def __init__(self, folder, profile_file):
        self.folder, self.options, random = folder, dict(START), np.random.default_rng(0)
        self.rows = []
        for number, (person, camera, label) in enumerate(product(range(4), range(2), "ab")):
            clip = 0.2 * random.random((4, 12, 16, 3), np.float32) + 0.15 * person
            np.save(folder / f"{number}.npy", clip)
            self.rows.append(
                {"path": f"{number}.npy", "label": label, "subject": f"p{person}"}
                | {"camera": f"c{camera}", "lux": number, "attr_height": f"h{person // 2}"}
            )
        shutil.copy(profile_file, folder / "camera.json")

    def change(self, what, monkeypatch):
        kind, _, name = what.partition(" ")
        if kind == "column":
            for number, row in enumerate(self.rows):
                row[name] = COLUMNS[name](number, row.get(name))
        elif kind == "option":
            self.options[name] = OPTIONS[name]
            self.options |= {"attacker_steps": 2} if name == "attackers" else {}
            if name == "task":
                del self.options["steps"], self.options["folds"]
        elif kind == "recording":
            for file in self.folder.glob("*.npy"):
                before = file.stat()
                np.save(file, np.load(file)[::-1, ::-1] ** 2)
                os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` does
        elif kind == "profile":
            profile = json.loads((self.folder / "camera.json").read_text())
            profile["transmittance_rgb"] = [0.1, 0.2, 0.9]
            (self.folder / "camera.json").write_text(json.dumps(profile))
        else:
            self.upgrade(monkeypatch)

    def upgrade(self, monkeypatch):
        """The code behaves otherwise, and only a file deep in the package shows it."""
        source = shutil.copytree(_keys.SOURCE, self.folder.parent / "source")
        with max(source.rglob("*.py"), key=lambda file: len(file.parts)).open("a") as file:
            file.write("# upgraded\n")
        monkeypatch.setattr(_keys, "SOURCE", source)
        monkeypatch.setattr(_action, "fit_action", lambda *_, **__: None)

    def study(self, out, cache, monkeypatch):
        with (self.folder / "labels.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, self.rows[0])
            table.writeheader()
            table.writerows(self.rows)
        monkeypatch.setenv("VEILCAM_CACHE", str(cache))
        monkeypatch.chdir(self.folder)
        quick = {name: attacker_suite(False)[name] for name in ("nearest", "lookup")}
        monkeypatch.setattr(_plan, "attacker_suite", lambda _: quick)
        # The record differs with any change, which would hide one that has no other effect.
        monkeypatch.setattr(Invocation, "record", lambda *_: None)
        monkeypatch.setattr(Invocation, "write_script", lambda *_: None)
        veilcam.run_study(".", "profile:file=camera.json", out=out, workers=1, **self.options)
        files = (path for path in out.rglob("[!.]*") if path.is_file())
        names = {path.relative_to(out): path for path in files}
        return {name: names[name].read_bytes() for name in names if name.parts[0] != "work"}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, profile_file):
    """Keys hold paths, so each test restores this one folder and works in it."""
    root = tmp_path_factory.mktemp("reruns") / "root"
    (root / "data").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        files = Inputs(root / "data", profile_file).study(root / "out", root / "cache", patch)
    return root, root.rename(root.with_name("saved")), files


@pytest.fixture
def restored(first_run, profile_file):
    root, saved, files = first_run
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(saved, root)
    return root, Inputs(root / "data", profile_file), files


@pytest.mark.parametrize(
    "what", [pytest.param(what, marks=[pytest.mark.slow] * (what not in QUICK)) for what in CHANGES]
)
def test_a_rerun_after_one_change_equals_a_fresh_run(restored, what, monkeypatch):
    root, inputs, before = restored
    inputs.change(what, monkeypatch)
    rerun = inputs.study(root / "out", root / "cache", monkeypatch)
    fresh = inputs.study(root / "fresh", root / "fresh-cache", monkeypatch)
    assert json.loads(rerun[Path("results.json")]) == json.loads(fresh[Path("results.json")])
    assert [name for name in {*rerun, *fresh} if rerun.get(name) != fresh.get(name)] == []
    if what not in ("column recording", "column time", "column lux", "option mixed_precision"):
        assert fresh != before, "the change has no effect, so it tests nothing"


def test_a_rerun_with_no_change_trains_nothing(restored, monkeypatch):
    root, inputs, before = restored
    monkeypatch.setattr(_action, "fit_action", None)
    assert inputs.study(root / "out", root / "cache", monkeypatch) == before


def test_every_option_is_tried_or_set_aside_by_name():
    assert {*OPTIONS, *UNTRIED} == set(ActionOptions.model_fields)
