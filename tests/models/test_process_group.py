"""Several processes train what a single one does. Run as a script, this file is one of them."""

import os
import socket
import subprocess
import sys

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from veilcam.formats import Recipe
from veilcam.nn import seeded
from veilcam.training import ALONE, launched_process_group, optimise

STEPS = 5


def trained(process_group):
    """Train on three unequal parts, of which only the first uses `rare` and none uses `idle`."""
    with seeded(0):
        layers = {name: nn.Conv2d(2, 2, 2) for name in ("common", "rare", "idle")}
        network = nn.ModuleDict(layers | {"norm": nn.BatchNorm2d(2, momentum=None)})
        parts = [torch.randn(rows, 2, 3, 3) + 5 * rows for rows in (2, 3, 4)]
    network.to(memory_format=torch.channels_last)

    def next_loss():
        with process_group.split_between_processes(list(enumerate(parts))) as own:
            for index, part in own:
                yield network["common"](network["norm"](part)).square().mean()
                if index == 0:
                    yield network["rare"](part).sin().mean()

    recipe = Recipe(optimiser="sgd", learning_rate=0.01)
    optimise(
        network,
        next_loss,
        steps=STEPS,
        recipe=recipe,
        seed=0,
        description="",
        process_group=process_group,
    )
    return network, [part.mean((0, 2, 3)) for part in parts]


def test_two_processes_sum_their_gradients_and_average_their_statistics(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, tmp_path / rank],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    network, means = trained(ALONE)
    for rank in "01":
        found = load_file(tmp_path / rank)
        for name, weight in network.named_parameters():
            torch.testing.assert_close(found[name], weight.detach())
        # The first process has two of the parts, and the second has one.
        expected = np.average(means, 0, weights=[1, 1, 2])
        np.testing.assert_allclose(found["norm.running_mean"], expected, rtol=1e-5)


def test_a_single_process_does_without_accelerate(monkeypatch):
    monkeypatch.setitem(sys.modules, "accelerate", None)
    for name, value in {"LOCAL_RANK": "0", "WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    network, _ = trained(launched_process_group())
    assert network["norm"].num_batches_tracked == 3 * STEPS


if __name__ == "__main__":
    group = launched_process_group()
    state = trained(group)[0].state_dict()
    save_file({name: value.contiguous() for name, value in state.items()}, sys.argv[1])
    group.wait_for_everyone()
