"""A single-pixel camera, and what stands before it, as one matrix."""

import torch
from torch import Tensor

from veilcam.optics._optic import Optic


def sensing_matrix(optic: Optic, height: int, width: int, device: torch.device) -> Tensor:
    """(patterns, height, width), for a grey scene of that size."""
    matrix = optic.bucket.library.folded(height, width, device)
    # An element that changes with every frame has no one matrix, and is left out.
    upstream = Optic(tuple(element for element in optic.elements[:-1] if element.fixed))
    if upstream.simulated:
        for rows in matrix.split(16):
            rows.copy_(upstream.adjoint(rows[:, None])[:, 0])
    return matrix
