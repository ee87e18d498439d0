"""Design an optic on small, clear clips: for a light recogniser, and against adversaries."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.audit import deal
from veilcam.formats import Recipe
from veilcam.harden._designs import DESIGNS, FILMS, Design, Film
from veilcam.nn import pick_device, seeded
from veilcam.training import optimise
from veilcam.training.adversaries import NOBODY, Adversaries, image_adversaries

SIZE = (24, 32)

_RECIPE = Recipe(learning_rate=3e-3, new_layers=10, weight_decay=0)
_STEPS, _STEPS_PER_FILM = 500, 120


@dataclass(frozen=True)
class DesignClips:
    light: Tensor  # linear, (clips, frames, 3, *SIZE)
    classes: np.ndarray
    people: np.ndarray
    groups: np.ndarray
    sensor: str | None = None  # the study's option


def design(kind: str, data: DesignClips, seed: int, max_steps: int, description: str) -> Design:
    """Return the optic of this kind that suits `data` best: learned, or for a film, chosen."""
    if DESIGNS[kind] is Film:
        steps = min(max_steps, _STEPS_PER_FILM)
        films = [Film(choice) for choice in range(len(FILMS))]
        return max(films, key=lambda film: _validation_score(film, data, seed, steps))
    with seeded(seed):
        optic = DESIGNS[kind]().to(pick_device())
    optic.sensor = data.sensor
    rows = np.arange(len(data.light))
    _train_adversarially(optic, data, rows, seed, min(max_steps, _STEPS), description)
    return optic.cpu()


def _validation_score(film: Film, data: DesignClips, seed: int, steps: int) -> float:
    """Return the right label's probability less the right person's, on a third of the groups."""
    held_out, device = deal(data.groups, data.people, 3, seed) == 0, pick_device()
    if held_out.all():
        return 0.0
    film.sensor = data.sensor
    with torch.no_grad(), seeded(seed):
        recorded = torch.cat([_through(film, part).cpu() for part in data.light.split(16)])
    filmed = replace(data, light=recorded)
    recogniser, adversaries = _train_adversarially(
        nn.Identity(), filmed, np.flatnonzero(~held_out), seed, steps, ""
    )
    clips, people = (
        recorded[held_out].to(device),
        torch.from_numpy(data.people[held_out]).to(device),
    )
    with torch.no_grad():
        right = recogniser(clips).softmax(1).cpu()[range(held_out.sum()), data.classes[held_out]]
        return float(right.mean()) - adversaries.true_person_probability(
            _still_and_motion(clips), people
        )


def _train_adversarially(
    optic: nn.Module, data: DesignClips, rows: np.ndarray, seed: int, steps: int, description: str
) -> tuple[nn.Module, Adversaries]:
    device, random = pick_device(), np.random.default_rng(seed)
    channels = optic.CHANNELS if isinstance(optic, Design) else 3
    with seeded(seed):
        recogniser = _Recogniser(data.classes.max() + 1).to(device)
        adversaries = Adversaries(
            image_adversaries(2 * channels, max(2, data.people.max() + 1)), device
        )

    def next_loss() -> Tensor:
        batch = random.choice(rows, _RECIPE.batch)
        truth = torch.from_numpy(data.classes[batch]).to(device)
        people = torch.from_numpy(data.people[batch]).to(device)
        clips = _through(optic, data.light[batch])
        loss = functional.cross_entropy(recogniser(clips), truth, label_smoothing=0.1)
        loss = loss + adversaries.certainty(_still_and_motion(clips), people)
        return loss + _between_person_scatter(clips.mean(1), people)

    optimise(
        nn.ModuleList([optic, recogniser]),
        next_loss,
        steps=steps,
        recipe=_RECIPE,
        seed=seed,
        description=description,
        new_layers=list(optic.parameters()),
    )
    return recogniser, adversaries


def _between_person_scatter(stills: Tensor, people: Tensor) -> Tensor:
    """Return the logarithm of the standard deviation between people's mean images.

    Against adversaries alone, an optic only scrambles what it lets through. This makes it let less.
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
