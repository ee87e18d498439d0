"""Train on the windows that `watch` will meet, where more than one answer may be right."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.deploy._labelled_clips import IS_ALARM, SHAPE, STEP_S, WINDOW_S, LabelledClip
from veilcam.formats import Recipe
from veilcam.media import Clip, Sample, sample
from veilcam.nn import mixed_precision
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.training import optimise

# How often training draws a window of each kind; "other" is any that must raise no alarm.
_MIX = {"fall": 0.22, "fight": 0.1, "leaving": 0.06, "still": 0.04, "other": 0.58}
_HARD_NEGATIVE_RATE, _HARD_NEGATIVES_KEPT = 0.15, 3000
_FALSE_ALARM_PROBABILITY = 0.4  # from which a window is a hard negative
_JUMP_CUT_RATE = 0.04
_PATCHINESS = 0.45  # the standard deviation of the logarithm of a patch's gain
_WINDOWS_AT_ONCE = 128


class WindowSampler:
    """Draws windows, with rare states far more often than they occur."""

    def __init__(self, clips: Sequence[LabelledClip]) -> None:
        self._clips = clips
        ends = [clip.ends for clip in clips]
        owners = np.repeat(np.arange(len(clips)), list(map(len, ends)))
        self._windows = np.column_stack([owners, np.concatenate(ends)])
        acceptable = np.concatenate([clip.acceptable[clip.ends] for clip in clips])
        certain = acceptable & (acceptable.sum(1, keepdims=True) == 1)
        kinds = dict(zip(STATES, certain.T, strict=True), other=~acceptable[:, IS_ALARM].any(1))
        weights = sum(rate * kinds[kind] / max(1, kinds[kind].sum()) for kind, rate in _MIX.items())
        self._cumulative = np.cumsum(weights)
        # Windows that were taken for an alarm are drawn again, since false alarms wear users out.
        self.hard_negatives: deque[int] = deque(maxlen=_HARD_NEGATIVES_KEPT)

    def draw(self, random: np.random.Generator) -> tuple[int, Sample, np.ndarray]:
        """Return a window's index, its sampled frames, and which states are acceptable for it."""
        index = int(np.searchsorted(self._cumulative, random.uniform(0, self._cumulative[-1])))
        if random.random() < _HARD_NEGATIVE_RATE * len(self.hard_negatives) / _HARD_NEGATIVES_KEPT:
            index = self.hard_negatives[random.integers(len(self.hard_negatives))]
        number, end = self._windows[index]
        clip = self._clips[number]
        (times, pixels), acceptable = window(clip, end), clip.acceptable[end]
        if random.random() < _JUMP_CUT_RATE and not clip.acceptable[:, IS_ALARM].any():
            # As if frames were lost, so that whoever is there seems to jump.
            other = window(clip, random.choice(clip.ends)).pixels
            cut = random.integers(min(len(other), len(pixels))) + 1
            pixels[:cut], acceptable = other[:cut], ~IS_ALARM
        phases = random.uniform(0.2, 0.8) * np.ones(SHAPE.frames)
        return index, sample(Clip(times, pixels), phases, STEP_S), acceptable


def window(labelled: LabelledClip, end: int) -> Clip:
    times_s = labelled.clip.times
    return labelled.clip.read(int(np.searchsorted(times_s, times_s[end] - WINDOW_S)), end + 1)


def fit(
    model: ActionModel, samplers: Sequence[WindowSampler], *, steps: int, recipe: Recipe
) -> None:
    """Raise the summed probability of the acceptable states. `samplers` fill each batch equally."""
    seed = model.settings.seed
    random = np.random.default_rng(seed)
    sources = [samplers[row % len(samplers)] for row in range(recipe.batch)]

    def next_loss() -> Tensor:
        indices, samples, answers = zip(*(source.draw(random) for source in sources), strict=True)
        acceptable = torch.from_numpy(np.stack(answers)).to(model.device)
        images = _augment(model.network_input(samples))
        with mixed_precision(recipe.mixed_precision):
            log_softmax = model.network(images).float().log_softmax(1)
        losses = -log_softmax.masked_fill(~acceptable, -torch.inf).logsumexp(1)
        alarmed = (log_softmax.exp() * ~acceptable)[:, IS_ALARM].sum(1) > _FALSE_ALARM_PROBABILITY
        for row in alarmed.nonzero().flatten().tolist():
            sources[row].hard_negatives.append(indices[row])
        return losses.mean()

    optimise(
        model.network, next_loss, steps=steps, recipe=recipe, seed=seed, description="Training"
    )


def _augment(images: Tensor) -> Tensor:
    """Mirror half of the clips and make all patchy, as where clothes match the wall behind them."""
    half = len(images) // 2
    images[:half] = images[:half].flip(-1)
    patches = (_PATCHINESS * torch.randn(len(images), 1, 5, 6)).exp().to(images.device)
    return images * functional.interpolate(patches, images.shape[-2:], mode="bilinear")[:, None]


@torch.inference_mode()
def probabilities_over_time(model: ActionModel, labelled: LabelledClip) -> np.ndarray:
    """Return (windows, states), for the windows that end at `labelled.ends`."""
    middles, ends, found = np.full(SHAPE.frames, 0.5), labelled.ends, []
    for first in range(0, len(ends), _WINDOWS_AT_ONCE):
        batch = ends[first : first + _WINDOWS_AT_ONCE]
        images = model.network_input(
            [sample(window(labelled, end), middles, STEP_S) for end in batch]
        )
        embeddings = model.network.embed(torch.cat([images, images.flip(-1)]))
        found.append(model.network.score(embeddings.unflatten(0, (2, -1)).mean(0)).softmax(1))
    return torch.cat(found).cpu().numpy()
