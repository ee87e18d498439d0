"""Gaze and describe models come out the same when training is stopped, or shared by processes.

Run as `test_training_runs.py OUT ARGUMENTS`, this file is one of those processes.
"""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import veilcam
from veilcam.training import _checkpoint

if __name__ == "__main__":
    veilcam.train(out=sys.argv[1], **json.loads(sys.argv[2]))
    sys.exit()

from ..describe.conftest import backbones, planted  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")


@pytest.fixture(scope="module", params=["gaze", "describe"])
def arguments(request, tmp_path_factory):
    shared = {"task": request.param, "steps": 3, "measure": False}
    if request.param == "gaze":
        eyes = tmp_path_factory.mktemp("eyes") / "eyes"
        table = veilcam.synth_eyes(eyes, people=2, takes=1, seconds=3, fps=2)
        return shared | {"data": str(table), "optic": "clean"}
    folder = request.getfixturevalue("planted")
    few = folder / "few.csv"
    few.write_text("\n".join((folder / "labels.csv").read_text().splitlines()[:7]))
    backbone = str(request.getfixturevalue("backbones")["smolvlm"])
    optic = "single-pixel:patterns=64,basis=hadamard,size=16"
    return shared | {"data": str(few), "optic": optic, "backbone": backbone, "size": 64}


def weights(model):
    found = load_file(model / "weights.safetensors")
    return torch.cat([found[name].flatten().double() for name in sorted(found)])


@pytest.fixture(scope="module")
def whole(arguments, tmp_path_factory):
    """The weights of an uninterrupted run, and the number of each step that could be saved."""
    out, steps = tmp_path_factory.mktemp("whole") / "model", []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_checkpoint.Checkpoint, "save_if_due", lambda *given: steps.append(given[-1]))
        veilcam.train(out=out, **arguments)
    return weights(out), steps


def test_a_stopped_run_goes_on_to_the_very_same_weights(arguments, whole, tmp_path, monkeypatch):
    save, steps = _checkpoint.Checkpoint.save_if_due, []

    def stopping(self, network, optimiser, done):
        save(self, network, optimiser, done)
        steps.append(done)
        if len(steps) == 1 + len(whole[1]) // 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(_checkpoint, "_EVERY_S", 0)
    monkeypatch.setattr(_checkpoint.Checkpoint, "save_if_due", stopping)
    with pytest.raises(KeyboardInterrupt):
        veilcam.train(out=tmp_path / "model", **arguments)
    veilcam.train(out=tmp_path / "model", **arguments)
    assert steps == whole[1]
    assert torch.equal(weights(tmp_path / "model"), whole[0])


@pytest.mark.slow
def test_two_processes_train_the_model_that_one_does(arguments, whole, tmp_path, monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, tmp_path / "two", json.dumps(arguments)],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    # The yardstick is a process that takes the first half of each batch, and gets no other.
    monkeypatch.setattr("veilcam.training.ProcessGroup.num_processes", 2)
    monkeypatch.setattr("veilcam.training._loop.sum_gradients", lambda _: None)
    monkeypatch.setattr("veilcam.training._loop.average_batch_norm", lambda _: None)
    veilcam.train(out=tmp_path / "half", **arguments)
    two, half = ((weights(tmp_path / name) - whole[0]).norm() for name in ("two", "half"))
    assert two < 0.05 * half
