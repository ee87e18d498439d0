"""Every optic of a study has one sensor, and the results say where that is not so."""

import warnings

import numpy as np
import pytest
import torch

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.core.errors import InputError, InputWarning
from veilcam.formats import ModelSettings
from veilcam.optics import (
    LinearOptic,
    create_optic,
    psf_optic,
    resolve_optic,
    sensor_keys,
    sensor_summary,
    warn_of_other_sensors,
    with_sensor,
)

pytestmark = pytest.mark.usefixtures("without_figures", "brief_inversion")


class Mirror(LinearOptic):
    def transmit(self, light):
        return light.flip(-1)


class Noisy(Mirror):
    noise: float = 0.01


def in_study(optic, keys=None):
    return with_sensor(resolve_optic(optic)[0], keys)


def linear(coded):
    return ((coded + 0.055) / 1.055) ** 2.4


@pytest.mark.parametrize("width", [160, 640])
@pytest.mark.parametrize("optic", ["film:layers=0", "blur", "lowres", np.ones((1, 1)), Mirror()])
def test_noise_and_exposure_follow_one_photon_transfer_curve(optic, width, record):
    flat = np.full((1, 24, width, 3), 0.7, np.float32)
    light = linear(record(in_study(optic, "electrons=100,bits=16"), flat))
    electrons = 100 * linear(0.7)
    expected = electrons / np.sqrt(electrons + 3**2) * 1920 / width
    assert light.mean() == pytest.approx(0.18, rel=0.01)
    assert light.mean() / light.std() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("optic", ["diffuser", "coded-aperture", "film+blur", np.eye(3), Mirror()])
def test_the_default_is_films_sensor_and_a_model_keeps_it(optic, record, noise, tmp_path):
    camera, clip = in_study(optic), noise(2, 12, 16, 3)
    assert sensor_keys(camera) == sensor_keys(create_optic("film"))
    levels = record(camera, clip) * 255
    np.testing.assert_allclose(levels, levels.round(), atol=1e-3)
    stored = create_optic(camera.pack(tmp_path), folder=tmp_path)
    np.testing.assert_array_equal(record(stored, clip) * 255, levels)
    assert with_sensor(camera) == camera


@pytest.mark.parametrize("spec", ["film", "clean", "shake", "h264", "single-pixel"])
def test_some_optics_stay_as_they_are(spec):
    assert in_study(spec) == create_optic(spec)
    assert (in_study(spec, "bits=4") == create_optic(spec)) == (spec != "film")


def test_a_binning_sensor_goes_before_the_steps():
    expected = create_optic("film:bits=5+sensor:pixels=8,bits=5+h264")
    assert in_study("film:bits=5+h264", "pixels=8,bits=4") == expected


@pytest.mark.parametrize(
    ("optic", "words"),
    [
        ("film:bits=4", "4 bits"),
        ("blur:noise=0", "no noise"),
        (psf_optic(np.eye(3), noise=0.002), "Gaussian noise of 0.002"),
        (Mirror(auto_exposure=False), "fixed exposure"),
        (Noisy(), "Gaussian noise of 0.01"),
        ("film+sensor:pixels=8", "8 pixels"),
    ],
)
def test_a_users_own_keys_stay_and_are_stated(optic, words):
    optics = {"own": in_study(optic), "film": in_study("film")}
    [(name, stated)] = sensor_summary(optics, None).exceptions.items()
    assert name == "own" and words in stated
    with pytest.warns(InputWarning, match="records own,"):
        warn_of_other_sensors(optics, None)
    with warnings.catch_warnings(action="error"):
        warn_of_other_sensors({"own": optics["own"], "clean": in_study("clean")}, None)


@pytest.mark.parametrize("keys", ["bits=0", "layers=3", "8"])
def test_bad_keys_are_refused(keys):
    with pytest.raises(InputError, match=f"sensor '{keys}'"):
        in_study("clean", keys)


def test_the_sensor_link_takes_the_keys_of_the_optic_before_it():
    sensor = create_optic("film:bits=3,electrons=9+sensor:electrons=50").sensor
    assert (sensor.bits, sensor.electrons) == (3, 50)
    with pytest.raises(InputError, match="electrons"):
        create_optic("blur:noise=0.1+sensor")


def test_few_grey_pixels_carry_the_noise_and_the_levels(record, noise):
    optic = create_optic("sensor:pixels=4,grey=1,bits=3,electrons=0.001,auto_exposure=0")
    frames = record(optic, noise(5, 18, 24, 3))
    cells = frames[:, ::6, ::6, :1]
    np.testing.assert_array_equal(frames, cells.repeat(6, 1).repeat(6, 2).repeat(3, 3))
    np.testing.assert_allclose(cells * 7, (cells * 7).round(), atol=1e-5)
    assert len(np.unique(cells)) > 2


def test_a_pixel_is_the_mean_light_on_it(noise):
    scene = 0.1 + 0.8 * noise(3, 18, 24)
    recorded = veilcam.CameraModel("sensor:pixels=4,noise=0,bits=16,auto_exposure=0")(scene)
    means = torch.nn.functional.avg_pool2d(linear(scene), 6)
    torch.testing.assert_close(linear(recorded[:, ::6, ::6]), means, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_a_study_states_its_sensor_and_its_models_store_it(noise, tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    rows = ["path,label,subject"]
    for number in range(16):
        np.save(data / f"{number}.npy", noise(4, 12, 16, 3, seed=number).numpy())
        rows.append(f"{number}.npy,{'ab'[number % 2]},p{number // 4}")
    (data / "labels.csv").write_text("\n".join(rows))
    quick = {name: attacker_suite(False)[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: quick)
    optics, out = [np.eye(3), "film:bits=4+events+h264"], tmp_path / "out"
    options = {"pretrained": False, "sensor": "electrons=500"}
    results = veilcam.run_study(data, optics, out=out, task="identity", workers=1, **options)
    assert results.method.sensor.electrons == 500
    assert list(results.method.sensor.exceptions) == optics[1:]
    assert any("Another sensor" in warning for warning in results.warnings)
    for number, optic in enumerate(optics):
        model = tmp_path / f"model{number}"
        veilcam.train(data, optic, out=model, measure=False, steps=2, **options)
        stored = ModelSettings.load(model / "model.json").resolved_optic
        assert create_optic(stored, folder=model).sensor.electrons == 500
        assert veilcam.predict(model, data / "0.npy", simulate=True)
