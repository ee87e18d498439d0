"""Total variation for orthonormal patterns, by the relaxed primal-dual steps of Condat (2013)."""

from collections.abc import Callable

import torch
from torch import Tensor

from veilcam.optics import Patterns

# These set how fast it converges, and not to what. A cell is the square that one pattern pays for.
_STEP_PER_CELL_SIDE = 0.004
_RELAXATION = 1.6
_CACHED_PIXELS = 140_000


def primal_dual(
    patterns: Patterns, readings: Tensor, noise: tuple[Tensor, Tensor], iterations: int
) -> Tensor:
    """Minimise r' Sigma^-1 r / 2 + sum |gradient x|, where r = Phi x - y.

    Sigma is diag(variances) + shared' shared. An edge moves a pixel or so with each step, so an
    iteration is more steps where the patterns are few.
    """
    cell_side = patterns.size / patterns.count**0.5
    step, steps = _STEP_PER_CELL_SIDE * cell_side, round(iterations * max(2, cell_side / 2))
    trusted = _inverse(1 + noise[0] / step, noise[1] / step**0.5)
    count = len(readings) if readings.is_cuda else max(1, _CACHED_PIXELS // patterns.size**2)
    return torch.cat(
        [_solve(patterns, batch, trusted, step, steps) for batch in readings.split(count)]
    )


def _solve(
    patterns: Patterns,
    readings: Tensor,
    trusted: Callable[[Tensor], Tensor],
    step: float,
    steps: int,
) -> Tensor:
    scene = patterns.backproject(readings)
    dual = scene.new_zeros(2, *scene.shape)  # times `step`, which is then its greatest length
    fitted, ahead, length = (torch.empty_like(scene) for _ in range(3))
    moved = torch.empty_like(dual)
    for _ in range(steps):
        torch.add(scene, dual[0], out=fitted).add_(dual[1])
        fitted[:, :, 1:].sub_(dual[0, :, :, :-1])
        fitted[:, 1:].sub_(dual[1, :, :-1])
        # Orthonormal patterns make the step towards the readings exact.
        fitted += patterns.backproject(trusted(readings - patterns.project(fitted)))
        torch.lerp(scene, fitted, 2.0, out=ahead)
        torch.sub(dual, ahead, alpha=1 / 8, out=moved)
        moved[0, :, :, :-1].add_(ahead[:, :, 1:], alpha=1 / 8)
        moved[1, :, :-1].add_(ahead[:, 1:], alpha=1 / 8)
        moved[0, :, :, -1] = moved[1, :, -1] = 0
        torch.mul(moved[0], moved[0], out=length).addcmul_(moved[1], moved[1])
        length.clamp_min_(step**2).rsqrt_()
        dual.mul_(1 - _RELAXATION).addcmul_(moved, length, value=_RELAXATION * step)
        scene.lerp_(fitted, _RELAXATION)
    return fitted


def _inverse(diagonal: Tensor, thin: Tensor) -> Callable[[Tensor], Tensor]:
    """Of diag(diagonal) + thin' thin, by Woodbury's identity."""
    scaled = (thin / diagonal).double()
    core = torch.eye(len(thin), device=thin.device) + scaled @ thin.double().T
    into, out = scaled.T.float(), torch.linalg.solve(core, scaled).float()
    return lambda rows: rows / diagonal - rows @ into @ out
