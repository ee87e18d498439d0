"""Footage as the starter model takes it, with the acceptable answers for each window."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.data import CachedClip, cached
from veilcam.media import Frame, first_window_s
from veilcam.optics import Optic, create_optic
from veilcam.synth.episodes import STATES, draw_episode
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.base.footage import to_input

MODEL = "live-small"
SHAPE = MODELS[MODEL]
STEP_S = 1 / SHAPE.max_fps
WINDOW_S = 2.15  # seventeen frames: every other one is sampled, with both its neighbours
LAYERS = (5, 14)  # the thinnest and the thickest film
ALARMS = ("fall", "fight")
IS_ALARM = np.isin(STATES, ALARMS)

_EPISODES_PER_FILM = 8
_PARALLEL_FROM = 64  # fewer episodes take less time than starting other processes


class LabelledClip(NamedTuple):
    clip: CachedClip
    acceptable: np.ndarray  # (frames, states): the right answers for the window that ends there

    @property
    def ends(self) -> np.ndarray:
        """The frames at which `watch` would analyse a window."""
        times_s = self.clip.times
        analysed = times_s - times_s[0] >= first_window_s(WINDOW_S)
        analysed[-1] = True
        return np.flatnonzero(analysed)


def rendered_clips(seed: int, numbers: Sequence[int], description: str) -> list[LabelledClip]:
    """Render episodes on every core, behind varied film, or find them in the frame cache."""
    firsts = range(0, len(numbers), _EPISODES_PER_FILM)
    batches = Parallel(-1 if len(numbers) >= _PARALLEL_FROM else 1, return_as="generator")(
        delayed(_render)(seed, numbers[first : first + _EPISODES_PER_FILM]) for first in firsts
    )
    return [clip for batch in track(batches, description, len(firsts)) for clip in batch]


def _render(seed: int, numbers: Sequence[int]) -> list[LabelledClip]:
    return [_rendered_clip(seed, number) for number in numbers]


def _rendered_clip(seed: int, number: int) -> LabelledClip:
    name = key(seed, number)
    from_cache = partial(cached, rendered=True)

    def record() -> Iterator[Frame]:
        episode, optic = draw_episode(seed, number), _film(seed, number // _EPISODES_PER_FILM)
        truth = episode.truth(SHAPE.max_fps, WINDOW_S)
        from_cache(f"{name}-truth", lambda: (Frame(*row) for row in enumerate(truth)))
        clear = episode.frames(SHAPE.max_fps, SHAPE.input_size)
        return to_input(optic.record(clear, seed=seed), SHAPE, optic, [])

    clip = from_cache(name, record)
    truth = from_cache(
        f"{name}-truth",
        lambda: map(Frame, clip.times, draw_episode(seed, number).truth(SHAPE.max_fps, WINDOW_S)),
    )
    return LabelledClip(clip, truth.read(0, len(clip.times)).pixels > 0)


def _film(seed: int, number: int) -> Optic:
    """Draw a film, thin or thick and new or old, on sensors from clean to very noisy."""
    random = np.random.default_rng([seed, number])
    settings = {
        "layers": random.integers(LAYERS[0], LAYERS[1] + 1),
        "age_days": max(0, random.integers(-30, 60)),
        "seed": random.integers(2**31),
        "electrons": round(np.exp(random.uniform(np.log(100), np.log(8000)))),
        "bits": random.integers(8, 11),
        "auto_exposure": random.random() < 0.8,
    }
    return create_optic("film:" + ",".join(f"{name}={value}" for name, value in settings.items()))
