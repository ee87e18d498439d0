"""A task or a model from outside works everywhere, with no edit to veilcam."""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torch import nn

import veilcam
from veilcam.audit import _plan
from veilcam.core.registry import REGISTERED
from veilcam.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")

PLUGIN = Path(__file__).parent / "plugin"  # as pip would install it
COLOURS = {"red": (204, 51, 51), "blue": (51, 51, 204)}
# Flags are made when the command line is imported, so it needs a process of its own.
COMMANDS = """
import sys
from veilcam.audit import _plan
from veilcam.cli import main

quick = {name: _plan.attacker_suite(False)[name] for name in ("nearest", "lookup")}
_plan.attacker_suite = lambda _: quick
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as stop:
        assert not stop.code, command
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Four people, each in two red and two blue images."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(PLUGIN)
    random, lines = np.random.default_rng(0), ["path,label,subject,group"]
    for person, label, take in product("abcd", COLOURS, "12"):
        name = f"{person}-{label}-{take}"
        pixels = random.integers(-20, 21, (12, 16, 3)) + COLOURS[label]
        Image.fromarray(np.uint8(pixels)).save(f"{name}.png")
        lines.append(f"{name}.png,{label},{person},{name}")
    Path("labels.csv").write_text("\n".join(lines))
    return "labels.csv"


def test_a_new_task_works_from_python(data, monkeypatch):
    quick = {name: _plan.attacker_suite(False)[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: quick)
    options = {"task": "colour", "steps": 30, "folds": 2, "pretrained": False, "gain": 2.0}
    results = veilcam.run_study(data, "clean", out="study", workers=1, show_clear=True, **options)
    [setting] = results.settings
    assert setting.utility.value == 1
    assert list(setting.leakage) == ["sensor", "colour", "scores", "label"]
    # Only what a fold's model computes is attacked apart for the people whom it has seen.
    by_model = [name for name, leaks in setting.leakage.items() if leaks["subject"].unseen]
    assert by_model == ["scores", "label"]

    model = Path("study", setting.model)
    found = veilcam.predict(model, ["a-red-1.png", "b-blue-2.png"], simulate=True)
    assert [prediction.label for prediction in found] == ["red", "blue"]
    veilcam.tap(model, data, "colour", out="colour.npy", simulate=True)
    assert np.load("colour.npy")[0] == pytest.approx([1.6, 0.4, 0.4], abs=0.05)
    with pytest.raises(veilcam.InputError, match="gain is for the task colour"):
        veilcam.run_study(data, "clean", out="other", gain=2.0)


def test_a_new_task_works_from_the_command_line(data):
    options = f"{data} --optic clean --task colour --steps 30 --no-pretrained --gain 3"
    commands = [
        "study --help",
        f"study {options} --folds 2 --workers 1 --out study",
        f"train {options} --no-measure --out model",
        "predict model c-blue-1.png --simulate",
    ]
    paths = os.pathsep.join(filter(None, [str(PLUGIN), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", COMMANDS, *commands],
        env=os.environ | {"PYTHONPATH": paths, "COLUMNS": "200", "TERM": "dumb"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "--gain" in done.stdout and "Multiplies the mean colour." in done.stdout
    assert "c-blue-1.png\tblue\t" in done.stdout
    [setting] = json.loads(Path("study/results.json").read_text())["settings"]
    assert setting["utility"]["value"] == 1
    assert json.loads(Path("model/model.json").read_text())["task_settings"] == {"gain": 3}


class MeanMotion(veilcam.ActionNetwork):
    def __init__(self, settings, architecture):
        super().__init__()
        self.head = nn.Linear(3, len(settings.labels))

    def finish(self, stem):
        return stem.mean((1, 3, 4))

    def score(self, embedding):
        return self.head(embedding)


def test_a_new_action_model_needs_no_backbone(data, monkeypatch):
    monkeypatch.setitem(REGISTERED, "veilcam.models", {})
    veilcam.register_model("mean-motion", veilcam.Architecture(MeanMotion, frames=4))
    veilcam.train(data, "clean", out="model", model="mean-motion", steps=2, measure=False)
    assert load_model(Path("model")).settings.encoder is None
    veilcam.tap("model", data, "embedding", out="embedding.npy", simulate=True)
    assert np.load("embedding.npy").shape == (16, 3)
