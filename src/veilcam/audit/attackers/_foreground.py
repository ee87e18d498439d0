"""Describe the figure rather than the room: its size, and its colours from head to foot."""

import numpy as np
import torch
from torch import Tensor

from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._probes import pca_lda

_BANDS = torch.linspace(-1.5, 1.5, 4)  # in standard deviations of the figure's height
_SIMILAR_ROWS = 15
_BACKGROUNDS = 500


def geometry(mass: Tensor) -> list[Tensor]:
    """Centroid and spread, across and down, of non-negative (..., height, width)."""
    numbers = []
    for profile in (mass.sum(-2) + 1e-12, mass.sum(-1) + 1e-12):
        density = profile / profile.sum(-1, keepdim=True)
        position = torch.linspace(0, 1, density.shape[-1])
        centre = density @ position
        numbers += [centre, (density * (position - centre[..., None]) ** 2).sum(-1).sqrt()]
    return numbers


def describe_figure(clips: Tensor, background: Tensor) -> Tensor:
    """Of whatever in (rows, frames, channels, height, width) differs from the background."""
    change = clips - background
    mass = change.square().sum(2).square() + 1e-20
    mass = mass / mass.sum((1, 2, 3), keepdim=True)
    _, width, middle, height = geometry(mass)
    depth = (torch.linspace(0, 1, clips.shape[-2]) - middle[..., None]) / (height[..., None] + 1e-3)
    bands = torch.exp(-2 * (depth[:, :, None] - _BANDS[:, None]) ** 2)
    weights = bands[..., None] * mass[:, :, None]
    weights = weights / (weights.sum((1, 3, 4), keepdim=True) + 1e-20)
    colours = torch.einsum("nfbhw,nfchw->nbc", weights, torch.cat([clips, change], 2))
    presence = mass.sum((2, 3))
    shape = [(presence * size).sum(1, keepdim=True) for size in (width, middle, height)]
    return torch.cat([colours.flatten(1), *shape], 1)


def foreground(enrolled: Enrolment) -> Guess:
    """Takes the empty room to be the median of similar enrolled rows, so it sees people at rest."""
    means = torch.from_numpy(enrolled.values).mean(1)
    rooms = means[torch.randperm(len(means))[:_BACKGROUNDS]]

    def describe(values: np.ndarray) -> np.ndarray:
        described = []
        for clips in torch.from_numpy(values).split(128):
            distances = torch.cdist(clips.mean(1).flatten(1), rooms.flatten(1))
            # The nearest is skipped: for an enrolled row it is that very row.
            similar = distances.argsort(1)[:, 1 : _SIMILAR_ROWS + 1]
            described.append(describe_figure(clips, rooms[similar].median(1, keepdim=True).values))
        return torch.cat(described).numpy()

    guess = pca_lda(Enrolment(describe(enrolled.values), enrolled.classes))
    return lambda values: guess(describe(values))
