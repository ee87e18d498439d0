"""The processes that train one model together, as Accelerate or torchrun starts them."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

Item = TypeVar("Item")

_TIMEOUT = timedelta(days=1)  # another process may still be recording its part of a large data set


class ProcessGroup:
    """The part of Accelerate's `PartialState` that veilcam uses, as it is for a single process.

    A single process makes no `PartialState`. That is a singleton, so it would fix the device for
    the caller's own use of Accelerate, and it refuses some machines that have several GPUs.
    """

    num_processes = 1
    process_index = 0
    is_main_process = True  # the only one that writes anything but the frame cache
    is_local_main_process = True

    def split_between_processes(self, items: list[Item]) -> AbstractContextManager[list[Item]]:
        """Give this process's part of a list. Accelerate does not split just any sequence."""
        return nullcontext(items)

    def wait_for_everyone(self) -> None:
        """Block until every process has come this far."""


ALONE = ProcessGroup()


def launched_process_group() -> ProcessGroup:
    """Join the processes that a launcher has started with this one, each on its own GPU if any."""
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return ALONE
    from accelerate import PartialState

    on_cpu = not torch.cuda.is_available()
    state = PartialState(cpu=on_cpu, backend="gloo" if on_cpu else "nccl", timeout=_TIMEOUT)
    return cast(ProcessGroup, state)


def shared_loss(
    process_group: ProcessGroup,
    batch_size: int,
    mean_loss: Callable[[slice], Tensor],
    parts: int = 1,
) -> Iterator[Tensor]:
    """Yield this process's term of a batch's mean loss, for `optimise`.

    Every process must have drawn the same batch. Their terms then add up to the loss of one
    process that takes it all. With more processes than examples, some yield nothing.

    Args:
        process_group: The processes that share the batch.
        batch_size: The number of its examples.
        mean_loss: Returns the mean loss of a slice of the batch.
        parts: The batch is cut into at least so many slices, each yielded alone, to save memory.
    """
    index, count = process_group.process_index, process_group.num_processes
    own = -(-parts // count)
    for part in range(index * own, (index + 1) * own):
        first, stop = (edge * batch_size // (own * count) for edge in (part, part + 1))
        if stop > first:
            yield mean_loss(slice(first, stop)) * ((stop - first) / batch_size)


def sum_gradients(network: nn.Module) -> None:
    """Give every launched process the sum of all their gradients.

    `Accelerator.prepare` would need every loss to come from one call of `network.forward`.
    """
    from accelerate import utils

    weights = [weight for weight in network.parameters() if weight.requires_grad]
    has_gradient = weights[0].new_tensor([weight.grad is not None for weight in weights])
    for weight, used in zip(weights, utils.reduce(has_gradient, "sum").tolist(), strict=True):
        # A weight that no process used keeps no gradient, and so does not decay, as in one process.
        if used:
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
            weight.grad.copy_(utils.reduce(weight.grad.contiguous(), "sum"))


def average_batch_norm(network: nn.Module) -> None:
    """Average the running statistics, which each launched process has kept for its own clips.

    `SyncBatchNorm` would normalise over all processes, which one process with parts does not.
    """
    from accelerate import utils

    for name, buffer in network.named_buffers():
        if name.endswith(("running_mean", "running_var")):
            buffer.copy_(utils.reduce(buffer, "mean"))
