"""The device's results beside the CPU's, and beside its own in the deterministic mode."""

import os
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn
from workloads import Sizes, clip, network_and_input, solver_jobs

from veilcam import CameraModel
from veilcam.nn import DETERMINISTIC_VARIABLE, mixed_precision, seeded

# Eight-bit levels round the other way here and there, and cuDNN convolves in TensorFloat-32.
_OPTIC_LIMIT, _LIMIT, _GRADIENT_LIMIT, _BFLOAT16_LIMIT = 0.005, 0.01, 0.05, 0.1


class Check(NamedTuple):
    name: str
    error: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.error <= self.limit  # NaN fails

    @property
    def cells(self) -> tuple[str, ...]:
        verdict = "agrees" if self.passed else "DISAGREES"
        return self.name, f"{self.error:.1e}", f"{self.limit:g}", verdict


def agreements(device: torch.device, sizes: Sizes, backbone: Path) -> Iterator[Check]:
    frames = clip(sizes)[:4]
    for spec in sizes.optics:
        found, truth = (CameraModel(spec)(given, seed=0) for given in (frames.to(device), frames))
        yield Check(f"`{spec}`, with noise", _error(found, truth), _OPTIC_LIMIT)
    on_cpu = solver_jobs(sizes, torch.device("cpu"))
    for name, job in solver_jobs(sizes, device).items():
        yield Check(f"`{name}`", _error(job(), on_cpu[name]()), _LIMIT)
    for model in sizes.models:
        yield from _network_checks(model, *network_and_input(model, backbone), device)


def _network_checks(
    model: str, network: nn.Module, residuals: Tensor, device: torch.device
) -> Iterator[Check]:
    moved = deepcopy(network).to(device), residuals.to(device)
    embedding, gradient = _embedding_and_gradient(network, residuals)
    found = _embedding_and_gradient(*moved)
    yield Check(f"`{model}`, embedding", _error(found[0], embedding), _LIMIT)
    yield Check(f"`{model}`, gradient", _error(found[1], gradient), _GRADIENT_LIMIT)
    with torch.no_grad(), mixed_precision(True):
        half = moved[0].embed(moved[1])
    yield Check(f"`{model}`, mixed precision", _error(half, embedding), _BFLOAT16_LIMIT)
    with patch.dict(os.environ, {DETERMINISTIC_VARIABLE: "1"}), seeded(0):
        first, second = (_embedding_and_gradient(*moved)[1] for _ in range(2))
    yield Check(f"`{model}`, deterministic gradient, twice", _error(first, second), 0)


def _embedding_and_gradient(network: nn.Module, residuals: Tensor) -> tuple[Tensor, Tensor]:
    network.zero_grad()
    embedding = network.embed(residuals)
    network.score(embedding)[:, 0].sum().backward()
    gradients = [weight.grad for weight in network.parameters() if weight.grad is not None]
    return embedding.detach(), nn.utils.parameters_to_vector(map(torch.flatten, gradients))


def _error(found: Tensor, truth: Tensor) -> float:
    found, truth = (values.cpu().double() for values in (found, truth))
    return float((found - truth).norm() / truth.norm())
