"""A recogniser with its settings: the chain from grey frames to a label, and its folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from veilcam._device import pick_device, seeded
from veilcam._errors import InputError
from veilcam._files import staged
from veilcam.data import CachedClip
from veilcam.formats import ModelSettings
from veilcam.media import Frame, Sample, nearest, sample, windows
from veilcam.models._mspnet import MSPNet
from veilcam.models._registry import Architecture, architecture
from veilcam.models._residuals import CFSA, IFNS

_SETTINGS, _WEIGHTS = "model.json", "weights.safetensors"
_WINDOWS_PER_BATCH = 16
_OVERLAP = 4  # windows that each moment falls in


def weighted_residuals(samples: Sequence[Sample], device: torch.device) -> Tensor:
    """Equations 3 and 4, which have no weights to learn: (samples, frames, 3, height, width)."""
    *frames, before, after = (
        torch.from_numpy(np.stack(arrays)).to(device) for arrays in zip(*samples, strict=True)
    )
    return CFSA.weigh(IFNS()(*frames), before, after)


def residual_stills(clip: CachedClip, settings: ModelSettings) -> np.ndarray:
    """Residuals spread over a clip, each as its own window gives it: (frames, height, width, 3)."""
    count = architecture(settings.model).frames
    latest_start = max(clip.times[0], clip.times[-1] - settings.window_s)
    samples = []
    for start in np.linspace(clip.times[0], latest_start, count):
        first, last = nearest(clip.times, np.array([start, start + settings.window_s]))
        samples.append(sample(clip.read(first, last + 1), np.full(count, 0.5), settings.step_s))
    residuals = weighted_residuals(samples, torch.device("cpu"))
    return residuals[range(count), range(count)].permute(0, 2, 3, 1).numpy()


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    network: MSPNet

    @classmethod
    def create(cls, settings: ModelSettings) -> Self:
        shape = architecture(settings.model)
        with seeded(settings.seed):
            network = shape.build(settings.labels, shape.frames)
        return cls(settings, network.to(pick_device()).eval())

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / _SETTINGS).is_file():
            raise InputError(
                f"{folder}: has no {_SETTINGS}. Name a folder made by `veilcam train`, "
                "or one inside a study's models folder."
            )
        model = cls.create(ModelSettings.load(folder / _SETTINGS))
        try:
            model.network.load_state_dict(load_file(folder / _WEIGHTS))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise InputError(
                f"{folder / _WEIGHTS}: missing, damaged or not of this model. Copy the whole "
                "folder again."
            ) from error
        return model

    @staticmethod
    def refuse_to_replace_others(folder: Path) -> None:
        """Raise unless `folder` is free or holds nothing but a model."""
        if folder.is_file() or {file.name for file in folder.glob("*")} - {_SETTINGS, _WEIGHTS}:
            raise InputError(f"{folder}: exists and is not just a model. Choose another folder.")
        ModelSettings.refuse_to_replace_others(folder / _SETTINGS)

    def save(self, folder: Path) -> None:
        self.refuse_to_replace_others(folder)
        weights = {name: value.contiguous() for name, value in self.network.state_dict().items()}
        with staged(folder) as draft:
            draft.mkdir()
            self.settings.save(draft / _SETTINGS)
            (draft / _WEIGHTS).write_bytes(save(weights, {"format": "pt"}))

    @property
    def architecture(self) -> Architecture:
        return architecture(self.settings.model)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @torch.inference_mode()
    def embed(self, grey: Iterable[Frame]) -> np.ndarray:
        """The mean embedding of a stream's overlapping windows, in constant memory."""
        window_s, step_s = self.settings.window_s, self.settings.step_s
        middles = np.full(self.architecture.frames, 0.5)
        samples = (
            sample(window, middles, step_s)
            for window in windows(grey, window_s, window_s / _OVERLAP)
        )
        total, count = torch.zeros((), device=self.device), 0
        while batch := list(islice(samples, _WINDOWS_PER_BATCH)):
            residuals = weighted_residuals(batch, self.device)
            if self.settings.mirror:
                residuals = torch.cat([residuals, residuals.flip(-1)])
            total = total + self.network.embed(residuals).sum(0)
            count += len(residuals)
        return (total / count).cpu().numpy()

    @torch.inference_mode()
    def score(self, embeddings: np.ndarray) -> np.ndarray:
        """One row of shares that sum to 1 for each embedding, in the order of the labels."""
        batches = torch.from_numpy(embeddings).split(256)
        scores = [self.network.score(batch.to(self.device)).softmax(1).cpu() for batch in batches]
        return torch.cat(scores).numpy()
