"""The training loop that every model shares."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from veilcam.core.progress import track
from veilcam.formats import Recipe
from veilcam.nn import seeded
from veilcam.training._checkpoint import Checkpoint
from veilcam.training._process_group import ALONE, ProcessGroup

_WARM_UP_SHARE, _WARM_UP_START = 0.15, 0.04


def optimise(
    network: nn.Module,
    next_loss: Callable[[], Tensor | Iterator[Tensor]],
    *,
    steps: int,
    recipe: Recipe,
    seed: int,
    description: str,
    most_gradient: float | None = None,
    new_layers: Sequence[nn.Parameter] = (),
    checkpoint: Checkpoint | None = None,
    team: ProcessGroup = ALONE,
) -> None:
    """A loss may come in parts that add up. The last weights are kept: nothing is selected."""
    optimiser = _optimiser(network, recipe, set(new_layers))
    network.train()
    with seeded(seed):
        done = checkpoint.resume(network, optimiser) if checkpoint else 0
        for step in track(range(done, steps), description, steps - done):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_share(recipe, step, steps)
            optimiser.zero_grad()
            loss = next_loss()
            for part in [loss] if isinstance(loss, Tensor) else loss:
                part.backward()
            team.add_gradients(network)
            if most_gradient:
                nn.utils.clip_grad_norm_(network.parameters(), most_gradient)
            optimiser.step()
            if checkpoint and team.is_main_process:
                checkpoint.save_if_due(network, optimiser, step + 1)
    optimiser.zero_grad()
    team.average_statistics(network)
    network.eval()


def rate_share(recipe: Recipe, step: int, steps: int) -> float:
    if recipe.schedule == "steps":
        return 0.1 ** ((step >= steps / 2) + (step >= 0.75 * steps))
    warm_up = max(1, round(_WARM_UP_SHARE * steps))
    if step < warm_up:
        return _WARM_UP_START + (1 - _WARM_UP_START) * step / warm_up
    return (1 + math.cos(math.pi * (step - warm_up) / max(1, steps - warm_up))) / 2


def _optimiser(network: nn.Module, recipe: Recipe, new: set[nn.Parameter]) -> torch.optim.Optimizer:
    groups = [
        {"params": weights, "peak": recipe.learning_rate * factor}
        for added, factor in ((False, 1), (True, recipe.new_layers))
        if (weights := [one for one in network.parameters() if (one in new) == added])
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
