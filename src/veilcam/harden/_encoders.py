"""Train a release encoder, and the task model behind it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.data import CachedClip
from veilcam.formats import BdqSettings, CodeSettings, Recipe, Release
from veilcam.harden._adversaries import NOBODY, Adversaries, picture_rivals, vector_rivals
from veilcam.nn import Code, Erasure, VectorRelease, seeded
from veilcam.tasks.action.released import BdqModel
from veilcam.tasks.action.training import draw_pictures
from veilcam.training import optimise

_RECIPE = Recipe(learning_rate=5e-3, batch=256, weight_decay=0.05)
_NOISE = 0.5  # of each number's spread: new people give less tidy embeddings than those learnt
_FAINT = 0.02  # of a number that spans -1..1; attackers see anything stronger at full contrast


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
    embeddings, targets, people = examples.embeddings, examples.targets, examples.people
    release.centre.copy_(embeddings.mean(0))
    release.spread.copy_(embeddings.std(0, correction=0) + 1e-6)
    if isinstance(release, Erasure):
        release.eraser.copy_(least_squares_eraser(release.standardised(embeddings), people))
    known = _as_known(targets)
    weight, rivals = 0.0, None
    if isinstance(settings, CodeSettings) and settings.adversary and people.max() > 0:
        builders = vector_rivals(settings.width + known.shape[1], int(people.max()) + 1)
        with seeded(seed):
            weight, rivals = settings.adversary, Adversaries(builders, embeddings.device)

    def next_loss() -> Tensor:
        chosen = torch.randint(len(embeddings), (_RECIPE.batch,)).to(embeddings.device)
        noise = torch.randn(len(chosen), embeddings.shape[1]).to(embeddings.device)
        released = release(embeddings[chosen] + _NOISE * release.spread * noise)
        loss = _task_loss(release.decode(released), targets[chosen])
        if rivals and isinstance(release, Code):
            # They are told the task's answer, so that only what goes beyond it is punished.
            rest = _beyond(known[chosen], release.centred(release(embeddings[chosen])))
            shown = torch.cat([rest / (rest.detach().std(0) + _FAINT), known[chosen]], 1)
            loss = loss + weight * rivals.certainty(shown, people[chosen])
            if not targets.is_floating_point():
                # A label needs one word. Any variety within it is room for a leak that they miss.
                loss = loss + weight * (rest.square().mean() + 1e-4).sqrt()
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
    powers, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
    axes, sizes = (one[..., powers > 1e-10 * powers[-1]] for one in (axes, powers.abs().sqrt()))
    whiten, colour = axes / sizes, (axes * sizes).T
    means = functional.one_hot(named).double().T @ rows @ whiten
    return identity - (whiten @ torch.linalg.pinv(means, rtol=1e-8) @ means @ colour).float()


def fit_bdq(
    model: BdqModel,
    clips: Sequence[CachedClip],
    classes: np.ndarray,
    people: np.ndarray,
    seed: int,
    description: str,
) -> None:
    """As published: the thresholds and the task model learn together, against the attackers."""
    settings, network, random = model.settings, model.network, np.random.default_rng(seed)
    recipe, release = settings.recipe, settings.release
    assert recipe and isinstance(release, BdqSettings)
    network.load_pretrained()
    with seeded(seed):
        rivals = Adversaries(picture_rivals(2, max(2, people.max() + 1)), model.device)

    def next_loss() -> Tensor:
        chosen = random.choice(len(clips), recipe.batch, replace=recipe.batch > len(clips))
        truth, who = (torch.from_numpy(one[chosen]).to(model.device) for one in (classes, people))
        released = network.release(draw_pictures(model, [clips[i] for i in chosen], random))
        loss = _task_loss(network.score(network.embed_released(released)), truth)
        shown = torch.cat([released[:, released.shape[1] // 2], released.abs().mean(1)], 1)
        return loss + release.adversary * rivals.certainty(shown, who)

    optimise(
        network,
        next_loss,
        steps=settings.steps,
        recipe=recipe,
        seed=seed,
        description=description,
        new_layers=network.new_layers(),
    )


def views_of_each(rows: int, most_views: int, most_in_all: int) -> int:
    return max(1, min(most_views, math.ceil(most_in_all / rows)))


def _task_loss(guesses: Tensor, targets: Tensor) -> Tensor:
    if targets.is_floating_point():
        return ((guesses - targets).square().sum(1) + 0.01).sqrt().mean()
    return functional.cross_entropy(guesses, targets, label_smoothing=0.1)


def _beyond(known: Tensor, code: Tensor) -> Tensor:
    """What the best linear function of `known` leaves of `code`."""
    basis = functional.pad(known, (0, 1), value=1)
    return code - basis @ (torch.linalg.pinv(basis) @ code)


def _as_known(targets: Tensor) -> Tensor:
    return targets if targets.is_floating_point() else functional.one_hot(targets).float()
