"""Calibration of simulated film, and the profile's simulation of that film in turn."""

import re

import numpy as np
import pytest
from PIL import Image

import veilcam
from veilcam.formats import CameraProfile
from veilcam.optics import create_optic

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")


@pytest.mark.parametrize(("layers", "days"), [(1, 0), (7, 30), (13, 0)])
def test_a_film_is_recovered_and_simulated_again(layers, days, bench, tmp_path):
    film, file = f"film:layers={layers},age_days={days},seed=50", tmp_path / "camera.json"
    bench["photograph"](film, 480, tmp_path, np.random.default_rng(layers))
    found = veilcam.calibrate(tmp_path, out=file)
    mtf50, glare, passed = bench["truth"](film, 480)
    measured = found.mtf50.value, found.glare.value, found.transmittance.value
    for figures in (measured, bench["truth"](f"profile:file={file}", 800)):
        assert figures[0] == pytest.approx(mtf50, rel=0.1)
        assert figures[1:] == pytest.approx((glare, passed), abs=0.03)

    scene = np.kron(np.random.default_rng(0).random((12, 16)), np.ones((8, 8)))
    real, simulated = (bench["transmit"](spec, scene) for spec in (film, f"profile:file={file}"))
    assert ((real - simulated).std((0, 1)) < 0.12 * real.std((0, 1))).all()
    assert create_optic(f"profile:file={file}").hides_detail == (layers > 5)
    assert file.stat().st_size < 300_000


def test_targets_simulated_through_film_are_measured_from_the_command_line(cli, bench, tmp_path):
    targets, captures, file = tmp_path / "targets", tmp_path / "captures", tmp_path / "camera.json"
    assert cli("calibrate", "targets", targets, "--width", 480, "--height", 270)[0] == 0
    for target in targets.glob("*.png"):
        assert cli("simulate", target, captures / target.name, "--optic", "film")[0] == 0
    status, printed, _ = cli("calibrate", "measure", captures, "--out", file)
    assert status == 0
    assert re.search(r"transmittance +not measured", printed)

    profile = CameraProfile.load(file)
    assert profile.mtf50.value / 1920 == pytest.approx(0.0069, rel=0.1)
    assert profile.glare.value == pytest.approx(0.7104, abs=0.03)
    assert len(profile.psfs) == 5
    with Image.open(tmp_path / "camera.plots.png") as plots:
        assert np.asarray(plots).std() > 20
    assert b"/Count 9" in (targets / "targets.pdf").read_bytes()
    assert cli("calibrate", "measure", captures, "--out", file)[0] == 0

    status, _, error = cli("calibrate", "targets", captures)
    assert status == 2
    assert "new or empty folder" in error
