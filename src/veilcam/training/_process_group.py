"""The processes that train one model together, as Accelerate or torchrun starts them."""

import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, nn

Item = TypeVar("Item")

_PATIENCE = timedelta(days=1)  # one may still be recording its share of a large data set


class ProcessGroup:
    """One process alone."""

    size, rank = 1, 0
    is_local_main_process = True

    @property
    def is_main_process(self) -> bool:
        """Only one process writes anything but the frame cache."""
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def wait(self) -> None:
        """Until every process has come this far."""

    def add_gradients(self, network: nn.Module) -> None:
        """Give every process the sum of all their gradients."""

    def average_statistics(self, network: nn.Module) -> None:
        """Of batch normalisation, which each process has kept for its own clips."""


class _Launched(ProcessGroup):
    def __init__(self) -> None:
        from accelerate import Accelerator, InitProcessGroupKwargs

        on_cpu = not torch.cuda.is_available()
        if not on_cpu:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        group = InitProcessGroupKwargs("gloo" if on_cpu else "nccl", timeout=_PATIENCE)
        self._accelerator = Accelerator(cpu=on_cpu, kwargs_handlers=[group])
        self.size, self.rank = self._accelerator.num_processes, self._accelerator.process_index
        self.is_local_main_process = self._accelerator.is_local_main_process

    def wait(self) -> None:
        self._accelerator.wait_for_everyone()

    def add_gradients(self, network: nn.Module) -> None:
        weights = [one for one in network.parameters() if one.requires_grad]
        used = weights[0].new_tensor([one.grad is not None for one in weights])
        own = [torch.zeros_like(one) if one.grad is None else one.grad for one in weights]
        used, *sums = self._summed([used, *own])
        # A weight that no process used gets no gradient, and so no decay, as in one process.
        for weight, users, total in zip(weights, used.tolist(), sums, strict=True):
            weight.grad = torch.empty_like(weight).copy_(total) if users else None

    def average_statistics(self, network: nn.Module) -> None:
        running = [one for name, one in network.named_buffers() if ".running_" in f".{name}"]
        for own, total in zip(running, self._summed(running) if running else (), strict=True):
            own.copy_(total / self.size)

    def _summed(self, tensors: Sequence[Tensor]) -> Iterable[Tensor]:
        joined = self._accelerator.reduce(torch.cat([one.flatten() for one in tensors]), "sum")
        parts = joined.split([one.numel() for one in tensors])
        return [part.view(one.shape) for part, one in zip(parts, tensors, strict=True)]


ALONE = ProcessGroup()


@cache
def launched_process_group() -> ProcessGroup:
    several = "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    return _Launched() if several else ALONE
