"""The attackers that train a small network from scratch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam._device import pick_device
from veilcam.audit._enrolment import MAX_COMPONENTS, Enrolment, Guess

_SHIFT_PX = 2


def mlp(enrolled: Enrolment) -> Guess:
    scale = np.sqrt(enrolled.components.std(0) + 1e-6)
    scale *= np.sqrt(np.mean((enrolled.components / scale) ** 2)) + 1e-6

    def prepare(values: np.ndarray) -> Tensor:
        narrow = values.shape[1] <= MAX_COMPONENTS
        rows = enrolled.standardise(values) if narrow else enrolled.project(values) / scale
        return torch.from_numpy(rows).to(pick_device())

    rows = prepare(enrolled.values)
    network = nn.Sequential(
        nn.Linear(rows.shape[1], 128), nn.GELU(), nn.Linear(128, enrolled.class_count)
    )
    batch = min(len(rows), 256)
    steps = int(np.clip(30 * len(rows) // batch, 80, 3000))
    _train(network, lambda chosen: rows[chosen], enrolled.classes, batch, steps, 0.01)
    return lambda values: _scores(network, prepare(values))


def cnn(enrolled: Enrolment) -> Guess:
    """Learns from single frames of (rows, frames, channels, h, w); a clip's frames then vote."""
    clips = _with_motion(enrolled.values)
    count, frames, channels, height, width = clips.shape
    spread, level = torch.std_mean(clips, (0, 1, 3, 4), correction=0, keepdim=True)
    spread = spread + 1e-6
    padded = functional.pad(((clips - level) / spread).flatten(0, 1), [_SHIFT_PX] * 4, "replicate")

    def shifted(chosen: Tensor) -> Tensor:
        top, left = torch.randint(2 * _SHIFT_PX + 1, (2,)).tolist()
        pictures = padded[chosen * frames + torch.randint(frames, chosen.shape)]
        pictures = pictures[..., top : top + height, left : left + width]
        return pictures.contiguous(memory_format=torch.channels_last)

    layers: list[nn.Module] = []
    for inputs, outputs in ((channels, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs)]
        layers.append(nn.ReLU(inplace=True))
    network = nn.Sequential(*layers, _Pool(), nn.Linear(128, enrolled.class_count))
    steps = int(np.clip(10 * count * frames // 32, 100, 1500))
    _train(network, shifted, enrolled.classes, 32, steps, 0.01)

    def guess(values: np.ndarray) -> np.ndarray:
        pictures = (_with_motion(values) - level) / spread
        votes = _scores(network, pictures.flatten(0, 1))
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
        return clips
    return torch.cat([clips, clips - clips.mean(1, keepdim=True)], 2)


class _Pool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


def _train(
    network: nn.Module,
    inputs: Callable[[Tensor], Tensor],
    classes: np.ndarray,
    batch: int,
    steps: int,
    learning_rate: float,
) -> None:
    device = pick_device()
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
    )
    evenly = torch.from_numpy(1 / np.bincount(classes)[classes])
    truth = torch.from_numpy(classes).to(device)
    for chosen in evenly.multinomial(steps * batch, replacement=True).view(steps, batch):
        optimiser.zero_grad()
        functional.cross_entropy(network(inputs(chosen)), truth[chosen]).backward()
        optimiser.step()
        schedule.step()
    network.eval()


@torch.inference_mode()
def _scores(network: nn.Module, inputs: Tensor) -> np.ndarray:
    return np.asarray(network(inputs).log_softmax(1).cpu().numpy())
