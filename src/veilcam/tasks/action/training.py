"""Train an action network, usually on windows drawn from cached clips."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.data import CachedClip
from veilcam.formats import Recipe
from veilcam.media import Sample, nearest, sample
from veilcam.nn import mixed_precision, seeded
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.training import ALONE, Checkpoint, ProcessGroup, optimise

# Four frames at 30 a second: the best step in Table XII of Liu et al.

_WINDOW_JITTER, _STEP_JITTER = 0.25, 0.15  # natural logarithms of the largest change
_VIEWS_AT_ONCE = 4
_PARTS_BETWEEN_CHECKS = 25

# From the indices of some examples to the output of the network's `stem` for them.
Stems = Callable[[list[int], np.random.Generator], Tensor]


def default_window_s(clips: Sequence[CachedClip]) -> float:
    """Somewhat shorter than a typical clip, so that each clip offers many different windows."""
    typical_s = np.median([clip.times[-1] - clip.times[0] for clip in clips])
    return round(float(np.clip(0.6 * typical_s, 1.0, 4.0)), 2)


def fit_action(
    model: ActionModel,
    clips: Sequence[CachedClip],
    classes: np.ndarray,
    *,
    seed: int,
    description: str,
    progress: Path | None = None,
    team: ProcessGroup = ALONE,
) -> None:
    """`classes` holds each clip's index into the model's labels. `progress` is for resuming."""
    settings, network = model.settings, model.network
    assert settings.recipe
    network.load_pretrained()

    def fresh(chosen: list[int], random: np.random.Generator) -> Tensor:
        return _stems(model, [clips[index] for index in chosen], random)

    stems: Stems = fresh
    if network.stem_key and settings.recipe.views:
        own = team.share(clips)
        for clip in track(own, f"{description}, frozen layers", len(own)):
            _views(model, clip, settings.recipe.views)
        team.wait()
        views = [_views(model, clip, settings.recipe.views) for clip in clips]

        def stems(chosen: list[int], random: np.random.Generator) -> Tensor:
            places = random.integers(len(views[0].times), size=len(chosen))
            pairs = zip(chosen, places, strict=True)
            return torch.cat([model.read_stems(views[clip], at, at + 1) for clip, at in pairs])

    fit_network(
        network,
        stems,
        classes,
        steps=settings.steps,
        recipe=settings.recipe,
        seed=seed,
        description=description,
        progress=progress,
        team=team,
    )


def fit_network(
    network: ActionNetwork,
    stems: Stems,
    classes: np.ndarray,
    *,
    steps: int,
    recipe: Recipe,
    seed: int,
    description: str,
    progress: Path | None = None,
    team: ProcessGroup = ALONE,
) -> None:
    """Equation 7, with every class's text as a negative, and with smoothed labels."""
    device = next(network.parameters()).device
    epochs = _Epochs(len(classes), np.random.default_rng(seed))
    # Halfway to balanced: a rare class such as a fall is learnt, without being over-called.
    weights = torch.tensor(np.bincount(classes).clip(min=1) ** -0.5, device=device).float()

    parts = itertools.count(1)

    def refuse_divergence(values: Iterable[Tensor]) -> None:
        if not all(one.isfinite().all() for one in values):
            if progress:
                progress.unlink(missing_ok=True)
            raise InputError(
                f"{description}: the weights grew without bound. Lower `learning_rate`, "
                f"now {recipe.learning_rate:g}, or use another recipe."
            )

    def next_loss() -> Iterator[Tensor]:
        batch = epochs.take(recipe.batch)
        total = weights[classes[batch]].sum()
        for part, random in _parts(batch, recipe.accumulate, epochs.random, team):
            truth = torch.from_numpy(classes[part]).to(device)
            with mixed_precision(recipe.mixed_precision):
                scores = network.score(network.finish(stems(part.tolist(), random)))
            losses = functional.cross_entropy(
                scores.float(), truth, label_smoothing=0.1, reduction="none"
            )
            # Not at every step, since reading a value makes a GPU wait.
            if next(parts) % _PARTS_BETWEEN_CHECKS == 0:
                refuse_divergence([losses])
            yield losses @ weights[truth] / total

    optimise(
        network,
        next_loss,
        steps=steps,
        recipe=recipe,
        seed=seed,
        description=description,
        new_layers=network.new_layers(),
        checkpoint=Checkpoint(progress, epochs) if progress else None,
        team=team,
    )
    refuse_divergence(network.parameters())
    if progress:
        progress.unlink(missing_ok=True)


def _parts(
    batch: np.ndarray, count: int, random: np.random.Generator, team: ProcessGroup
) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    """This process's parts of a batch. Each has its own chance, the same whoever takes it."""
    if count == 1:
        yield batch, random
        return
    parts = np.array_split(batch, min(count, len(batch)))
    # From a copy, so that the batches to come do not depend on the number of parts.
    chance = np.random.default_rng([deepcopy(random).integers(2**63), *batch])
    seeds = chance.integers(2**63, size=len(parts)).tolist()
    for part, seed in team.share(list(zip(parts, seeds, strict=True))):
        torch.manual_seed(seed)
        yield part, np.random.default_rng(seed)


class _Epochs:
    """Every example once in each epoch, in a new order."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.count, self.random = count, random
        self.pending: list[int] = []

    def take(self, wanted: int) -> np.ndarray:
        while len(self.pending) < wanted:
            self.pending += self.random.permutation(self.count).tolist()
        taken, self.pending = self.pending[:wanted], self.pending[wanted:]
        return np.array(taken)

    @property
    def state(self) -> Any:
        return self.random.bit_generator.state, self.pending

    def restore(self, state: Any) -> None:
        self.random.bit_generator.state, self.pending = state


def _views(model: ActionModel, clip: CachedClip, count: int) -> CachedClip:
    """The frozen layers' output for `count` jittered windows, the same for every fold."""

    def make() -> Iterator[Tensor]:
        seed = int(key(clip.read(0, 1).pixels.tobytes())[:8], 16)
        random = np.random.default_rng(seed)
        model.network.train()  # for the jitter
        with torch.no_grad(), seeded(seed):
            for first in range(0, count, _VIEWS_AT_ONCE):
                yield _stems(model, [clip] * min(_VIEWS_AT_ONCE, count - first), random)

    return model.cached_stems(clip, str(count), make)


def _stems(model: ActionModel, clips: Sequence[CachedClip], random: np.random.Generator) -> Tensor:
    return model.network.stem(draw_pictures(model, clips, random))


def draw_pictures(
    model: ActionModel, clips: Sequence[CachedClip], random: np.random.Generator
) -> Tensor:
    """The network's input for a random window of each clip."""
    pictures = model.pictures([_draw(clip, model, random) for clip in clips])
    if model.settings.mirror:
        # Every other one; a lone clip is mirrored by chance.
        mirrored = slice(0 if len(clips) > 1 else random.integers(2), None, 2)
        pictures[mirrored] = pictures[mirrored].flip(-1)
    return pictures


def _draw(clip: CachedClip, model: ActionModel, random: np.random.Generator) -> Sample:
    assert model.settings.window_s and model.settings.step_s
    duration_s = clip.times[-1] - clip.times[0]
    stretch, pace = np.exp(random.uniform(-1, 1, 2) * (_WINDOW_JITTER, _STEP_JITTER))
    window_s = min(duration_s, min(duration_s, model.settings.window_s) * stretch)
    start_s = clip.times[0] + random.uniform(0, duration_s - window_s)
    first, last = nearest(clip.times, np.array([start_s, start_s + window_s]))
    phases = random.random(model.architecture.frames)
    return sample(clip.read(first, last + 1), phases, model.settings.step_s * pace)
