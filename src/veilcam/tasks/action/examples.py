"""What an action network is trained on, and how a random window of a clip is chosen."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from veilcam.core.keys import key
from veilcam.data import CachedClip
from veilcam.media import nearest, sample
from veilcam.nn import seeded
from veilcam.tasks.action.model import ActionModel
from veilcam.training import in_loader_worker

_WINDOW_JITTER, _STEP_JITTER = 0.25, 0.15  # natural logarithms of the largest change
_VIEWS_AT_ONCE = 4


class Examples(ABC):
    """A training set, whose batches are made in three steps: `draw`, `load` and `stems`."""

    def draw(self, count: int, random: np.random.Generator) -> Any:
        """Make every random choice for so many examples. It must be quick, and read nothing."""
        return None

    @abstractmethod
    def load(self, rows: np.ndarray, drawn: Any) -> Any:
        """Return the numbered examples as CPU tensors. This may run in a worker, ahead of time."""

    @abstractmethod
    def stems(self, loaded: Any) -> Tensor:
        """Return the output of the network's `stem` for them, on its device."""


class WindowDraws(NamedTuple):
    """The random choices for a batch of windows."""

    uniforms: np.ndarray  # in 0..1, for each window: its length, pace, start and frames' phases
    first_mirrored: int  # every other window is mirrored, and a lone one at random

    @classmethod
    def of(cls, model: ActionModel, count: int, random: np.random.Generator) -> "WindowDraws":
        uniforms = random.random((count, 3 + model.architecture.frames))
        return cls(uniforms, int(random.integers(2)) if model.settings.mirror and count == 1 else 0)


class Window(NamedTuple):
    """A stretch of a clip's frames, and the arguments with which `sample` picks among them."""

    first: int
    stop: int
    phases: np.ndarray
    step_s: float

    @classmethod
    def of(cls, model: ActionModel, times: np.ndarray, uniforms: np.ndarray) -> "Window":
        assert model.settings.window_s and model.settings.step_s
        duration_s = times[-1] - times[0]
        stretch, pace = np.exp((2 * uniforms[:2] - 1) * (_WINDOW_JITTER, _STEP_JITTER))
        window_s = min(duration_s, min(duration_s, model.settings.window_s) * stretch)
        start_s = times[0] + uniforms[2] * (duration_s - window_s)
        first, last = nearest(times, np.array([start_s, start_s + window_s])).tolist()
        return cls(first, last + 1, uniforms[3:], model.settings.step_s * pace)


def training_input(model: ActionModel, fields: Sequence[Tensor], first_mirrored: int) -> Tensor:
    """Return the network's input, given the fields of a batch of `Sample`s on its device."""
    images = model.residuals(fields)
    if model.settings.mirror:
        images[first_mirrored::2] = images[first_mirrored::2].flip(-1)
    return images


@dataclass(frozen=True)
class RecordedWindows(Examples):
    """Random windows of clips that have passed the optic once, and lie in the frame cache."""

    model: ActionModel
    clips: Sequence[CachedClip]

    def draw(self, count: int, random: np.random.Generator) -> WindowDraws:
        return WindowDraws.of(self.model, count, random)

    def load(self, rows: np.ndarray, drawn: WindowDraws) -> tuple[list[Tensor], int]:
        samples = []
        for row, uniforms in zip(rows, drawn.uniforms, strict=True):
            clip = _readable(self.clips[row])
            first, stop, phases, step_s = Window.of(self.model, clip.times, uniforms)
            samples.append(sample(clip.read(first, stop), phases, step_s))
        return self.model.stacked(samples), drawn.first_mirrored

    def inputs(self, loaded: tuple[list[Tensor], int]) -> Tensor:
        device = self.model.device
        fields = [field.to(device, non_blocking=True) for field in loaded[0]]
        return training_input(self.model, fields, loaded[1])

    def stems(self, loaded: tuple[list[Tensor], int]) -> Tensor:
        return self.model.network.stem(self.inputs(loaded))


def draw_inputs(
    model: ActionModel, clips: Sequence[CachedClip], random: np.random.Generator
) -> Tensor:
    """Return the network's input for a random window of each clip."""
    windows = RecordedWindows(model, clips)
    return windows.inputs(windows.load(np.arange(len(clips)), windows.draw(len(clips), random)))


@dataclass(frozen=True)
class FrozenViews(Examples):
    """For each clip, one of its `frozen_views` at random."""

    model: ActionModel
    views: Sequence[CachedClip]

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        return random.integers(len(self.views[0].times), size=count)

    def load(self, rows: np.ndarray, drawn: np.ndarray) -> Tensor:
        pairs = zip(rows, drawn, strict=True)
        found = [_readable(self.views[row]).read(view, view + 1).pixels for row, view in pairs]
        return torch.from_numpy(np.concatenate(found))

    def stems(self, loaded: Tensor) -> Tensor:
        return self.model.unflattened_stems(loaded)


def frozen_views(model: ActionModel, clip: CachedClip, count: int) -> CachedClip:
    """Return the frozen layers' output for `count` jittered windows, cached for every fold."""

    def make() -> Iterator[Tensor]:
        seed = int(key(clip.read(0, 1).pixels.tobytes())[:8], 16)
        random = np.random.default_rng(seed)
        model.network.train()  # for the jitter
        with torch.no_grad(), seeded(seed):
            for first in range(0, count, _VIEWS_AT_ONCE):
                clips = [clip] * min(_VIEWS_AT_ONCE, count - first)
                yield model.network.stem(draw_inputs(model, clips, random))

    return model.cached_stems(clip, str(count), make)


def _readable(clip: CachedClip) -> CachedClip:
    """A worker leaves an evicted clip to the main process, since making it may need the GPU."""
    return replace(clip, restore=None) if in_loader_worker() else clip
