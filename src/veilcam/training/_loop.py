"""The training loop that every model shares."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from statistics import median

import torch
from torch import Tensor, nn
from torch.optim import Optimizer, lr_scheduler

from veilcam.core.progress import track
from veilcam.core.rehearsal import Rehearsal, Stopwatch, current_rehearsal
from veilcam.core.work import expect_work, report_work
from veilcam.formats import Recipe
from veilcam.nn import seeded
from veilcam.training._checkpoint import Checkpoint
from veilcam.training._process_group import ALONE, ProcessGroup, average_batch_norm, sum_gradients

_WARM_UP_FRACTION, _WARM_UP_START = 0.15, 0.04  # of the steps, and of the learning rate
_REHEARSED_STEPS, _REHEARSAL_S = 8, 0.6  # whichever comes first
# The first comes of catching up with a checkpoint. Older torch raises the second against itself.
_SCHEDULER_WARNINGS = "Detected call of `lr_scheduler.step|The epoch parameter in `scheduler.step"


def optimise(
    network: nn.Module,
    next_loss: Callable[[], Tensor | Iterator[Tensor]],
    *,
    steps: int,
    recipe: Recipe,
    seed: int,
    description: str,
    max_gradient_norm: float | None = None,
    new_layers: Sequence[nn.Parameter] = (),
    checkpoint: Checkpoint | None = None,
    process_group: ProcessGroup = ALONE,
) -> None:
    """Train `network` in place, and leave it in evaluation mode with its last weights.

    Args:
        network: Holds every weight to train.
        next_loss: Draws a batch and returns its loss, or yields parts of it that add up.
        steps: The number of batches.
        recipe: Gives the optimiser, the learning rate, its schedule and the weight decay.
        seed: For torch's random numbers, which are put back afterwards.
        description: The label of the progress bar.
        max_gradient_norm: The norm to which the gradient is clipped.
        new_layers: Weights that learn `recipe.new_layers` times as fast as the others.
        checkpoint: Where the run is saved now and then, and from which it resumes.
        process_group: The processes whose losses add up to the batch's.
    """
    optimiser = _optimiser(network, recipe, set(new_layers))
    scheduler = _scheduler(optimiser, recipe, steps)
    distributed = process_group.num_processes > 1
    network.train()
    # A trained attack is fitted on first use, inside a pipeline that runs without gradients.
    with torch.enable_grad(), seeded(seed), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _SCHEDULER_WARNINGS)
        if rehearsal := current_rehearsal():
            _rehearse(next_loss, optimiser, steps, recipe.accumulate, rehearsal)
            steps, checkpoint = 0, None
        done = checkpoint.resume(network, optimiser) if checkpoint else 0
        for _ in range(done):  # the rate follows from the step alone, so it is not stored
            scheduler.step()
        expect_work({"steps": steps - done})
        for step in track(range(done, steps), description, steps - done):
            optimiser.zero_grad()
            loss = next_loss()
            for part in [loss] if isinstance(loss, Tensor) else loss:
                part.backward()
            if distributed:
                sum_gradients(network)
            if max_gradient_norm:
                nn.utils.clip_grad_norm_(network.parameters(), max_gradient_norm)
            optimiser.step()
            scheduler.step()
            if checkpoint and process_group.is_main_process:
                checkpoint.save_if_due(network, optimiser, step + 1)
            report_work("steps", 1)
    optimiser.zero_grad()
    if distributed:
        average_batch_norm(network)
    network.eval()


def _rehearse(
    next_loss: Callable[[], Tensor | Iterator[Tensor]],
    optimiser: Optimizer,
    steps: int,
    parts: int,
    rehearsal: Rehearsal,
) -> None:
    """Time a few steps. Of a batch in several parts, the first stands for all."""
    whole, times = Stopwatch(), list[float]()
    while len(times) < 2 or (len(times) < _REHEARSED_STEPS and whole.seconds < _REHEARSAL_S):
        watch = Stopwatch()
        loss = next_loss()
        part, count = (loss, 1) if isinstance(loss, Tensor) else (next(loss), parts)
        rehearsal.note_memory()
        part.backward()
        part.item()  # waits for a GPU
        part_s = watch.seconds
        optimiser.step()
        optimiser.zero_grad()
        times.append(watch.seconds + (count - 1) * part_s)
    rehearsal.training_s += steps * median(times[1:])  # the first also chooses kernels
    rehearsal.spent_s += whole.seconds


def _optimiser(network: nn.Module, recipe: Recipe, new: set[nn.Parameter]) -> Optimizer:
    groups = [
        {"params": weights, "lr": recipe.learning_rate * factor}
        for is_new, factor in ((False, 1), (True, recipe.new_layers))
        if (weights := [weight for weight in network.parameters() if (weight in new) == is_new])
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)


def _scheduler(optimiser: Optimizer, recipe: Recipe, steps: int) -> lr_scheduler.LRScheduler:
    """Two tenfold drops of the rate, or a linear warm-up followed by a cosine decay to zero."""
    if recipe.schedule == "steps":
        return lr_scheduler.MultiStepLR(optimiser, [ceil(0.5 * steps), ceil(0.75 * steps)], 0.1)
    warm_up = max(1, round(_WARM_UP_FRACTION * steps))
    phases = [
        lr_scheduler.LinearLR(optimiser, _WARM_UP_START, total_iters=warm_up),
        lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps - warm_up)),
    ]
    return lr_scheduler.SequentialLR(optimiser, phases, [warm_up])
