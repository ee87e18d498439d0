"""Train a release encoder on frozen embeddings, together with the task head behind it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.formats import CodeSettings, Recipe, Release
from veilcam.nn import Code, Erasure, VectorRelease, seeded
from veilcam.training import optimise
from veilcam.training.adversaries import NOBODY, Adversaries, vector_adversaries

_RECIPE = Recipe(learning_rate=5e-3, batch=256, weight_decay=0.05)
_NOISE = 0.5  # in standard deviations: new people give less tidy embeddings than those learnt
_FAINT = 0.02  # of a number that spans -1..1; adversaries see anything stronger at full contrast


@dataclass(frozen=True)
class Examples:
    embeddings: Tensor
    targets: Tensor  # classes, or angles in the head's units
    people: Tensor


def fit_release(
    release: VectorRelease,
    settings: Release,
    examples: Examples,
    *,
    steps: int,
    seed: int,
    description: str,
) -> None:
    """Train `release` in place: for the task, and a code also against adversaries."""
    embeddings, targets, people = examples.embeddings, examples.targets, examples.people
    release.centre.copy_(embeddings.mean(0))
    release.spread.copy_(embeddings.std(0, correction=0) + 1e-6)
    if isinstance(release, Erasure):
        release.eraser.copy_(least_squares_eraser(release.standardised(embeddings), people))
    answers = targets if targets.is_floating_point() else functional.one_hot(targets).float()
    weight, adversaries = 0.0, None
    if isinstance(settings, CodeSettings) and settings.adversary and people.max() > 0:
        builders = vector_adversaries(settings.width + answers.shape[1], int(people.max()) + 1)
        with seeded(seed):
            weight, adversaries = settings.adversary, Adversaries(builders, embeddings.device)

    def next_loss() -> Tensor:
        batch = torch.randint(len(embeddings), (_RECIPE.batch,)).to(embeddings.device)
        noise = torch.randn(len(batch), embeddings.shape[1]).to(embeddings.device)
        released = release(embeddings[batch] + _NOISE * release.spread * noise)
        loss = task_loss(release.decode(released), targets[batch])
        if adversaries and isinstance(release, Code):
            # They are told the task's answer, so that only what goes beyond it is punished.
            residual = _residualised(answers[batch], release.centred(release(embeddings[batch])))
            features = torch.cat(
                [residual / (residual.detach().std(0) + _FAINT), answers[batch]], 1
            )
            loss = loss + weight * adversaries.certainty(features, people[batch])
            if not targets.is_floating_point():
                # A label needs one codeword. Any variety within it is room for an unnoticed leak.
                loss = loss + weight * (residual.square().mean() + 1e-4).sqrt()
        return loss

    optimise(release, next_loss, steps=steps, recipe=_RECIPE, seed=seed, description=description)


def least_squares_eraser(centred: Tensor, people: Tensor) -> Tensor:
    """LEACE (Belrose et al., 2023): the least change after which all people have one mean.

    With W whitening the rows x, it is x - W^+ P W x, where P projects on the whitened means.
    """
    identity = torch.eye(centred.shape[1], device=centred.device)
    rows, named = centred[people != NOBODY].double(), people[people != NOBODY]
    if len(named) < 2:
        return identity
    rows = rows - rows.mean(0)
    variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
    varying = variances > 1e-10 * variances[-1]
    axes, deviations = axes[:, varying], variances[varying].sqrt()
    whiten, unwhiten = axes / deviations, (axes * deviations).T
    means = functional.one_hot(named).double().T @ rows @ whiten
    return identity - (whiten @ torch.linalg.pinv(means, rtol=1e-8) @ means @ unwhiten).float()


def task_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    if targets.is_floating_point():
        return ((predictions - targets).square().sum(1) + 0.01).sqrt().mean()
    return functional.cross_entropy(predictions, targets, label_smoothing=0.1)


def _residualised(answers: Tensor, code: Tensor) -> Tensor:
    """Return what the best linear function of the task's `answers` leaves of `code`."""
    basis = functional.pad(answers, (0, 1), value=1)
    return code - basis @ (torch.linalg.pinv(basis) @ code)
