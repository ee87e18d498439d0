"""Early stopping for perceptrons that are trained side by side, judged on enrolment rows alone."""

import numpy as np
import torch
from torch import Tensor, nn

_ROWS_FOR_ONE_HELD = 10  # of each class, so a class with fewer keeps all its rows for training
_CHECKS, _PATIENCE = 20, 5


class EarlyStopping:
    """Each perceptron validates on its own tenth of the rows, and keeps its best weights.

    Args:
        network: The first axis of its weights runs over the perceptrons.
        rows: The enrolment rows, (rows, columns).
        classes: The class of each row.
        steps: The most that training may take.

    Attributes:
        trained_on: (perceptrons, rows): which rows each may be trained on.
    """

    def __init__(self, network: nn.Module, rows: Tensor, classes: np.ndarray, steps: int) -> None:
        self._network, self._steps = network, steps
        self._kept = [weight.detach().clone() for weight in network.parameters()]
        count = len(self._kept[0])
        held = torch.stack([_validation_rows(classes) for _ in range(count)])
        self.trained_on = torch.ones(count, len(rows), dtype=torch.bool).scatter(1, held, False)
        self._inputs = rows[held.to(rows.device)].mT
        truth = torch.from_numpy(classes)[held]
        self._truth = truth.to(rows.device)
        self._weights = (1 / truth[0].bincount()[truth]).to(rows.device)  # each class counts alike
        self._best = torch.full((count,), -1.0, device=rows.device)
        self._stale = 0

    @torch.no_grad()
    def is_done(self, step: int) -> bool:
        """Call after each step. Once it returns True, the network has its best weights."""
        left = self._steps - 1 - step
        if left % max(1, self._steps // _CHECKS):
            return False
        right = self._network(self._inputs).argmax(1) == self._truth
        accuracy = (right * self._weights).sum(1)
        # A tie goes to the later weights, so that too few rows to judge by never stop training.
        as_good = accuracy >= self._best
        self._best = self._best.maximum(accuracy)
        self._stale = 0 if as_good.any() else self._stale + 1
        done = not left or self._stale == _PATIENCE
        for kept, weight in zip(self._kept, self._network.parameters(), strict=True):
            kept[as_good] = weight[as_good]
            if done:
                weight.copy_(kept)
        return done


def _validation_rows(classes: np.ndarray) -> Tensor:
    """Return the indices of a random tenth of each class, in the order of the classes."""
    members = torch.from_numpy(classes.argsort(kind="stable")).split(np.bincount(classes).tolist())
    return torch.cat(
        [rows[torch.randperm(len(rows))[: len(rows) // _ROWS_FOR_ONE_HELD]] for rows in members]
    )
