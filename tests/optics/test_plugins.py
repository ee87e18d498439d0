"""Optics of another package, installed as pip would leave it."""

import shutil
import sys

import numpy as np
import pytest
import torch

import veilcam
from veilcam import InputError
from veilcam.formats import ModelSettings
from veilcam.optics import create_optic
from veilcam.tasks.action.model import ActionModel

MODULE = """
from pathlib import Path

from veilcam.optics import LinearOptic


class Shift(LinearOptic):
    name = "shift"
    pixels: int = 1
    notes: Path | None = None

    def transmit(self, light):
        return light.roll(self.pixels, -1)


class Unfinished(LinearOptic):
    name = "unfinished"
"""
POINTS = """
shift = acme_optics:Shift
renamed = acme_optics:Shift
unfinished = acme_optics:Unfinished
function = os:getcwd
broken = acme_missing:Optic
blur = acme_missing:Optic
"""


def install(site, package, points):
    info = site / f"{package}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[veilcam.optics]\n{points}")


@pytest.fixture
def site(tmp_path, monkeypatch):
    install(tmp_path / "site", "acme", POINTS)
    (tmp_path / "site" / "acme_optics.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site"
    sys.modules.pop("acme_optics", None)


def test_a_plugin_is_simulated_chained_and_transposed(site, noise, tmp_path):
    frames = noise(2, 5, 7, 3).numpy()
    np.save(tmp_path / "in.npy", frames)
    veilcam.simulate(tmp_path / "in.npy", tmp_path / "out.npy", "shift:pixels=2+renamed")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), np.roll(frames, 3, 2), atol=1e-4)
    light = noise(1, 3, 5, 7)
    assert torch.equal(create_optic("shift").adjoint(light), light.roll(-1, -1))


def test_a_plugins_files_travel_with_a_model(site, tmp_path):
    (tmp_path / "notes.txt").write_text("mask 7")
    spec = create_optic("shift:notes=notes.txt", folder=tmp_path).pack(site)
    [copy] = create_optic(spec, folder=site).files
    assert (copy.parent, copy.read_text()) == (site, "mask 7")


def test_the_key_follows_a_plugins_code_and_the_module_that_it_imports(site):
    def key(helper, comment):
        (site / "acme_helper.py").write_text(helper)
        (site / "acme_optics.py").write_text(f"import acme_helper  # {comment}{MODULE}")
        return create_optic("film+shift").key

    keys = [key("", ""), key("", ""), key("", "edited"), key("GAIN = 2", "")]
    del sys.modules["acme_helper"]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("broken", "acme_missing:Optic does not load .*No module named"),
        ("function", "subclass of veilcam.LinearOptic"),
        ("unfinished", "transmit"),
        ("shfit", "unknown.* shift"),
    ],
)
def test_a_bad_plugin_is_refused_when_it_is_named(site, name, cause):
    with pytest.raises(InputError, match=cause):
        create_optic(f"film+{name}:seed=1")


def test_a_plugin_cannot_replace_a_built_in_or_another_plugin(site):
    install(site, "rival", "shift = rival:Shift")
    assert create_optic("film+blur").elements[1].sigma == 10
    with pytest.raises(InputError, match="both acme_optics:Shift and rival:Shift"):
        create_optic("shift")


def test_a_model_says_that_its_plugin_is_missing(site, cli, noise, tmp_path):
    folder = tmp_path / "model"
    settings = ModelSettings(
        task="action",
        model="mspnet-small",
        optic="film+shift",
        resolved_optic="",
        labels=["a", "b"],
        seed=0,
        mirror=False,
        steps=0,
        version="0",
        window_s=0.2,
        step_s=0.05,
    )
    ActionModel.create(settings, create_optic("film+shift"), 0).save(folder)
    np.save(tmp_path / "clip.npy", noise(8, 24, 32, 3).numpy())
    assert cli("predict", folder, tmp_path / "clip.npy", "--simulate")[0] == 0

    shutil.rmtree(site / "acme-1.0.dist-info")
    status, _, said = cli("predict", folder, tmp_path / "clip.npy", "--simulate")
    assert status == 2
    assert "'shift' is unknown" in " ".join(said.split())
    assert "install the package" in " ".join(said.split())
