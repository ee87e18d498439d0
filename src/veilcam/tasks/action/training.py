"""Train an action network, usually on random windows of clips."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.core.progress import track
from veilcam.core.rehearsal import current_rehearsal
from veilcam.data import SMALLEST_DEFAULT_LIMIT, CachedClip, StreamedClip, raise_cache_limit
from veilcam.formats import Recipe
from veilcam.nn import mixed_precision
from veilcam.tasks.action.examples import Examples, FrozenViews, RecordedWindows, frozen_views
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.streaming import StreamedWindows
from veilcam.training import ALONE, Checkpoint, EpochSampler, ProcessGroup, optimise, prefetched

_PARTS_BETWEEN_CHECKS = 25
_ROOM_FOR_VIEWS = 2.5  # times their size, since testing caches about as much again


class _Part(NamedTuple):
    """As much of a batch as passes the network at once."""

    rows: np.ndarray
    drawn: Any  # by `Examples.draw`
    batch: np.ndarray
    seed: int | None  # for torch, if the batch has several parts
    is_last: bool  # of those that this process takes


def default_window_s(clips: Sequence[CachedClip | StreamedClip]) -> float:
    """Return somewhat less than a typical clip's length, so that each offers many windows."""
    typical_s = np.median([clip.times[-1] - clip.times[0] for clip in clips])
    return round(float(np.clip(0.6 * typical_s, 1.0, 4.0)), 2)


def fit_action(
    model: ActionModel,
    windows: RecordedWindows | StreamedWindows,
    classes: np.ndarray,
    *,
    seed: int,
    description: str,
    progress: Path | None = None,
    process_group: ProcessGroup = ALONE,
) -> None:
    """Train the model's network on random `windows`.

    `classes` holds each clip's index into the model's labels. `progress` is the checkpoint file,
    from which a stopped run resumes.
    """
    settings, network = model.settings, model.network
    assert settings.recipe
    if not current_rehearsal():
        network.load_pretrained()
    examples: Examples = windows
    if isinstance(windows, RecordedWindows) and network.stem_key and settings.recipe.views:
        examples = _cached_views(windows, settings.recipe.views, description, process_group)
    fit_network(
        network,
        examples,
        classes,
        steps=settings.steps,
        recipe=settings.recipe,
        seed=seed,
        description=description,
        progress=progress,
        process_group=process_group,
    )


def _cached_views(
    windows: RecordedWindows, count: int, description: str, process_group: ProcessGroup
) -> FrozenViews:
    model, clips = windows.model, list(windows.clips)
    with process_group.split_between_processes(clips) as own:
        for clip in track(own, f"{description}, frozen layers", len(own)):
            size = 4 * count * math.prod(frozen_views(model, clip, count).shape) * len(clips)
            raise_cache_limit(SMALLEST_DEFAULT_LIMIT + round(_ROOM_FOR_VIEWS * size))
    process_group.wait_for_everyone()
    return FrozenViews(model, [frozen_views(model, clip, count) for clip in clips])


def fit_network(
    network: ActionNetwork,
    examples: Examples,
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
    # Halfway to balanced: a rare class such as a fall is learnt, without being over-called.
    weights = torch.tensor(np.bincount(classes).clip(min=1) ** -0.5).float()
    checkpoint = Checkpoint(progress) if progress else None
    parts_done = itertools.count(1)

    def remaining_parts() -> Iterator[_Part]:
        """The first step starts this, and by then any checkpoint has been read."""
        batches = _batches(examples, len(classes), recipe, seed, process_group)
        for parts in itertools.islice(batches, checkpoint.resumed_steps if checkpoint else 0, None):
            yield from parts

    def refuse_divergence(values: Iterable[Tensor]) -> None:
        if not all(value.isfinite().all() for value in values):
            if progress:
                progress.unlink(missing_ok=True)
            raise InputError(
                f"{description}: the weights grew without bound. Lower `learning_rate`, "
                f"now {recipe.learning_rate:g}, or use another recipe."
            )

    def next_loss() -> Iterator[Tensor]:
        for part, loaded in loader:
            if part.seed is not None:
                torch.manual_seed(part.seed)
            targets = torch.from_numpy(classes[part.rows])
            with mixed_precision(recipe.mixed_precision):
                scores = network.score(network.finish(examples.stems(loaded)))
            losses = functional.cross_entropy(
                scores.float(),
                targets.to(device, non_blocking=True),
                label_smoothing=0.1,
                reduction="none",
            )
            # Not at every step, since reading a value makes a GPU wait.
            if next(parts_done) % _PARTS_BETWEEN_CHECKS == 0:
                refuse_divergence([losses])
            total = weights[classes[part.batch]].sum()
            yield losses @ weights[targets].to(device, non_blocking=True) / total
            if part.is_last:
                return

    loader = prefetched(remaining_parts(), lambda part: examples.load(part.rows, part.drawn))
    with closing(loader):
        optimise(
            network,
            next_loss,
            steps=steps,
            recipe=recipe,
            seed=seed,
            description=description,
            new_layers=network.new_layers(),
            checkpoint=checkpoint,
            process_group=process_group,
        )
    refuse_divergence(network.parameters())
    if progress:
        progress.unlink(missing_ok=True)


def _batches(
    examples: Examples, count: int, recipe: Recipe, seed: int, process_group: ProcessGroup
) -> Iterator[list[_Part]]:
    """Yield this process's parts of every batch, each seeded alike whichever process takes it."""
    random = np.random.default_rng(seed)
    sampler = EpochSampler(count, random)
    while True:
        batch = sampler.take(recipe.batch)
        if recipe.accumulate == 1:
            yield [_Part(batch, examples.draw(len(batch), random), batch, None, True)]
            continue
        parts = np.array_split(batch, min(recipe.accumulate, len(batch)))
        # From a copy, so that the batches to come do not depend on the number of parts.
        seeder = np.random.default_rng([deepcopy(random).integers(2**63), *batch])
        seeds = seeder.integers(2**63, size=len(parts)).tolist()
        with process_group.split_between_processes(list(zip(parts, seeds, strict=True))) as own:
            drawn = [examples.draw(len(rows), np.random.default_rng(each)) for rows, each in own]
        yield [
            _Part(rows, drawn[place], batch, each, place == len(own) - 1)
            for place, (rows, each) in enumerate(own)
        ]
