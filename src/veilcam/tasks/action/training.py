"""Train an action network, usually on windows drawn from cached clips."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.core.rehearsal import current_rehearsal
from veilcam.data import CachedClip
from veilcam.formats import Recipe
from veilcam.media import Sample, nearest, sample
from veilcam.nn import mixed_precision, seeded
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.training import ALONE, Checkpoint, EpochSampler, ProcessGroup, optimise

_WINDOW_JITTER, _STEP_JITTER = 0.25, 0.15  # natural logarithms of the largest change
_VIEWS_AT_ONCE = 4
_PARTS_BETWEEN_CHECKS = 25

# From the indices of some examples to the output of the network's `stem` for them.
Stems = Callable[[list[int], np.random.Generator], Tensor]


def default_window_s(clips: Sequence[CachedClip]) -> float:
    """Return somewhat less than a typical clip's length, so that each offers many windows."""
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
    process_group: ProcessGroup = ALONE,
) -> None:
    """Train the model's network on random windows of `clips`.

    `classes` holds each clip's index into the model's labels. `progress` is the checkpoint file,
    from which a stopped run resumes.
    """
    settings, network = model.settings, model.network
    assert settings.recipe
    if not current_rehearsal():
        network.load_pretrained()

    def uncached_stems(chosen: list[int], random: np.random.Generator) -> Tensor:
        return _stems(model, [clips[index] for index in chosen], random)

    stems: Stems = uncached_stems
    if network.stem_key and settings.recipe.views:
        with process_group.split_between_processes(list(clips)) as own:
            for clip in track(own, f"{description}, frozen layers", len(own)):
                _views(model, clip, settings.recipe.views)
        process_group.wait_for_everyone()
        views = [_views(model, clip, settings.recipe.views) for clip in clips]

        def stems(chosen: list[int], random: np.random.Generator) -> Tensor:
            drawn = random.integers(len(views[0].times), size=len(chosen))
            pairs = zip(chosen, drawn, strict=True)
            return torch.cat(
                [model.read_stems(views[clip], view, view + 1) for clip, view in pairs]
            )

    fit_network(
        network,
        stems,
        classes,
        steps=settings.steps,
        recipe=settings.recipe,
        seed=seed,
        description=description,
        progress=progress,
        process_group=process_group,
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
    process_group: ProcessGroup = ALONE,
) -> None:
    """Minimise equation 7, with every class's text as a negative, and with smoothed labels."""
    device = next(network.parameters()).device
    sampler = EpochSampler(len(classes), np.random.default_rng(seed))
    # Halfway to balanced: a rare class such as a fall is learnt, without being over-called.
    weights = torch.tensor(np.bincount(classes).clip(min=1) ** -0.5, device=device).float()

    parts_done = itertools.count(1)

    def refuse_divergence(values: Iterable[Tensor]) -> None:
        if not all(value.isfinite().all() for value in values):
            if progress:
                progress.unlink(missing_ok=True)
            raise InputError(
                f"{description}: the weights grew without bound. Lower `learning_rate`, "
                f"now {recipe.learning_rate:g}, or use another recipe."
            )

    def next_loss() -> Iterator[Tensor]:
        batch = sampler.take(recipe.batch)
        total = weights[classes[batch]].sum()
        for part, random in _micro_batches(batch, recipe.accumulate, sampler.random, process_group):
            targets = torch.from_numpy(classes[part]).to(device)
            with mixed_precision(recipe.mixed_precision):
                scores = network.score(network.finish(stems(part.tolist(), random)))
            losses = functional.cross_entropy(
                scores.float(), targets, label_smoothing=0.1, reduction="none"
            )
            # Not at every step, since reading a value makes a GPU wait.
            if next(parts_done) % _PARTS_BETWEEN_CHECKS == 0:
                refuse_divergence([losses])
            yield losses @ weights[targets] / total

    optimise(
        network,
        next_loss,
        steps=steps,
        recipe=recipe,
        seed=seed,
        description=description,
        new_layers=network.new_layers(),
        checkpoint=Checkpoint(progress, sampler) if progress else None,
        process_group=process_group,
    )
    refuse_divergence(network.parameters())
    if progress:
        progress.unlink(missing_ok=True)


def _micro_batches(
    batch: np.ndarray, count: int, random: np.random.Generator, process_group: ProcessGroup
) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    """Yield this process's parts of a batch, each seeded alike whichever process takes it."""
    if count == 1:
        yield batch, random
        return
    parts = np.array_split(batch, min(count, len(batch)))
    # From a copy, so that the batches to come do not depend on the number of parts.
    seeder = np.random.default_rng([deepcopy(random).integers(2**63), *batch])
    seeds = seeder.integers(2**63, size=len(parts)).tolist()
    with process_group.split_between_processes(list(zip(parts, seeds, strict=True))) as own:
        for part, seed in own:
            torch.manual_seed(seed)
            yield part, np.random.default_rng(seed)


def _views(model: ActionModel, clip: CachedClip, count: int) -> CachedClip:
    """Return the frozen layers' output for `count` jittered windows, cached for every fold."""

    def make() -> Iterator[Tensor]:
        seed = int(key(clip.read(0, 1).pixels.tobytes())[:8], 16)
        random = np.random.default_rng(seed)
        model.network.train()  # for the jitter
        with torch.no_grad(), seeded(seed):
            for first in range(0, count, _VIEWS_AT_ONCE):
                yield _stems(model, [clip] * min(_VIEWS_AT_ONCE, count - first), random)

    return model.cached_stems(clip, str(count), make)


def _stems(model: ActionModel, clips: Sequence[CachedClip], random: np.random.Generator) -> Tensor:
    return model.network.stem(draw_inputs(model, clips, random))


def draw_inputs(
    model: ActionModel, clips: Sequence[CachedClip], random: np.random.Generator
) -> Tensor:
    """Return the network's input for a random window of each clip."""
    images = model.network_input([_random_window(clip, model, random) for clip in clips])
    if model.settings.mirror:
        # Every other clip is mirrored, and a lone clip at random.
        mirrored = slice(0 if len(clips) > 1 else random.integers(2), None, 2)
        images[mirrored] = images[mirrored].flip(-1)
    return images


def _random_window(clip: CachedClip, model: ActionModel, random: np.random.Generator) -> Sample:
    assert model.settings.window_s and model.settings.step_s
    duration_s = clip.times[-1] - clip.times[0]
    stretch, pace = np.exp(random.uniform(-1, 1, 2) * (_WINDOW_JITTER, _STEP_JITTER))
    window_s = min(duration_s, min(duration_s, model.settings.window_s) * stretch)
    start_s = clip.times[0] + random.uniform(0, duration_s - window_s)
    first, last = nearest(clip.times, np.array([start_s, start_s + window_s]))
    phases = random.random(model.architecture.frames)
    return sample(clip.read(first, last + 1), phases, model.settings.step_s * pace)
