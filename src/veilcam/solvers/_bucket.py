"""Single-pixel readings to images: Tikhonov and total variation (SP-VLM, eq. 21 and 23)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.optics import MID_GREY, Noise, Optic, sensing_matrix
from veilcam.solvers._cosines import cosines
from veilcam.solvers._primal_dual import primal_dual

_MAX_DENSE_PATTERNS = 8192
_SIDES = (64, 128)  # a dense solver's grid has four pixels for each pattern, within these
_PROBES = 32
_TOLERANCE = 1e-5
_MAX_STEPS = 300
# These set how fast ADMM converges, and not to what.
_EDGE_STEP = 0.02
_RELAXATION = 1.7


class BucketSolver:
    """Images are (frames, side, side), in linear light.

    Cosines scaled by their roughness turn |D x|^2 into |z|^2, and the patterns into a matrix B.
    Each fit then has one unknown for each pattern: z = B' (B B' + weight Sigma)^-1 y. That equals
    a fit to whitened readings. Sigma is `noise` with a mean variance of 1.
    """

    def __init__(self, optic: Optic, noise: Noise, device: torch.device) -> None:
        camera = optic.bucket
        self.check(optic)
        self._patterns, fast = camera.library, _has_fast_transform(optic)
        reduced = min(max(_SIDES[0], math.ceil(2 * camera.patterns**0.5)), _SIDES[1])
        self.side = side = camera.size if fast else min(camera.size, reduced)
        self._cosines = basis = cosines(side).float().to(device)
        along = 4 * torch.sin(torch.arange(side, device=device) * math.pi / (2 * side)) ** 2
        roughness = along[:, None] + along
        roughness[0, 0] = along[1]  # the mean is held as loosely as the slowest cosine
        self._prior_std = prior_std = roughness.rsqrt()

        variances, shared = (torch.from_numpy(part).to(device) for part in noise)
        mean = (variances + shared.square().sum(0)).mean()
        self._variances, self._shared = (variances / mean).float(), (shared / mean.sqrt()).float()
        self._gram: Tensor | None = None
        self._factor: tuple[float, Tensor] | None = None
        self._forward: Callable[[Tensor], Tensor]
        self._back: Callable[[Tensor], Tensor]
        if fast:
            project, transpose = camera.library.in_basis(basis)
            self._forward = lambda modes: project(modes * prior_std)
            self._back = lambda readings: transpose(readings) * prior_std
            probes = torch.randn(_PROBES, side, side, generator=torch.Generator().manual_seed(0))
            self._diagonal = self._forward(probes.to(device)).square().mean(0)
        else:
            matrix = sensing_matrix(optic.at_source_width(camera.size), side, side, device)
            for block in matrix.split(64):
                block.copy_(basis @ block @ basis.T * prior_std)
            matrix = matrix.flatten(1)
            self._forward = lambda modes: modes.flatten(1) @ matrix.T
            self._back = lambda readings: (readings @ matrix).view(-1, side, side)
            # In float32, the mean's share would drown the rest for patterns that are all positive.
            level, rest = matrix[:, 0].double(), matrix[:, 1:]
            self._gram = (rest @ rest.T).double().addr_(level, level)

    @staticmethod
    def check(optic: Optic) -> None:
        camera = optic.bucket
        if camera.patterns > _MAX_DENSE_PATTERNS and not _has_fast_transform(optic):
            raise InputError(
                f"optic {camera.name!r}: {camera.patterns} patterns are over the solvers' limit of "
                f"{_MAX_DENSE_PATTERNS}. Use fewer, or hadamard, haar or fourier alone."
            )

    def tikhonov(self, readings: Tensor, weight: float) -> Tensor:
        """Minimise |Phi x - y|^2 + weight |D x|^2."""
        return self._image(self._fit(readings, self._grey(readings), weight))

    def total_variation(self, readings: Tensor, weight: float, iterations: int) -> Tensor:
        """Minimise |Phi x - y|^2 / 2 + weight |D x|_1, by ADMM unless there is a fast transform."""
        if self._gram is None:
            noise = weight * self._variances, weight**0.5 * self._shared
            return primal_dual(self._patterns, readings, noise, iterations)
        penalty = weight / _EDGE_STEP
        modes = self._fit(readings, self._grey(readings), penalty)
        edges = _gradient(self._image(modes))  # the split variable plus its dual
        for _ in range(iterations):
            shrunk = functional.softshrink(edges, _EDGE_STEP)
            pull = _gradient_adjoint(2 * shrunk - edges)
            prior = self._cosines @ pull @ self._cosines.T * self._prior_std
            prior[:, 0, 0] = modes[:, 0, 0]
            modes = self._fit(readings, prior, penalty)
            edges += _RELAXATION * (_gradient(self._image(modes)) - shrunk)
        return self._image(modes)

    def _grey(self, readings: Tensor) -> Tensor:
        modes = readings.new_zeros(len(readings), self.side, self.side)
        modes[:, 0, 0] = MID_GREY * self.side / self._prior_std[0, 0]
        return modes

    def _image(self, modes: Tensor) -> Tensor:
        return self._cosines.T @ (modes * self._prior_std) @ self._cosines

    def _fit(self, readings: Tensor, prior: Tensor, weight: float) -> Tensor:
        """The z that minimises |B z - y|^2 + weight |z - prior|^2."""
        left = readings - self._forward(prior)
        if self._gram is None:
            dual = self._conjugate_gradients(left, weight)
        else:
            factor = self._cholesky(self._gram, weight)
            half = torch.linalg.solve_triangular(factor, left.T.double(), upper=False)
            dual = torch.linalg.solve_triangular(factor.T, half, upper=True).T.float()
        return prior + self._back(dual)

    def _cholesky(self, gram: Tensor, weight: float) -> Tensor:
        if self._factor is None or self._factor[0] != weight:
            shared = self._shared.double()
            system = gram.addmm(shared.T, shared, alpha=weight)
            # The floor covers the rounding of the Gram matrix, which may be singular.
            system.diagonal().add_(weight * self._variances + 1e-6 * gram.diagonal().mean())
            self._factor = weight, torch.linalg.cholesky(system)
        return self._factor[1]

    def _conjugate_gradients(self, target: Tensor, weight: float) -> Tensor:
        def system(dual: Tensor) -> Tensor:
            noise = dual * self._variances + dual @ self._shared.T @ self._shared
            return self._forward(self._back(dual)) + weight * noise

        inverse = 1 / (self._diagonal + weight * (self._variances + self._shared.square().sum(0)))
        enough = _TOLERANCE**2 * _dot(target, target * inverse)
        dual, residual, direction = torch.zeros_like(target), target, torch.zeros_like(target)
        previous = torch.ones_like(enough)
        for _ in range(_MAX_STEPS):
            left = _dot(residual, residual * inverse)
            if not (moving := left > enough).any():
                break
            direction = residual * inverse + moving * left / previous * direction
            image = system(direction)
            step = moving * left / _dot(direction, image)
            dual, residual, previous = dual + step * direction, residual - step * image, left
        return dual


def _has_fast_transform(optic: Optic) -> bool:
    return optic.bucket.library.orthonormal and not Optic(optic.elements[:-1]).simulated


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(1, keepdim=True).clamp_min(1e-20)


def _gradient(scene: Tensor) -> Tensor:
    """(2, frames, side, side - 1): across, and down transposed."""
    return torch.stack([scene.diff(dim=2), scene.diff(dim=1).mT])


def _gradient_adjoint(edges: Tensor) -> Tensor:
    across, down = -functional.pad(edges, (1, 1)).diff(dim=3)
    return across + down.mT
