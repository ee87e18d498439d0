"""Nothing reports on the user, and nothing is left in their home folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import veilcam


@pytest.fixture
def new_user(tmp_path, program):
    """Runs Python with no network, and with an empty home and temporary folder.

    It inherits no variables: ONNX Runtime keeps quiet by itself where `CI` is set.
    """
    isolated = [program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        assert "CI" not in os.environ, "CI needs network namespaces"
        pytest.skip("this system gives no network namespace")
    places = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp"}
    for folder in places.values():
        folder.mkdir()

    def run(*arguments):
        environment = {name: str(folder) for name, folder in places.items()}
        environment |= {"PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"}
        command = [*isolated, sys.executable, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        files = [path for folder in places.values() for path in folder.rglob("*") if path.is_file()]
        return done.stdout, [path.relative_to(tmp_path).as_posix() for path in files]

    return run


def is_veilcams(name):
    return name.startswith(("home/.cache/veilcam/", "home/.local/state/veilcam/"))


def test_watch_leaves_only_its_own_files(new_user, scenes, tmp_path):
    clip = tmp_path / "covered.mp4"
    veilcam.simulate(next(scenes.glob("fall/*.mp4")), clip, "film:layers=10")
    _, files = new_user("-m", "veilcam", "watch", clip)
    assert [name for name in files if not is_veilcams(name)] == []


def test_a_study_leaves_only_its_own_files_and_no_frame(new_user, without_attributes, tmp_path):
    scenes, small = tmp_path / "scenes", {"seconds": 1.5, "fps": 6, "width": 32, "height": 24}
    table = veilcam.synth(scenes, people=2, takes=2, actions=["walk", "wave"], **small)
    without_attributes(table)
    options = ["--optic", "film:layers=10", "--steps", "2", "--folds", "2", "--workers", "2"]
    options += ["--releases", "1"]
    _, files = new_user("-m", "veilcam", "study", scenes, *options, "--out", tmp_path / "out")
    assert (tmp_path / "out" / "report.html").exists()
    assert [name for name in files if not is_veilcams(name) or "fontlist" not in name] == []
    assert not list(tmp_path.rglob("*.frames"))


def test_the_libraries_themselves_report_that_telemetry_is_off(new_user):
    script = (
        "from huggingface_hub import constants; import veilcam\n"
        "from huggingface_hub.utils import build_hf_headers\n"
        "import onnxruntime, subprocess\n"
        "print(constants.HF_HUB_DISABLE_TELEMETRY, 'torch' in build_hf_headers()['user-agent'])\n"
        "print(subprocess.getoutput('echo $ORT_DISABLE_TELEMETRY $RAY_USAGE_STATS_ENABLED'))"
    )
    said, files = new_user("-c", script)
    assert said.split() == ["True", "False", "1", "0"]
    assert files == []


def test_the_systemd_unit_opts_out_too():
    unit = (Path(__file__).parents[1] / "contrib" / "veilcam.service").read_text()
    assert "\nEnvironment=ORT_DISABLE_TELEMETRY=1\n" in unit
