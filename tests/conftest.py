import os
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.cli import main
from veilcam.formats import CameraProfile, PointSpread, Reading


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("VEILCAM_DATA")
    if not folder:
        pytest.skip("VEILCAM_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VEILCAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Six rendered people who each walk, wave and fall."""
    folder = tmp_path_factory.mktemp("rendered") / "scenes"
    actions = ["walk", "wave", "fall"]
    veilcam.synth(folder, people=6, actions=actions, fps=10, width=64, height=48, rooms=1)
    return folder


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    veilcam.train(scenes, "film:layers=10", out=folder, measure=False, steps=60)
    return folder


@pytest.fixture(scope="session")
def profile_file(tmp_path_factory):
    """A camera whose blur is Gaussian at the centre, and wider and oblong at the top left."""

    def spread(x, y, sigma_x, sigma_y):
        along_x, along_y = (
            np.exp(-((np.arange(-16, 17) * 0.005 / sigma) ** 2) / 2) for sigma in (sigma_x, sigma_y)
        )
        mtf50 = Reading(value=0.1874 / sigma_x, error=1)
        kernel = np.stack([np.outer(along_y, along_x)] * 3)
        return PointSpread.of(kernel, x=x, y=y, mtf50=mtf50, pitch=0.005)

    centre = spread(0.5, 0.5, 0.012, 0.012)
    path = tmp_path_factory.mktemp("profile") / "camera.json"
    CameraProfile(
        width=640,
        height=360,
        mtf50=centre.mtf50,
        glare=Reading(value=0.5, error=0.01),
        glare_rgb=(0.46, 0.5, 0.55),
        transmittance=Reading(value=0.6, error=0.02),
        transmittance_rgb=(0.63, 0.6, 0.54),
        edge_psf=centre,
        psfs={"centre": centre, "top-left": spread(0.15, 0.2, 0.018, 0.014)},
    ).save(path)
    return path


@pytest.fixture
def cli(capsys):
    """Run the command line; returns its exit status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
