"""Decoders from a surface to its inputs. Arrays are (rows, columns), less their means."""

import math
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from veilcam.nn import pick_device

PENALTIES = np.logspace(-6, 3, 19)  # relative to the mean eigenvalue

_NEURAL_INPUTS = 256
_NEURAL_OUTPUTS = 64
_HIDDEN = 192
_BATCH = 128
_EPOCHS = 80
_STEPS_PER_CHECK = 10
_PATIENCE = 0.3  # the fraction of all steps that may pass without progress
_LEARNING_RATE = 0.005

Decode = Callable[[np.ndarray], np.ndarray]


class Ridge:
    """Ridge regression. One eigendecomposition gives the solution for every penalty."""

    def __init__(self, rows: np.ndarray) -> None:
        rows = rows.astype(np.float64)
        wide = rows.shape[1] > len(rows)
        values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        kept = np.flatnonzero(values > max(1e-10 * values[-1], 1e-12))[::-1]
        self.eigenvalues, vectors = values[kept], vectors[:, kept]
        self.axes = rows.T @ (vectors / np.sqrt(self.eigenvalues)) if wide else vectors
        self._rotated = vectors * np.sqrt(self.eigenvalues) if wide else rows @ vectors

    def predict(self, targets: np.ndarray, others: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Fit the rows' `targets`, and return those of `others` as (penalties, others, targets)."""
        mean = self.eigenvalues.sum() / max(1, len(self.eigenvalues))
        gains = 1 / (self.eigenvalues + mean * penalties[:, None])
        rotated, moments = others @ self.axes, self._rotated.T @ targets
        return np.stack([((rotated * gain) @ moments).astype(np.float32) for gain in gains])


def neural_decoder(
    ridge: Ridge,
    training: tuple[np.ndarray, np.ndarray],
    validation: tuple[np.ndarray, np.ndarray],
    seed: int,
) -> Decode:
    """Train a perceptron with two hidden layers, and keep it as it was when it validated best.

    Args:
        ridge: Of the training rows. A wide surface is read through its leading axes.
        training: Rows of the surface, and the principal components of their inputs.
        validation: The same for other people.
        seed: Draws the first weights and the batches.
    """
    device, count = pick_device(), training[1].shape[1]
    wide = training[0].shape[1] > _NEURAL_INPUTS and ridge.eigenvalues.size > 0
    axes = ridge.axes[:, :_NEURAL_INPUTS]
    if wide:
        axes = axes / _half_whitening(training[0] @ axes)
    scale = _half_whitening(training[1][:, :_NEURAL_OUTPUTS])

    def tensor(values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    def read(values: np.ndarray) -> torch.Tensor:
        return tensor(values @ axes if wide else values)

    rows, other_rows = read(training[0]), read(validation[0])
    truth, other_truth = (
        tensor(side[1][:, : len(scale)] / scale) for side in (training, validation)
    )
    batch = min(len(rows), _BATCH)
    steps = min(_EPOCHS * math.ceil(len(rows) / batch), 1200)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = nn.Sequential(
            nn.Linear(rows.shape[1], _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, len(scale)),
        ).to(device)
        draws = torch.randint(len(rows), (steps, batch)).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    least, best_step, best = math.inf, 0, deepcopy(network.state_dict())
    with torch.enable_grad():
        for step, chosen in enumerate(draws, 1):
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 - 2 * (step - 1) / steps)
            optimiser.zero_grad()
            functional.mse_loss(network(rows[chosen]), truth[chosen]).backward()
            optimiser.step()
            if step % _STEPS_PER_CHECK:
                continue
            with torch.no_grad():
                error = functional.mse_loss(network(other_rows), other_truth).item()
            if error < least:
                least, best_step, best = error, step, deepcopy(network.state_dict())
            elif step - best_step > _PATIENCE * steps:
                break
    network.load_state_dict(best)

    def decode(values: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            leading = network(read(values)).cpu().numpy() * scale
        return np.pad(leading, ((0, 0), (0, count - len(scale))))

    return decode


def _half_whitening(components: np.ndarray) -> np.ndarray:
    """Divisors that give small components a voice, but not an equal one, at a mean square of 1."""
    roots = np.sqrt(components.std(0) + 1e-12)
    return np.asarray(roots * (np.sqrt(np.mean((components / roots) ** 2)) + 1e-12))


class Matcher:
    """Compares rebuilt inputs with candidates, by a Gaussian likelihood ratio.

    A plain distance would favour the candidates that lie near the mean, whatever was rebuilt. Here
    each principal component counts by how well it was rebuilt for rows that the decoder never saw.
    """

    def __init__(self, rebuilt: np.ndarray, truth: np.ndarray) -> None:
        rebuilt, truth = rebuilt.astype(np.float64), truth.astype(np.float64)
        own, self._variance = (np.mean(side**2, 0) + 1e-30 for side in (rebuilt, truth))
        correlation = np.mean(rebuilt * truth, 0) / np.sqrt(own * self._variance)
        # Less what chance gives so few rows.
        explained = correlation.clip(0) ** 2
        explained = (explained - (1 - explained) / len(truth)).clip(0, 1 - 1e-4)
        self._slope = np.sqrt(explained * self._variance / own)
        self._residual = self._variance * (1 - explained)
        self.error = float(np.mean((rebuilt - truth) ** 2))

    def scores(self, rebuilt: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """(rebuilt, candidates), up to a constant in each row."""
        expected = rebuilt * self._slope / self._residual
        usual = candidates**2 @ (1 / self._variance - 1 / self._residual) / 2
        return np.asarray(expected @ candidates.T + usual)
