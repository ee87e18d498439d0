"""The oldest releases that the project declares really work. These tests download them."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def oldest(requirements, folder):
    """Return the Python of a new environment with each requirement at its lower bound."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], str(folder / "bin" / "python")
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    install = [*uv, "pip", "install", "--python", python]
    bounds = ["--resolution", "lowest-direct", "--requirement", ROOT / requirements]
    subprocess.run([*install, *bounds], check=True)
    subprocess.run([*install, "--no-deps", ROOT], check=True)
    return python


def test_watch_alone_has_the_bounds_of_the_whole():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "requirements-watch.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(declared)


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the oldest releases are for Python 3.11")
class TestOldestReleases:
    def test_watch_alone_raises_a_fall(self, tmp_path, covered_fall, watching):
        python = oldest("requirements-watch.txt", tmp_path / "venv")
        watched = watching(covered_fall, python=python)
        assert watched.process.wait() == 0, watched.said
        assert watched.raised("fall")

    def test_a_whole_install_studies_and_exports(self, tmp_path, scenes, covered_fall):
        python = oldest("pyproject.toml", tmp_path / "venv")
        quick = ["--steps", "5", "--folds", "2", "--no-pretrained", "--attack", "wiener"]
        for command in (
            ["study", scenes, "--optic", "film", "--out", "out", *quick],
            ["export", "out/models/film", "--out", "exported"],
            ["watch", covered_fall, "--model", "exported"],
        ):
            subprocess.run([python, "-m", "veilcam", *command], cwd=tmp_path, check=True)
