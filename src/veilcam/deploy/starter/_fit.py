"""Train the causal network on every frame of its examples, where several answers may be right."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.progress import track
from veilcam.deploy.starter._examples import Example
from veilcam.nn import mixed_precision, seeded
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.networks import MAPS, CausalNetwork

_FALL = STATES.index("fall")
_PERSON, _DOWN, _MOVING, _HEIGHT = map(MAPS.index, ("person", "down", "moving", "height"))
_STATE_WEIGHTS = {"still": 1.0, "moving": 1.0, "leaving": 2.0, "fall": 2.0, "fight": 1.5}
_LOSS_WEIGHTS = {"states": 1.0, "falls": 0.5, "maps": 4.0, "height": 2.0, "down": 1.2}
_WARM_UP, _COOL_DOWN = 0.03, 0.7  # of the steps
_WEIGHT_DECAY = 0.05


def fit(
    network: CausalNetwork,
    next_batch: Callable[[], Sequence[Example]],
    *,
    steps: int,
    learning_rate: float,
    seed: int,
) -> None:
    """Train `network` in place, and leave it in evaluation mode.

    Muon trains the hidden convolutions, since it needs about half of AdamW's steps for them.
    """
    network.to(memory_format=torch.channels_last_3d).train()
    kernels = [weight for weight in network.parameters() if weight.ndim == 5]
    matrices = [_as_matrix(kernel.data) for kernel in kernels]  # they share the kernels' memory
    others = [weight for weight in network.parameters() if weight.ndim < 5]
    optimisers = [
        torch.optim.Muon(matrices, learning_rate, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, learning_rate, weight_decay=0, fused=True),
    ]
    with seeded(seed):
        for step in track(range(steps), "Training", steps):
            network.zero_grad()
            parts = losses(network, next_batch())
            torch.stack([_LOSS_WEIGHTS[name] * parts[name] for name in parts]).sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            for matrix, kernel in zip(matrices, kernels, strict=True):
                assert kernel.grad is not None
                matrix.grad = _as_matrix(kernel.grad)
            done = (step + 0.5) / steps
            for optimiser in optimisers:
                rate = learning_rate * min(1, done / _WARM_UP, (1 - done) / _COOL_DOWN)
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
    network.zero_grad()
    network.to(memory_format=torch.contiguous_format).eval()


def losses(network: CausalNetwork, examples: Sequence[Example]) -> dict[str, Tensor]:
    device = network.classes.weight.device
    frames, empty, maps, acceptable, down = (
        torch.from_numpy(np.stack(field)).to(device) for field in zip(*examples, strict=True)
    )
    with mixed_precision(True):
        outputs = network.run(frames, empty)
        logits = network.score(outputs.embeddings).float()
    unclear = down.isnan()[..., None, None] & (maps[:, :, _PERSON] > 0.05)
    person, heights = maps[:, :, _PERSON], maps[:, :, _HEIGHT]
    # The heights are stored times the cover, so this weighs each cell by its cover.
    height_error = (outputs.maps[:, :, _HEIGHT].sigmoid() * person - heights).abs()
    return {
        "states": _states_loss(logits, acceptable),
        "falls": _falls_loss(logits, acceptable),
        "maps": _known(outputs.maps[:, :, _PERSON], maps[:, :, _PERSON])
        + _known(outputs.maps[:, :, _MOVING], maps[:, :, _MOVING]) / 2
        + _known(outputs.maps[:, :, _DOWN], maps[:, :, _DOWN].masked_fill(unclear, torch.nan)),
        "height": height_error.sum() / (person.sum() + 1),
        "down": _known(outputs.maps[:, :, _DOWN].amax((2, 3)), down),
    }


def _states_loss(logits: Tensor, acceptable: Tensor) -> Tensor:
    """Raise the summed probability of the acceptable states, most of all for the rare ones."""
    each = -logits.log_softmax(2).masked_fill(~acceptable, -torch.inf).logsumexp(2)
    weights = logits.new_tensor([_STATE_WEIGHTS[state] for state in STATES])
    return (each * weights.masked_fill(~acceptable, torch.inf).amin(2)).mean()


def _falls_loss(logits: Tensor, acceptable: Tensor) -> Tensor:
    """One frame is enough to raise an alarm, so each clip is also judged by its highest score."""
    is_fall = torch.arange(len(STATES), device=logits.device) == _FALL
    odds = logits[..., _FALL] - logits[..., ~is_fall].logsumexp(2)
    odds = functional.avg_pool1d(odds, 2, 1)
    may = acceptable[:, 1:, _FALL] | acceptable[:, :-1, _FALL]
    must = ~acceptable[..., ~is_fall].any(2)
    false = functional.softplus(odds.masked_fill(may, -30).amax(1))
    missed = functional.softplus(-odds.masked_fill(~may, -30).amax(1))
    return (false + missed * must.any(1)).mean()


def _known(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy, in which a target of NaN costs nothing."""
    weights = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weights)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).flatten(1)
