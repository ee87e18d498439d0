"""Clear footage, missing weights, and what a model's folder gives away."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import veilcam
from veilcam import InputError
from veilcam.media import read_frames
from veilcam.tasks.action.networks import _libraries
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import check_labels, plan_action


def test_clear_footage_is_refused_unless_it_is_simulated(trained, scenes, tmp_path, cli):
    clip, out = scenes / "wave" / "p01-01.mp4", tmp_path / "scores.npy"
    status, said, error = cli("predict", trained, clip)
    assert (status, said) == (2, "")
    assert "--simulate" in error
    with pytest.raises(InputError, match=r"clear footage.*--simulate"):
        veilcam.tap(trained, scenes, "scores", out=out)
    assert not out.exists()
    assert cli("predict", trained, clip, "--allow-sharp")[0] == 0


@pytest.mark.parametrize("optic", ["film:seed=3", "film:layers=8", "low-light+film"])
@pytest.mark.parametrize("frames", [1, 8])
@pytest.mark.filterwarnings("ignore:.*still")
def test_footage_behind_such_film_passes_with_no_json(optic, frames, trained, scenes, tmp_path):
    pictures = [frame.pixels for frame in read_frames(scenes / "walk" / "p02-01.mp4")]
    np.save(tmp_path / "clear.npy", pictures[4 : 4 + frames])
    veilcam.simulate(tmp_path / "clear.npy", tmp_path / "covered.npy", optic)
    (tmp_path / "covered.json").unlink()
    assert len(veilcam.predict(trained, tmp_path / "covered.npy")) == 1


def test_no_hub_means_no_training_from_scratch(monkeypatch):
    import huggingface_hub
    import timm

    def refused(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refused)
    monkeypatch.setattr(timm.models._builder, "load_pretrained", refused)
    monkeypatch.setattr(_libraries, "torchvision_file", lambda _: None)
    for model in ("tsn", "r3d", "videomae"):
        with pytest.raises(InputError, match="--no-pretrained"):
            plan_action(ActionOptions(model=model, resolution=32), 3)


@pytest.mark.parametrize(("model", "family"), [("videomae", "videomae"), ("mspnet", "siglip")])
@pytest.mark.parametrize("damage", ["missing", "misshapen"])
def test_a_folder_that_lacks_a_tensor_is_refused(model, family, damage, tiny_backbone, tmp_path):
    folder = shutil.copytree(tiny_backbone(family), tmp_path / "backbone")
    weights = load_file(folder / "model.safetensors")
    name = next(name for name in weights if "patch_embedding" in name)
    del weights[name]
    weights |= {name: torch.zeros(2)} if damage == "misshapen" else {}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"lack 1 of the model's tensors.*patch_embedding"):
        check_labels(plan_action(ActionOptions(model=f"{model}:{folder}"), 3), ["walk", "wave"])


def test_a_model_holds_no_path_and_finds_its_backbone(scenes, tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    backbone = shutil.copytree(tiny_backbone("siglip"), tmp_path / "ann" / "weights")
    np.save(tmp_path / "ann" / "psf.npy", np.ones((3, 3)))
    optic, model = f"psf:file={tmp_path / 'ann' / 'psf.npy'}", tmp_path / "out" / "model"
    options = {"model": f"mspnet:{backbone}", "augment": [f"{optic},key=1"]}
    veilcam.train(scenes, optic, out=model, measure=False, steps=1, **options)
    assert not [file for file in model.iterdir() if bytes(tmp_path) in file.read_bytes()]

    def scores():
        clip = scenes / "walk" / "p01-01.mp4"
        return veilcam.predict(model, clip, simulate=True, labels="a,b")[0].scores

    expected, shared = scores(), (model / "model.json").read_text()
    shutil.rmtree(tmp_path / "state")  # as on another machine
    with pytest.raises(InputError, match="weights: no such folder"):
        scores()
    released = json.loads(shared)
    released["encoder"]["backbone"] = str(backbone)
    (model / "model.json").write_text(json.dumps(released))
    assert scores() == expected
    (model / "model.json").write_text(shared)
    backbone.rename(model.parent / "weights")
    assert scores() == expected
