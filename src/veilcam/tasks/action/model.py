"""The action chain: from frames through residuals and an embedding to a label."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.data import CachedClip, Row, cached
from veilcam.formats import RESIDUALS, ModelSettings
from veilcam.media import Frame, Sample, nearest, probe, read_frames, sample, windows
from veilcam.optics import Optic, read_readings
from veilcam.tasks.action.architectures import MODELS, action_shape
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.networks._residuals import CFSA, IFNS
from veilcam.tasks.action.networks._tuned import TunedMSPNet
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.footage import Footage, to_input
from veilcam.tasks.base.model import Model, Prediction

_PIXELS_PER_BATCH = 16 * 48 * 64  # in one frame of each window
_OVERLAP = 4  # windows that each moment falls in


def input_pictures(
    samples: Sequence[Sample], without: Collection[str], device: torch.device
) -> Tensor:
    """Equations 3 and 4, which have no weights to learn: (samples, frames, 3, height, width)."""
    return _pictures_of(_fields(samples, without, device), without)


def _fields(
    samples: Sequence[Sample], without: Collection[str], device: torch.device
) -> list[Tensor]:
    fields = list(zip(*samples, strict=True))[: 1 if "ifns" in without else None]
    return [torch.from_numpy(np.stack(one)).to(device) for one in fields]


def _pictures_of(fields: Sequence[Tensor], without: Collection[str]) -> Tensor:
    if "ifns" in without:
        return fields[0].movedim(4, 2)
    *frames, before, after = fields
    residuals = IFNS()(*frames)
    for channel, name in enumerate(RESIDUALS):
        if name in without:
            residuals[:, :, channel] = 0
    return residuals if "cfsa" in without else CFSA.weigh(residuals, before, after)


def input_stills(clip: CachedClip, settings: ModelSettings) -> np.ndarray:
    """Pictures spread over a clip, each as its own window gives it: (frames, height, width, 3)."""
    pictures = input_pictures(still_samples(clip, settings), settings.without, torch.device("cpu"))
    return pictures.diagonal().permute(3, 1, 2, 0).contiguous().numpy()


def still_samples(clip: CachedClip, settings: ModelSettings) -> list[Sample]:
    """As many windows as one has frames, spread over the clip."""
    count = ActionModel.architecture_for(settings).frames
    assert settings.window_s and settings.step_s
    latest_start = max(clip.times[0], clip.times[-1] - settings.window_s)
    samples = []
    for start in np.linspace(clip.times[0], latest_start, count):
        first, last = nearest(clip.times, np.array([start, start + settings.window_s]))
        samples.append(sample(clip.read(first, last + 1), np.full(count, 0.5), settings.step_s))
    return samples


class ActionModel(Model[ActionNetwork]):
    ARCHITECTURES = MODELS
    SURFACES: ClassVar = {
        "sensor": None,
        "residual": "sensor",
        "embedding": "residual",
        "scores": "embedding",
        "label": "scores",
    }
    TOKEN = "label"

    @classmethod
    def architecture_for(cls, settings: ModelSettings) -> Architecture:
        return action_shape(
            settings.model, settings.encoder, settings.without, settings.align, settings.detector
        )

    @classmethod
    def surfaces_with(cls, settings: ModelSettings) -> dict[str, str | None]:
        if "ifns" not in settings.without:
            return cls.SURFACES
        direct = cls.SURFACES | {"embedding": "sensor"}
        return {name: parent for name, parent in direct.items() if name != "residual"}

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        for row in rows:
            footage = Footage(row, optic, self.architecture, self.settings.seed)
            if surface == "sensor":
                yield footage.sensor_stills()
            elif surface == "residual":
                yield input_stills(footage.input, self.settings)
            elif surface == "embedding":
                yield self.embed(footage.input)
            else:
                scores = self.score(self.embed(footage.input)[None])[0]
                yield scores if surface == "scores" else np.array(scores.argmax())

    def predict(self, path: str, optic: Optic) -> Prediction:
        frames = to_input(self._sensor(Path(path), optic), self.architecture, self.optic, [])
        shares = self.score(self.embed(frames)[None])[0]
        scores = dict(zip(self.settings.labels, shares.tolist(), strict=True))
        label = self.settings.labels[shares.argmax()]
        return Prediction(path, label, scores[label], scores)

    def relabelled(self, labels: Sequence[str]) -> Self:
        """A model that scores `labels` in place of this one, which is spent."""
        if self.settings.release:
            raise InputError("A release encoder serves only its own labels. Leave the labels out.")
        if not isinstance(self.network, TunedMSPNet):
            raise InputError(
                f"{self.settings.model} has no text encoder, and knows only "
                f"{', '.join(self.settings.labels)}. Leave the labels out, or train an mspnet."
            )
        self.network.relabel(labels)
        return replace(self, settings=self.settings.model_copy(update={"labels": list(labels)}))

    def pictures(self, samples: Sequence[Sample]) -> Tensor:
        return self.pictures_of(_fields(samples, self.settings.without, self.device))

    def pictures_of(self, fields: Sequence[Tensor]) -> Tensor:
        """From the fields of a `Sample`, each with one more axis in front."""
        return _pictures_of(fields, self.settings.without)

    @torch.inference_mode()
    def attention(self, clip: CachedClip) -> tuple[np.ndarray, np.ndarray] | None:
        """For the clip's first window, as `ActionNetwork.attention`: pictures and heat maps."""
        found = self.network.attention(self.pictures([next(self._samples(clip))]))
        return found and (found[0][0].movedim(1, -1).cpu().numpy(), found[1][0].cpu().numpy())

    def _sensor(self, file: Path, optic: Optic) -> Iterator[Frame]:
        if not self.optic.imaging and not optic.simulated:
            return read_readings(file, self.optic)
        shape, info = self.architecture, probe(file)
        if info.still:
            warn("a still has no motion to recognise, so its label means little.", about=file)
        frames = read_frames(file, longest_side=max(shape.working_size), max_fps=shape.max_fps)
        camera = optic.at_source_width(info.width)
        return camera.record(frames, seed=self.settings.seed, clip=file.name)

    @torch.inference_mode()
    def embed(self, frames: Iterable[Frame]) -> np.ndarray:
        """The mean embedding of a stream's overlapping windows, in constant memory."""
        stems = self._stems(frames)
        recipe = self.settings.recipe
        if isinstance(frames, CachedClip) and self.network.stem_key and recipe and recipe.views:
            kept = self.cached_stems(frames, "every window", lambda: self._stems(frames))
            firsts = range(0, len(kept.times), self._windows_per_batch)
            stems = (self.read_stems(kept, at, at + self._windows_per_batch) for at in firsts)
        total, count = torch.zeros((), device=self.device), 0
        for batch in stems:
            total = total + self.network.finish(batch).sum(0)
            count += len(batch)
        return (total / count).cpu().numpy()

    @torch.inference_mode()
    def window_scores(self, frames: Iterable[Frame]) -> np.ndarray:
        """(windows, labels): shares for each of a stream's windows alone."""
        views = 1 + self.settings.mirror
        batches = (
            self.network.finish(one).unflatten(0, (views, -1)) for one in self._stems(frames)
        )
        return self.score(torch.cat([batch.mean(0) for batch in batches]).cpu().numpy())

    def cached_stems(
        self, clip: CachedClip, name: str, make: Callable[[], Iterable[Tensor]]
    ) -> CachedClip:
        """Batches of the frozen layers' output for windows of `clip`, kept in the frame cache."""

        def windows() -> Iterator[Frame]:
            stems = (stem for batch in make() for stem in batch.flatten(1).float().cpu().numpy())
            return (Frame(number, stem) for number, stem in enumerate(stems))

        timing = self.settings.model_dump(include={"window_s", "step_s", "mirror"})
        return cached(key(clip.file.stem, self.network.stem_key, timing, name), windows)

    def read_stems(self, kept: CachedClip, first: int, stop: int) -> Tensor:
        stems = torch.from_numpy(kept.read(first, stop).pixels).to(self.device)
        return stems.unflatten(1, (self.architecture.frames, -1))

    @property
    def _windows_per_batch(self) -> int:
        return max(4, _PIXELS_PER_BATCH // int(np.prod(self.architecture.input_size)))

    def _samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        window_s, step_s = self.settings.window_s, self.settings.step_s
        assert window_s and step_s
        middles = np.full(self.architecture.frames, 0.5)
        for window in windows(frames, window_s, window_s / _OVERLAP):
            yield sample(window, middles, step_s)

    def _stems(self, frames: Iterable[Frame]) -> Iterator[Tensor]:
        samples = self._samples(frames)
        while batch := list(islice(samples, self._windows_per_batch)):
            pictures = self.pictures(batch)
            if self.settings.mirror:
                pictures = torch.cat([pictures, pictures.flip(-1)])
            yield self.network.stem(pictures)

    @torch.inference_mode()
    def score(self, embeddings: np.ndarray) -> np.ndarray:
        """One row of shares that sum to 1 for each embedding, in the order of the labels."""
        batches = (torch.tensor(embeddings[at : at + 256]) for at in range(0, len(embeddings), 256))
        scores = [self.network.score(batch.to(self.device)).softmax(1).cpu() for batch in batches]
        return torch.cat(scores).numpy()
