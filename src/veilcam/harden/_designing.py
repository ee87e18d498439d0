"""Design an optic on small, clear clips: for a light recogniser, and against identity attackers."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.audit import deal
from veilcam.formats import Recipe
from veilcam.harden._adversaries import NOBODY, Adversaries, picture_rivals
from veilcam.harden._designs import DESIGNS, FILMS, Design, Film
from veilcam.nn import pick_device, seeded
from veilcam.training import optimise

SIZE = (24, 32)

_RECIPE = Recipe(learning_rate=3e-3, new_layers=10, weight_decay=0)
_STEPS, _TRIAL_STEPS = 500, 120


@dataclass(frozen=True)
class Scenes:
    light: Tensor  # (clips, frames, 3, *SIZE)
    classes: np.ndarray
    people: np.ndarray
    groups: np.ndarray


def design(kind: str, scenes: Scenes, seed: int, most_steps: int, description: str) -> Design:
    if DESIGNS[kind] is Film:
        steps = min(most_steps, _TRIAL_STEPS)
        films = [Film(choice) for choice in range(len(FILMS))]
        return max(films, key=lambda film: _merit(film, scenes, seed, steps))
    with seeded(seed):
        optic = DESIGNS[kind]().to(pick_device())
    _contest(
        optic, scenes, np.arange(len(scenes.light)), seed, min(most_steps, _STEPS), description
    )
    return optic.cpu()


def _merit(film: Film, scenes: Scenes, seed: int, steps: int) -> float:
    """Belief in the right label less belief in the right person, on a third of the groups."""
    held, device = deal(scenes.groups, scenes.people, 3, seed) == 0, pick_device()
    if held.all():
        return 0.0
    with torch.no_grad(), seeded(seed):
        recorded = torch.cat([_through(film, part).cpu() for part in scenes.light.split(16)])
    trial = replace(scenes, light=recorded)
    recogniser, rivals = _contest(nn.Identity(), trial, np.flatnonzero(~held), seed, steps, "")
    clips, people = recorded[held].to(device), torch.from_numpy(scenes.people[held]).to(device)
    with torch.no_grad():
        right = recogniser(clips).softmax(1).cpu()[range(held.sum()), scenes.classes[held]]
        return float(right.mean()) - rivals.recognised(_still_and_motion(clips), people)


def _contest(
    optic: nn.Module, scenes: Scenes, rows: np.ndarray, seed: int, steps: int, description: str
) -> tuple[nn.Module, Adversaries]:
    device, random = pick_device(), np.random.default_rng(seed)
    channels = optic.CHANNELS if isinstance(optic, Design) else 3
    with seeded(seed):
        recogniser = _Recogniser(scenes.classes.max() + 1).to(device)
        rivals = Adversaries(picture_rivals(2 * channels, max(2, scenes.people.max() + 1)), device)

    def next_loss() -> Tensor:
        chosen = random.choice(rows, _RECIPE.batch)
        truth, people = (
            torch.from_numpy(one[chosen]).to(device) for one in (scenes.classes, scenes.people)
        )
        clips = _through(optic, scenes.light[chosen])
        loss = functional.cross_entropy(recogniser(clips), truth, label_smoothing=0.1)
        loss = loss + rivals.certainty(_still_and_motion(clips), people)
        return loss + _unlikeness(clips.mean(1), people)

    optimise(
        nn.ModuleList([optic, recogniser]),
        next_loss,
        steps=steps,
        recipe=_RECIPE,
        seed=seed,
        description=description,
        new_layers=list(optic.parameters()),
    )
    return recogniser, rivals


def _unlikeness(stills: Tensor, people: Tensor) -> Tensor:
    """The logarithm of how far people's mean pictures lie apart.

    Against attackers alone, an optic only scrambles what it lets through. This makes it let less.
    """
    stills, people = stills[people != NOBODY].flatten(1), people[people != NOBODY]
    if len(people) < 2:
        return stills.sum() * 0
    alike = (people[:, None] == people).float()
    means = alike @ stills / alike.sum(1, keepdim=True)
    return (means.var(0).mean() + 1e-8).log() / 2


def _through(optic: nn.Module, light: Tensor) -> Tensor:
    return optic(light.to(pick_device()).flatten(0, 1)).unflatten(0, light.shape[:2])


def _still_and_motion(clips: Tensor) -> Tensor:
    still = clips.mean(1)
    return torch.cat([still, (clips - still[:, None]).abs().mean(1)], 1)


class _Recogniser(nn.Sequential):
    """Sees only what moves, as the real one does."""

    def __init__(self, classes: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in ((2, 16), (16, 32), (32, 48)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
        super().__init__(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(48, classes))

    def forward(self, clips: Tensor) -> Tensor:
        grey = clips.mean(2)
        moved = torch.stack([(grey - grey.mean(1, keepdim=True))[:, 1:], grey.diff(dim=1)], 2).abs()
        moved = moved / (moved.square().mean((1, 2, 3, 4), keepdim=True) + 1e-10).sqrt()
        return super().forward(moved.flatten(0, 1)).unflatten(0, (len(clips), -1)).mean(1)
