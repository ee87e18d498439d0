"""Train on the windows that `watch` will meet, where more than one answer may be right."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.deploy._labelled_clips import SHAPE, STEP_S, WINDOW_S, LabelledClip
from veilcam.formats import Recipe
from veilcam.media import Clip, Sample, sample
from veilcam.nn import mixed_precision
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.training import optimise

_ALARMS = [STATES.index("fall"), STATES.index("fight")]
_SHARES = {"fall": 0.22, "fight": 0.1, "leaving": 0.06, "still": 0.04, "other": 0.58}
_MISTAKEN_SHARE, _MISTAKES_KEPT, _MISTAKE = 0.15, 3000, 0.4
_JUMP_SHARE = 0.04
_PATCHINESS = 0.45
_WINDOWS_AT_ONCE = 128


class Windows:
    """Draws windows, with rare states far more often than they occur."""

    def __init__(self, lessons: Sequence[LabelledClip]) -> None:
        self._lessons = lessons
        ends = [lesson.ends for lesson in lessons]
        owners = np.repeat(np.arange(len(lessons)), list(map(len, ends)))
        self._places = np.column_stack([owners, np.concatenate(ends)])
        right = np.concatenate([one.right[at] for one, at in zip(lessons, ends, strict=True)])
        sure = right & (right.sum(1, keepdims=True) == 1)
        groups = dict(zip(STATES, sure.T, strict=True)) | {"other": ~right[:, _ALARMS].any(1)}
        chances = sum(share * groups[n] / max(1, groups[n].sum()) for n, share in _SHARES.items())
        self._bounds = np.cumsum(chances)
        # Windows that were taken for an alarm come up again: there, the users' patience is lost.
        self.mistaken: deque[int] = deque(maxlen=_MISTAKES_KEPT)

    def draw(self, random: np.random.Generator) -> tuple[int, Sample, np.ndarray]:
        index = int(np.searchsorted(self._bounds, random.uniform(0, self._bounds[-1])))
        if random.random() < _MISTAKEN_SHARE * len(self.mistaken) / _MISTAKES_KEPT:
            index = self.mistaken[random.integers(len(self.mistaken))]
        number, end = self._places[index]
        lesson = self._lessons[number]
        (times, pixels), right = window(lesson, end), lesson.right[end]
        if random.random() < _JUMP_SHARE and not lesson.right[:, _ALARMS].any():
            # Frames were lost, and whoever is there jumps.
            other = window(lesson, random.choice(lesson.ends)).pixels
            cut = random.integers(min(len(other), len(pixels))) + 1
            pixels[:cut], right = other[:cut], ~np.isin(range(len(STATES)), _ALARMS)
        phases = random.uniform(0.2, 0.8) * np.ones(SHAPE.frames)
        return index, sample(Clip(times, pixels), phases, STEP_S), right


def window(lesson: LabelledClip, end: int) -> Clip:
    times_s = lesson.clip.times
    return lesson.clip.read(int(np.searchsorted(times_s, times_s[end] - WINDOW_S)), end + 1)


def fit(model: ActionModel, sets: Sequence[Windows], *, steps: int, recipe: Recipe) -> None:
    """Each batch comes in equal parts from `sets`."""
    random = np.random.default_rng(model.settings.seed)
    sources = [sets[place % len(sets)] for place in range(recipe.batch)]

    def next_loss() -> Tensor:
        indices, samples, answers = zip(*(one.draw(random) for one in sources), strict=True)
        right = torch.from_numpy(np.stack(answers)).to(model.device)
        pictures = _varied(model.pictures(samples))
        with mixed_precision(recipe.mixed_precision):
            logs = model.network(pictures).float().log_softmax(1)
        losses = -logs.masked_fill(~right, -torch.inf).logsumexp(1)
        alarmed = (logs.exp() * ~right)[:, _ALARMS].sum(1) > _MISTAKE
        for place in alarmed.nonzero().flatten().tolist():
            sources[place].mistaken.append(indices[place])
        return losses.mean()

    seed = model.settings.seed
    optimise(
        model.network, next_loss, steps=steps, recipe=recipe, seed=seed, description="Training"
    )


def _varied(pictures: Tensor) -> Tensor:
    """Mirrored by turns, and patchy, as where clothes match the wall behind them."""
    half = len(pictures) // 2
    pictures[:half] = pictures[:half].flip(-1)
    patches = (_PATCHINESS * torch.randn(len(pictures), 1, 5, 6)).exp().to(pictures.device)
    return pictures * functional.interpolate(patches, pictures.shape[-2:], mode="bilinear")[:, None]


@torch.inference_mode()
def shares_over_time(model: ActionModel, lesson: LabelledClip) -> np.ndarray:
    """(windows, states), for the windows that end at `lesson.ends`."""
    middles, ends, found = np.full(SHAPE.frames, 0.5), lesson.ends, []
    for first in range(0, len(ends), _WINDOWS_AT_ONCE):
        batch = ends[first : first + _WINDOWS_AT_ONCE]
        pictures = model.pictures([sample(window(lesson, end), middles, STEP_S) for end in batch])
        embeddings = model.network.embed(torch.cat([pictures, pictures.flip(-1)]))
        found.append(model.network.score(embeddings.unflatten(0, (2, -1)).mean(0)).softmax(1))
    return torch.cat(found).cpu().numpy()
