"""The action chain: from grey frames through residuals and an embedding to a label."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from veilcam._errors import warn
from veilcam.data import CachedClip, Row
from veilcam.formats import ModelSettings
from veilcam.media import Frame, Sample, nearest, probe, read_frames, sample, windows
from veilcam.models._footage import Footage, to_grey
from veilcam.models._model import Model, Prediction
from veilcam.models._mspnet import MSPNet
from veilcam.models._registry import MODELS
from veilcam.models._residuals import CFSA, IFNS
from veilcam.optics import Optic, read_readings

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
    count = MODELS[settings.model].frames
    assert settings.window_s and settings.step_s
    latest_start = max(clip.times[0], clip.times[-1] - settings.window_s)
    samples = []
    for start in np.linspace(clip.times[0], latest_start, count):
        first, last = nearest(clip.times, np.array([start, start + settings.window_s]))
        samples.append(sample(clip.read(first, last + 1), np.full(count, 0.5), settings.step_s))
    residuals = weighted_residuals(samples, torch.device("cpu"))
    return residuals[range(count), range(count)].permute(0, 2, 3, 1).numpy()


class ActionModel(Model[MSPNet]):
    SURFACES: ClassVar = {
        "sensor": None,
        "residual": "sensor",
        "embedding": "residual",
        "scores": "embedding",
        "label": "scores",
    }

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        for row in rows:
            footage = Footage(row, optic, self.architecture, self.settings.seed)
            if surface == "sensor":
                yield footage.sensor_stills()
            elif surface == "residual":
                yield residual_stills(footage.grey, self.settings)
            elif surface == "embedding":
                yield self.embed(footage.grey)
            else:
                scores = self.score(self.embed(footage.grey)[None])[0]
                yield scores if surface == "scores" else np.array(scores.argmax())

    def predict(self, path: str, optic: Optic) -> Prediction:
        grey = to_grey(self._sensor(Path(path), optic), self.architecture.input_size, self.optic)
        shares = self.score(self.embed(grey)[None])[0]
        scores = dict(zip(self.settings.labels, shares.tolist(), strict=True))
        label = self.settings.labels[shares.argmax()]
        return Prediction(path, label, scores[label], scores)

    def _sensor(self, file: Path, optic: Optic) -> Iterator[Frame]:
        if not self.optic.imaging and not optic.simulated:
            return read_readings(file, self.optic)
        shape, info = self.architecture, probe(file)
        if info.still:
            warn(f"{file}: a still has no motion to recognise, so its label means little.")
        frames = read_frames(file, longest_side=max(shape.working_size), max_fps=shape.max_fps)
        camera = optic.at_source_width(info.width)
        return camera.record(frames, seed=self.settings.seed, clip=file.name)

    @torch.inference_mode()
    def embed(self, grey: Iterable[Frame]) -> np.ndarray:
        """The mean embedding of a stream's overlapping windows, in constant memory."""
        window_s, step_s = self.settings.window_s, self.settings.step_s
        assert window_s and step_s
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
