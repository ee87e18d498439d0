import os
from pathlib import Path

import pytest

import veilcam
from veilcam.cli import main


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


@pytest.fixture
def cli(capsys):
    """Run the command line; returns its exit status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
