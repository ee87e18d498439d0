"""Train an action recogniser on windows drawn from cached clips."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.data import CachedClip
from veilcam.media import Sample, nearest, sample
from veilcam.models import ActionModel, weighted_residuals
from veilcam.training._loop import optimise

# Four frames at 30 a second: the best step in Table XII of Liu et al.
STEP_S = 4 / 30

_BATCH = 16
_LEARNING_RATE = 3e-3
_WINDOW_JITTER, _STEP_JITTER = 0.25, 0.15  # natural logarithms of the largest change


def default_action_steps(rows: int) -> int:
    return round(100 * math.sqrt(rows))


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
) -> None:
    """`classes` holds each clip's index into the model's labels."""
    settings = model.settings
    random = np.random.default_rng(seed)
    order = _epochs(len(clips), random)
    counts = np.bincount(classes, minlength=len(settings.labels)).clip(min=1)
    # Halfway to balanced: a rare class such as a fall is learnt, without being over-called.
    weights = torch.tensor(counts**-0.5, dtype=torch.float32, device=model.device)

    def next_loss() -> Tensor:
        chosen = list(islice(order, _BATCH))
        samples = [_draw(clips[index], model, random) for index in chosen]
        residuals = weighted_residuals(samples, model.device)
        if settings.mirror:
            residuals[::2] = residuals[::2].flip(-1)
        truth = torch.from_numpy(classes[chosen]).to(model.device)
        losses = functional.cross_entropy(
            model.network(residuals), truth, label_smoothing=0.1, reduction="none"
        )
        return losses @ weights[truth] / weights[truth].sum()

    optimise(
        model.network,
        next_loss,
        steps=settings.steps,
        learning_rate=_LEARNING_RATE,
        seed=seed,
        description=description,
    )


def _epochs(count: int, random: np.random.Generator) -> Iterator[int]:
    while True:
        yield from random.permutation(count).tolist()


def _draw(clip: CachedClip, model: ActionModel, random: np.random.Generator) -> Sample:
    assert model.settings.window_s and model.settings.step_s
    duration_s = clip.times[-1] - clip.times[0]
    stretch, pace = np.exp(random.uniform(-1, 1, 2) * (_WINDOW_JITTER, _STEP_JITTER))
    window_s = min(duration_s, min(duration_s, model.settings.window_s) * stretch)
    start_s = clip.times[0] + random.uniform(0, duration_s - window_s)
    first, last = nearest(clip.times, np.array([start_s, start_s + window_s]))
    phases = random.random(model.architecture.frames)
    return sample(clip.read(first, last + 1), phases, model.settings.step_s * pace)
