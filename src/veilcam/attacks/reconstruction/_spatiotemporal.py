"""Least squares on several frames at once, with a prior in space and time (SP-VLM, eq. 11 and 20).

Every frame has the same patterns, so the operator is I (x) Phi. A penalty that is a Kronecker
product too, (I + coupling Dt' Dt) (x) D' D, then splits the problem into one for each cosine in
time, and each of those is a single frame's problem with a weight of its own.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

WINDOW = 8  # frames that are solved together


def solve_windows(
    solve: Callable[[Tensor, float], Tensor],
    readings: Tensor,
    times: Sequence[float],
    weight: float,
    coupling: float,
) -> Tensor:
    """Return images (frames, side, side) from consecutive readings (frames, patterns).

    Args:
        solve: Single frames' Tikhonov solution, from their readings and a weight.
        readings: Each clip's are cut into windows of `WINDOW` frames, and a shorter last one.
        times: Of each frame. A new clip starts wherever time does not advance, so unrelated
            stills are never mixed.
        weight: Of the penalty on gradients, for a frame alone.
        coupling: How much more a change between neighbouring frames costs than a frame itself.
    """
    clips = np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) <= 0) + 1)
    windows = [part for clip in clips for part in np.split(clip, range(WINDOW, len(clip), WINDOW))]
    groups = [
        np.stack([window for window in windows if len(window) == length])
        for length in sorted(set(map(len, windows)))
    ]
    solved = torch.cat([_solve(solve, readings[group], weight, coupling) for group in groups])
    return solved[np.concatenate(groups, axis=None).argsort()]


def _solve(
    solve: Callable[[Tensor, float], Tensor], windows: Tensor, weight: float, coupling: float
) -> Tensor:
    differences = torch.eye(windows.shape[1], dtype=torch.float64).diff(dim=0)
    roughness, cosines = torch.linalg.eigh(differences.T @ differences)
    variances = 1 / (1 + coupling * roughness.clamp_min(0))
    # Scaled so that a frame alone keeps the prior variance that `weight` was chosen for.
    weights = (weight * variances.mean() / variances).tolist()
    images = solve(windows.mean(1), weights[0])[:, None]
    for cosine, own_weight in zip(cosines.T[1:].to(windows), weights[1:], strict=True):
        # `solve` pulls towards grey, and a change must be pulled towards nothing.
        found = solve(torch.cat([cosine @ windows, torch.zeros_like(windows[0, :1])]), own_weight)
        images = images + cosine[:, None, None] * (found[:-1] - found[-1])[:, None]
    return images.flatten(0, 1)
