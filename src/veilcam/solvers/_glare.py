"""Glare: the smooth light that an optic adds to what its kernel explains."""

from dataclasses import dataclass

import torch
from torch import Tensor

from veilcam.solvers._convolution import Convolution, Transmit

_MODES_PER_AXIS = 6
_WEAKEST_MODE = 1e-3


@dataclass(frozen=True)
class Glare:
    """With A the optic, H its kernel and B smooth modes, glare = B [B'(A - H)B] [B'AB]^-1 B'y."""

    down: Tensor  # (height, modes), orthonormal
    across: Tensor  # (width, modes)
    mixing: Tensor  # (channels, modes^2, modes^2): the two brackets

    def __call__(self, measured: Tensor) -> Tensor:
        modes = self.down.T @ (measured @ self.across)
        glare = torch.einsum("cij,fcj->fci", self.mixing, modes.flatten(2)).reshape(modes.shape)
        return self.down @ glare @ self.across.T


def measure_glare(transmit: Transmit, blur: Convolution) -> Glare:
    down, across = (_polynomials(side).to(blur.kernel) for side in blur.size)

    def on_modes(operator: Transmit) -> Tensor:
        scenes = (torch.outer(y, x).expand(1, 3, -1, -1) for y in down.T for x in across.T)
        return torch.stack(
            [(down.T @ operator(scene)[0] @ across).flatten(1) for scene in scenes], 2
        )

    whole, explained = on_modes(transmit), on_modes(blur)
    return Glare(down, across, (whole - explained) @ torch.linalg.pinv(whole, rtol=_WEAKEST_MODE))


def _polynomials(side: int) -> Tensor:
    powers = torch.linspace(-1, 1, side)[:, None] ** torch.arange(min(side, _MODES_PER_AXIS))
    return torch.linalg.qr(powers).Q
