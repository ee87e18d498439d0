"""An action model that is given a file of a single-pixel camera's readings."""

import numpy as np
import pytest
from scipy.io import savemat

import veilcam
from veilcam.data import load_dataset
from veilcam.models import load_model
from veilcam.optics import create_optic, read_readings
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.footage import Footage, to_input

SPEC = "single-pixel:size=16,patterns=60"


def train(scenes, spec, out):
    veilcam.train(scenes, spec, out=out, measure=False, steps=1, pretrained=False)


def test_a_moved_model_keeps_its_patterns_and_calibration(scenes, tmp_path):
    random = np.random.default_rng(0)
    masks = random.random((60, 16, 16)) < 0.5
    white = (2 * masks - 1).sum((1, 2)) / 16
    files = {"file": masks, "dark": np.full(60, 7.0), "reference": 7 + 50 * white}
    keys = [f",{name}={tmp_path / name}.npy" for name in files]
    for name, array in files.items():
        np.save(tmp_path / name, array)
    train(scenes, SPEC + "".join(keys), tmp_path / "model")
    np.save(tmp_path / "clip.npy", random.random((12, 8, 8, 3), np.float32))
    veilcam.simulate(tmp_path / "clip.npy", tmp_path / "y.npy", SPEC + keys[0])
    for name in files:
        (tmp_path / f"{name}.npy").unlink()
    model, readings = (tmp_path / "model").rename(tmp_path / "moved"), np.load(tmp_path / "y.npy")
    savemat(tmp_path / "scan.mat", {"W": 7 + 50 * readings, "V": readings})
    simulated, real = veilcam.predict(model, [tmp_path / "y.npy", tmp_path / "scan.mat:W"])
    assert real.scores == pytest.approx(simulated.scores, abs=1e-3)
    first = next(read_readings(tmp_path / "scan.mat:W", load_model(model).optic))
    np.testing.assert_allclose(first.pixels, readings[0], atol=1e-4)


def test_other_patterns_are_refused_and_unknown_units_get_a_warning(scenes, tmp_path):
    model, clip, file = tmp_path / "model", next(scenes.rglob("*.mp4")), tmp_path / "y.npy"
    train(scenes, SPEC, model)
    for keys in ("basis=hadamard", "seed=1", "key=1"):
        veilcam.simulate(clip, file, f"{SPEC},{keys}")
        with pytest.raises(veilcam.InputError, match=f"y.npy.*{keys}.*not the model's"):
            veilcam.predict(model, file)
    veilcam.simulate(clip, file, f"{SPEC},noise=0.1")
    assert len(veilcam.predict(model, file)) == 1
    file.with_suffix(".json").unlink()
    with pytest.warns(veilcam.InputWarning, match="reference="):
        veilcam.predict(model, file)


def test_training_and_prediction_share_the_first_layer_behind_a_blur(scenes):
    optic, size = create_optic(f"blur:sigma=4+{SPEC}"), (12, 16)
    shape = Sampling(input_size=size, working_size=(48, 64), frames=1)
    footage = Footage(load_dataset(scenes, require=()).rows[0], optic, shape, 0)
    predicted_on = next(to_input(footage.record(), footage.sampling, optic, [])).pixels
    np.testing.assert_allclose(next(iter(footage.input)).pixels, predicted_on, atol=1e-4)
