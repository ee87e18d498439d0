"""The attackers that train a small network from scratch."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.audit.attackers._early_stopping import EarlyStopping
from veilcam.audit.attackers._enrolment import MAX_COMPONENTS, Enrolment, Guess
from veilcam.nn import pick_device

_SHIFT_PX = 2
_LEARNING_RATE = 0.01
_MLP_BATCH, _CNN_BATCH = 256, 32


def mlp_steps(rows: int) -> int:
    return int(np.clip(30 * rows // min(rows, _MLP_BATCH), 80, 3000))


def cnn_steps(frames: int) -> int:
    return int(np.clip(10 * frames // _CNN_BATCH, 100, 1500))


def mlp(enrolled: Enrolment) -> Guess:
    return perceptrons(enrolled, 1)[0]


def perceptrons(enrolled: Enrolment, count: int, *, early_stopping: bool = False) -> list[Guess]:
    """Each has its own start and its own batches, but they are trained as one network."""
    if wide := enrolled.values.shape[1] > MAX_COMPONENTS:
        scale = np.sqrt(enrolled.components.std(0) + 1e-6)
        scale *= np.sqrt(np.mean((enrolled.components / scale) ** 2)) + 1e-6

    def prepare(values: np.ndarray) -> Tensor:
        rows = enrolled.project(values) / scale if wide else enrolled.standardise(values)
        return torch.from_numpy(rows).to(pick_device())

    rows = prepare(enrolled.values)
    network = nn.Sequential(
        _Linears(count, rows.shape[1], 128), nn.GELU(), _Linears(count, 128, enrolled.class_count)
    ).to(rows.device)
    batch, steps = min(len(rows), _MLP_BATCH), mlp_steps(len(rows))
    stopping = EarlyStopping(network, rows, enrolled.classes, steps) if early_stopping else None

    def inputs(chosen: Tensor) -> Tensor:
        return functional.embedding(chosen.to(rows.device), rows).mT

    _train(network, inputs, enrolled.classes, (count, batch), steps, stopping)

    def guess(number: int, values: np.ndarray) -> np.ndarray:
        return _scores(network, prepare(values).T.expand(count, -1, -1))[number].T

    return [partial(guess, number) for number in range(count)]


def cnn(enrolled: Enrolment) -> Guess:
    """Learns from single frames of (rows, frames, channels, h, w); a clip's frames then vote."""
    clips = _with_motion(enrolled.values)
    count, frames, channels = clips.shape[:3]
    std, mean = torch.std_mean(clips, (0, 1, 3, 4), correction=0, keepdim=True)
    std = std + 1e-6
    images = clips.sub_(mean).div_(std).flatten(0, 1).movedim(1, 3).contiguous()
    del clips

    def shifted(chosen: Tensor) -> Tensor:
        top, left = torch.randint(2 * _SHIFT_PX + 1, (2,)).tolist()
        taken = (chosen * frames + torch.randint(frames, chosen.shape)).to(images.device)
        margins = [_SHIFT_PX - left, left - _SHIFT_PX, _SHIFT_PX - top, top - _SHIFT_PX]
        return functional.pad(images.index_select(0, taken).movedim(3, 1), margins, "replicate")

    layers: list[nn.Module] = []
    for inputs, outputs in ((channels, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs)]
        layers.append(nn.ReLU(inplace=True))
    network = nn.Sequential(*layers, _Pool(), nn.Linear(128, enrolled.class_count))
    _train(network, shifted, enrolled.classes, (_CNN_BATCH,), cnn_steps(count * frames))

    def guess(values: np.ndarray) -> np.ndarray:
        images = (_with_motion(values) - mean) / std
        votes = _scores(network, images.flatten(0, 1))
        return np.asarray(votes.reshape(len(values), frames, -1).mean(1))

    return guess


def informed(enrolled: Enrolment) -> Guess:
    """Three networks multiply their odds. Each row holds measured frames, then restored ones."""

    def inputs(values: np.ndarray) -> tuple[np.ndarray, ...]:
        return values[:, 0].reshape(len(values), -1), values[:, 0], values[:, 1]

    guesses = [
        network(Enrolment(values, enrolled.classes))
        for network, values in zip((mlp, cnn, cnn), inputs(enrolled.values), strict=True)
    ]
    return lambda values: np.sum(
        [guess(part) for guess, part in zip(guesses, inputs(values), strict=True)], 0
    )


def _with_motion(values: np.ndarray) -> Tensor:
    clips = torch.from_numpy(values).to(pick_device())
    if clips.shape[1] == 1:
        return clips.clone()
    return torch.cat([clips, clips - clips.mean(1, keepdim=True)], 2)


class _Linears(nn.Module):
    """Several `nn.Linear` side by side, on (layers, columns, rows)."""

    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter((2 * torch.rand(count, outputs, width) - 1) * inputs**-0.5)
            for width in (inputs, 1)
        )

    def forward(self, values: Tensor) -> Tensor:
        return self.bias.baddbmm(self.weight, values)


class _Pool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


def _train(
    network: nn.Module,
    inputs: Callable[[Tensor], Tensor],
    classes: np.ndarray,
    batch: tuple[int, ...],
    steps: int,
    stopping: EarlyStopping | None = None,
) -> None:
    device = pick_device()
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    evenly = torch.from_numpy(1 / np.bincount(classes)[classes])
    truth = torch.from_numpy(classes).to(device)
    if stopping:
        each = (evenly * stopping.trained_on).multinomial(steps * batch[1], replacement=True)
        draws = each.unflatten(1, (steps, -1)).transpose(0, 1)
    else:
        draws = evenly.multinomial(steps * math.prod(batch), replacement=True).view(steps, *batch)
    for step, chosen in enumerate(draws):
        factor = min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * factor
        optimiser.zero_grad()
        functional.cross_entropy(network(inputs(chosen)), truth[chosen]).backward()
        optimiser.step()
        if stopping and stopping.is_done(step):
            break
    network.eval()


@torch.inference_mode()
def _scores(network: nn.Module, inputs: Tensor) -> np.ndarray:
    return np.asarray(network(inputs).log_softmax(1).cpu().numpy())
