"""The adversaries that an encoder or an optic is trained against. No audit uses them."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

NOBODY = -1  # in place of a person's number, for a row that names no subject

_LEARNING_RATE = 5e-3
_STEPS_BETWEEN_RESTARTS = 50
_CATCH_UP_STEPS = 25


class Adversaries:
    """An ensemble of identity classifiers, whose members are restarted in turn.

    Against a fixed adversary, an encoder only moves what it leaks to where that one does not look.
    """

    def __init__(self, builders: Sequence[Callable[[], nn.Module]], device: torch.device) -> None:
        self._builders, self._device, self._steps = builders, device, 0
        self._members = [self._new_member(number) for number in range(len(builders))]
        self._recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=_CATCH_UP_STEPS)

    def certainty(self, features: Tensor, people: Tensor) -> Tensor:
        """Train on a batch, then return the mean KL divergence of the guesses from uniform."""
        features, people = features[people != NOBODY], people[people != NOBODY]
        if len(people) < 2:
            return features.sum() * 0
        self._learn(features.detach(), people)
        logits = torch.stack([network(features) for network, _ in self._members])
        log_probabilities = logits.log_softmax(2)
        entropy = -(log_probabilities.exp() * log_probabilities).sum(2).mean()
        return math.log(log_probabilities.shape[2]) - entropy

    def true_person_probability(self, features: Tensor, people: Tensor) -> float:
        """Return the mean probability that the best member gives to the right person."""
        features, people = features[people != NOBODY], people[people != NOBODY]
        if not len(people):
            return 0.0
        logits = torch.stack([network.eval()(features) for network, _ in self._members])
        return float(logits.softmax(2)[:, range(len(people)), people].mean(1).max())

    def _learn(self, features: Tensor, people: Tensor) -> None:
        self._steps += 1
        restarts, since = divmod(self._steps, _STEPS_BETWEEN_RESTARTS)
        if not since:
            number = restarts % len(self._members)
            self._members[number] = self._new_member(number)
            for batch in self._recent:
                _step(*self._members[number], *batch)
        self._recent.append((features, people))
        for member in self._members:
            _step(*member, features, people)

    def _new_member(self, number: int) -> tuple[nn.Module, torch.optim.Optimizer]:
        network = self._builders[number]().to(self._device)
        return network, torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)


def _step(
    network: nn.Module, optimiser: torch.optim.Optimizer, features: Tensor, people: Tensor
) -> None:
    optimiser.zero_grad()
    functional.cross_entropy(network(features), people).backward()
    optimiser.step()


def vector_adversaries(width: int, people: int) -> list[Callable[[], nn.Module]]:
    """Return builders of a linear classifier and two perceptrons."""

    def perceptron(*widths: int) -> nn.Module:
        layers: list[nn.Module] = []
        for inputs, outputs in zip((width, *widths), widths, strict=False):
            layers += [nn.Linear(inputs, outputs), nn.GELU()]
        return nn.Sequential(*layers, nn.Linear((width, *widths)[-1], people))

    return [perceptron, lambda: perceptron(128), lambda: perceptron(64, 64)]


def image_adversaries(channels: int, people: int) -> list[Callable[[], nn.Module]]:
    """Return builders of two classifiers of the coarse layout, and one of detail.

    Each first brings faint differences up to full contrast, as any attacker would.
    """

    def on_layout(*layers: nn.Module) -> nn.Module:
        cells = [nn.AdaptiveAvgPool2d((6, 8)), nn.Flatten(), nn.BatchNorm1d(48 * channels, 1e-8)]
        return nn.Sequential(*cells, *layers)

    def on_detail() -> nn.Module:
        layers: list[nn.Module] = [nn.BatchNorm2d(channels, 1e-8)]
        for inputs, outputs in ((channels, 8), (8, 16), (16, 32)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.ReLU()]
        return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(32, people))

    linear, wide, _ = vector_adversaries(48 * channels, people)
    return [lambda: on_layout(linear()), lambda: on_layout(wide()), on_detail]
