"""The identity attackers that an encoder or an optic is trained against. None gives a verdict."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.audit import numbered
from veilcam.data import Row

NOBODY = -1

_RATE = 5e-3
_STEPS_BETWEEN_RESTARTS = 50
_CATCH_UP_STEPS = 25


def people_of(rows: Sequence[Row]) -> np.ndarray:
    named = np.array([bool(row.subject) for row in rows])
    people = np.full(len(rows), NOBODY)
    people[named] = numbered(row.subject for row in rows if row.subject)
    return people


class Adversaries:
    """An ensemble whose members are restarted in turn.

    Against a fixed attacker, an encoder only moves what it leaks to where that one does not look.
    """

    def __init__(self, builders: Sequence[Callable[[], nn.Module]], device: torch.device) -> None:
        self._builders, self._device, self._steps = builders, device, 0
        self._members = [self._fresh(number) for number in range(len(builders))]
        self._recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=_CATCH_UP_STEPS)

    def certainty(self, shown: Tensor, people: Tensor) -> Tensor:
        """Let them learn from a batch; then, in nats, how far they are from having no idea."""
        shown, people = shown[people != NOBODY], people[people != NOBODY]
        if len(people) < 2:
            return shown.sum() * 0
        self._learn(shown.detach(), people)
        odds = torch.stack([network(shown) for network, _ in self._members]).log_softmax(2)
        return math.log(odds.shape[2]) + (odds.exp() * odds).sum(2).mean()

    def recognised(self, shown: Tensor, people: Tensor) -> float:
        """The best member's mean belief in the right person."""
        shown, people = shown[people != NOBODY], people[people != NOBODY]
        if not len(people):
            return 0.0
        beliefs = torch.stack([network.eval()(shown) for network, _ in self._members]).softmax(2)
        return float(beliefs[:, range(len(people)), people].mean(1).max())

    def _learn(self, shown: Tensor, people: Tensor) -> None:
        self._steps += 1
        restarts, since = divmod(self._steps, _STEPS_BETWEEN_RESTARTS)
        if not since:
            number = restarts % len(self._members)
            self._members[number] = self._fresh(number)
            for batch in self._recent:
                _step(*self._members[number], *batch)
        self._recent.append((shown, people))
        for member in self._members:
            _step(*member, shown, people)

    def _fresh(self, number: int) -> tuple[nn.Module, torch.optim.Optimizer]:
        network = self._builders[number]().to(self._device)
        return network, torch.optim.Adam(network.parameters(), _RATE, fused=True)


def _step(
    network: nn.Module, optimiser: torch.optim.Optimizer, shown: Tensor, people: Tensor
) -> None:
    optimiser.zero_grad()
    functional.cross_entropy(network(shown), people).backward()
    optimiser.step()


def vector_rivals(width: int, people: int) -> list[Callable[[], nn.Module]]:
    def hidden(*widths: int) -> nn.Module:
        layers: list[nn.Module] = []
        for inputs, outputs in zip((width, *widths), widths, strict=False):
            layers += [nn.Linear(inputs, outputs), nn.GELU()]
        return nn.Sequential(*layers, nn.Linear((width, *widths)[-1], people))

    return [hidden, lambda: hidden(128), lambda: hidden(64, 64)]


def picture_rivals(channels: int, people: int) -> list[Callable[[], nn.Module]]:
    """They first bring faint differences up to full contrast, as any attacker would."""

    def on_layout(*layers: nn.Module) -> nn.Module:
        cells = [nn.AdaptiveAvgPool2d((6, 8)), nn.Flatten(), nn.BatchNorm1d(48 * channels, 1e-8)]
        return nn.Sequential(*cells, *layers)

    def on_detail() -> nn.Module:
        layers: list[nn.Module] = [nn.BatchNorm2d(channels, 1e-8)]
        for inputs, outputs in ((channels, 8), (8, 16), (16, 32)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.ReLU()]
        return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(32, people))

    linear, wide, _ = vector_rivals(48 * channels, people)
    return [lambda: on_layout(linear()), lambda: on_layout(wide()), on_detail]
