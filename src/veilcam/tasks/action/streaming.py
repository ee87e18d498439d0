"""Training on the footage itself: workers decode windows, and the device simulates the camera."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputWarning
from veilcam.data import StreamedClip
from veilcam.media import DEFAULT_FPS, Clip, resize, sample, to_grey
from veilcam.nn import mixed_precision
from veilcam.optics import CameraModel, Optic
from veilcam.tasks.action.examples import Examples, Window, WindowDraws, training_input
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.architectures import Sampling

_WHITE = np.iinfo(np.uint16).max


def streaming_obstacle(sampling: Sampling, optics: Sequence[Optic]) -> str | None:
    """Return what needs a clip's earlier frames, or the CPU, and so rules streaming out."""
    obstacles = {
        "a single-pixel camera": not all(optic.imaging for optic in optics),
        "a codec or a sensor of changes": any(optic.steps for optic in optics),
        "a person detector": sampling.detector,
        "aligned frames": sampling.align,
        "a model that steadies the light": sampling.steady,
    }
    return next((name for name, applies in obstacles.items() if applies), None)


class _Scene(NamedTuple):
    """One window before the optic."""

    row: int
    seed: int  # of the sensor's noise, and of any conditions
    fps: float
    frames: Tensor  # (frames, height, width, 3), at 16 bits
    weights: list[Tensor]  # each image of a `Sample` is such a weighted sum of the frames
    gaps_s: list[Tensor]  # its `before` and `after`


@dataclass(frozen=True)
class StreamedWindows(Examples):
    """Random windows of clear clips, each of which passes its camera with new noise."""

    model: ActionModel
    clips: Sequence[StreamedClip]
    cameras: Sequence[Optic]  # one for each clip

    def draw(self, count: int, random: np.random.Generator) -> tuple[WindowDraws, list[int]]:
        return WindowDraws.of(self.model, count, random), random.integers(
            2**32, size=count
        ).tolist()

    def load(
        self, rows: np.ndarray, drawn: tuple[WindowDraws, list[int]]
    ) -> tuple[list[_Scene], int]:
        windows, seeds = drawn
        # A damaged file has been reported when its frames were counted.
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            scenes = list(map(self._scene, rows.tolist(), windows.uniforms, seeds))
        return scenes, windows.first_mirrored

    def inputs(self, loaded: tuple[list[_Scene], int]) -> Tensor:
        # Behind an optic, what moves is too faint for half precision.
        with torch.no_grad(), mixed_precision(False):
            fields = zip(*map(self._recorded, loaded[0]), strict=True)
            return training_input(self.model, list(map(torch.stack, fields)), loaded[1])

    def stems(self, loaded: tuple[list[_Scene], int]) -> Tensor:
        return self.model.network.stem(self.inputs(loaded))

    def _scene(self, row: int, uniforms: np.ndarray, seed: int) -> _Scene:
        clip = self.clips[row]
        first, stop, phases, step_s = Window.of(self.model, clip.times, uniforms)
        times, frames = clip.window(first, stop)
        # Sampling is linear in the frames, so the identity matrix gives its weights.
        identity = Clip(times, np.eye(len(times), dtype=np.float32))
        fields = [field[0] for field in self.model.stacked([sample(identity, phases, step_s)])]
        if len(fields) == 1:  # without IFNS, only the sampled frames need to pass the optic
            used = fields[0].any(0).numpy()
            times, frames, fields = times[used], frames[used], [fields[0][:, used]]
        fps = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else DEFAULT_FPS
        return _Scene(row, seed, float(fps), torch.from_numpy(frames), fields[:4], fields[4:])

    def _recorded(self, scene: _Scene) -> list[Tensor]:
        """Return the fields of the window's `Sample`, as `to_input` and `sample` would."""
        device, shape = self.model.device, self.model.architecture
        coded = scene.frames.to(device, non_blocking=True).float().div_(_WHITE).movedim(3, 1)
        camera = CameraModel(self.cameras[scene.row], fps=scene.fps, gpu_noise=True)
        coded = camera(coded, seed=scene.seed)
        if not shape.colour:
            coded = torch.tensordot(coded, _luma(device), ([1], [0]))
        (height, width), (rows, columns) = coded.shape[-2:], shape.input_size
        frames = _resizing(height, rows, device) @ coded @ _resizing(width, columns, device).T
        frames = frames.movedim(1, 3) if shape.colour else frames
        weights = (each.to(device, non_blocking=True) for each in scene.weights)
        gaps_s = [each.to(device, non_blocking=True) for each in scene.gaps_s]
        return [torch.tensordot(each, frames, 1) for each in weights] + gaps_s


@lru_cache
def _luma(device: torch.device) -> Tensor:
    return torch.from_numpy(to_grey(np.eye(3, dtype=np.float32)[None])[0]).to(device)


@lru_cache
def _resizing(before: int, after: int, device: torch.device) -> Tensor:
    """Return `resize` along one axis as a matrix, so that training sees just what testing does."""
    return torch.from_numpy(resize(np.eye(before), after, before)).to(device)
