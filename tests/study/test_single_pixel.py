"""Studies and models behind a single pixel."""

import numpy as np
import pytest

import veilcam
from veilcam.audit import _plan, attacker_suite

pytestmark = pytest.mark.usefixtures("without_figures", "brief_inversion")

FEW, MANY = (f"single-pixel:basis=hadamard,size=64,patterns={count}" for count in (4, 1024))


@pytest.fixture(scope="module", autouse=True)
def quick_attackers():
    attackers = {name: attacker_suite(False)[name] for name in ("nearest", "linear", "lookup")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: attackers)
        yield


@pytest.fixture(scope="module")
def swept(scenes, tmp_path_factory):
    out = tmp_path_factory.mktemp("swept")
    options = {"steps": 60, "folds": 2, "min_accuracy": 0.34, "pretrained": False}
    options |= {"workers": 1, "releases": 1}
    return out, veilcam.run_study(scenes, [FEW, MANY], out=out, attacks=["tikhonov"], **options)


def test_more_patterns_show_more(swept):
    few, many = swept[1].settings
    assert many.utility.value > 0.7
    assert (many.quality, many.attacks[1].quality) == (None, None)
    assert many.attacks[2].quality.psnr > few.attacks[2].quality.psnr + 3


def test_a_sweep_of_patterns_has_critical_rates(swept):
    out, results = swept
    rates = {one.surface: one.critical_rates for one in results.safe_intervals}
    assert rates["sensor"]["identity"] is None
    assert rates["sensor"]["behaviour"] in (4 / 64**2, 1024 / 64**2)
    page = (out / "report.html").read_text()
    assert "useful from" in page
    assert "The 1024 readings of one frame" in page


def test_a_model_reads_a_file_of_readings_as_it_simulates_them(swept, scenes, tmp_path):
    model, clip = swept[0] / swept[1].settings[1].model, next(scenes.rglob("*.mp4"))
    veilcam.simulate(clip, tmp_path / "readings.npy", MANY)
    [read] = veilcam.predict(model, tmp_path / "readings.npy")
    [simulated] = veilcam.predict(model, clip, simulate=True)
    assert read.scores == pytest.approx(simulated.scores, abs=0.01)
    with pytest.raises(veilcam.InputError):
        veilcam.predict(model, clip)


def test_the_tapped_sensor_is_the_readings(swept, scenes, tmp_path):
    model = swept[0] / swept[1].settings[1].model
    veilcam.tap(model, scenes, "sensor", out=tmp_path / "sensor.npy", simulate=True)
    readings = np.load(tmp_path / "sensor.npy")
    assert readings.shape == (18, 8, 1024)
    assert readings.min() < 0 and readings.max() > 1
    with pytest.raises(veilcam.InputError, match="--simulate"):
        veilcam.tap(model, scenes, "sensor", out=tmp_path / "sensor.npy")


def test_a_hundred_readings_identify_real_faces(real_data, tmp_path):
    optic = "single-pixel:patterns=100"
    options = {"task": "identity", "pretrained": False, "workers": 1}
    results = veilcam.run_study(real_data / "orl", optic, out=tmp_path, **options)
    assert results.settings[0].leakage["sensor"]["subject"].value >= 0.8
