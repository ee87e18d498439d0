"""The action pipeline: from frames through residuals and an embedding to a label."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.data import CachedClip, Tier, cached
from veilcam.formats import RESIDUALS, ModelSettings
from veilcam.media import Frame, Sample, nearest, probe, sample, windows
from veilcam.nn import Pipeline, Stage, as_array
from veilcam.optics import Optic
from veilcam.tasks.action.architectures import MODELS, action_shape
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.networks._residuals import CFSA, IFNS
from veilcam.tasks.action.networks._tuned import TunedMSPNet
from veilcam.tasks.action.released import hardened_network, hardened_pipeline
from veilcam.tasks.action.windows import Windows, each_window, stills
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.model import Model, Prediction
from veilcam.tasks.base.scenes import footage_of

_PIXELS_PER_BATCH = 16 * 48 * 64  # in one frame of each window
_OVERLAP = 4  # windows that each moment falls in


def residuals_of(fields: Sequence[Tensor], without: Collection[str]) -> Tensor:
    """Equations 3 and 4 of Liu et al., which have no weights to learn.

    Takes the fields of a `Sample`, each with an axis of windows in front, and returns (windows,
    frames, 3, height, width). Without IFNS, that is the frames themselves.
    """
    if "ifns" in without:
        return fields[0].movedim(4, 2)
    *frames, before, after = fields
    residuals = IFNS()(*frames)
    for channel, name in enumerate(RESIDUALS):
        if name in without:
            residuals[:, :, channel] = 0
    return residuals if "cfsa" in without else CFSA.weigh(residuals, before, after)


class ActionModel(Model[ActionNetwork]):
    ARCHITECTURES = MODELS
    REQUIRED = ("labels", "window_s", "step_s")
    RELEASES = ("code", "erasure", "bdq")

    @property
    def pipeline(self) -> Pipeline:
        """Until the embedding, a batch is a list with one lazy item for each recording."""
        network, without = self.network, self.settings.without
        record = partial(footage_of, sampling=self.architecture, built_for=self.optic)
        residuals = each_window(partial(residuals_of, without=without))
        inner = partial(Stage, surface=False)
        stages = [
            Stage("sensor", None, record, sample=_sensor_stills),
            inner("frames", "sensor", lambda batch: [footage.input for footage in batch]),
            inner("windows", "frames", lambda batch: list(map(self._windows, batch))),
            Stage("residual", "windows", residuals, sample=stills, surface="ifns" not in without),
            inner("stems", "residual", lambda batch: list(map(self._stems, batch)), learned=True),
            inner("features", "stems", each_window(lambda x: network.finish(x)), learned=True),
            Stage("embedding", "features", lambda batch: torch.stack(list(map(_mean, batch)))),
            Stage("scores", "embedding", lambda x: network.score(x).softmax(1), learned=True),
            Stage("label", "scores", lambda scores: scores.argmax(1)),
        ]
        return hardened_pipeline(Pipeline(stages), self.settings, network)

    @classmethod
    def architecture_for(cls, settings: ModelSettings) -> Architecture:
        return action_shape(settings)

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        network = super().build(settings, shape)
        if not isinstance(network, ActionNetwork):
            raise InputError(f"model {settings.model!r}: builds no `ActionNetwork`. Subclass that.")
        return hardened_network(network, settings, shape)

    @classmethod
    def faults(cls, settings: ModelSettings, optic: Optic) -> Iterator[str]:
        yield from super().faults(settings, optic)
        if MODELS[settings.model].plan and not settings.encoder:
            yield "it needs encoder"

    def predict(self, path: str, optic: Optic) -> Prediction:
        if (self.optic.imaging or optic.simulated) and probe(Path(path)).still:
            warn("a still has no motion to recognise, so its label means little.", about=path)
        return super().predict(path, optic)

    @property
    def runs_live(self) -> bool:
        return not self.settings.detector

    def score_window(self, fields: Sequence[Tensor]) -> Tensor:
        return self.pipeline["windows":"scores"]([Windows(lambda: [fields])])

    @torch.inference_mode()
    def window_scores(self, frames: Iterable[Frame]) -> np.ndarray:
        # As a plain stream it bypasses the cached stems, whose batches split a window's views.
        [features] = self.pipeline["frames":"features"]([iter(frames)])
        score, views = self.pipeline["embedding":"scores"], 1 + self.settings.mirror
        scores = [score(batch.unflatten(0, (views, -1)).mean(0)) for batch in features.batches()]
        return as_array(torch.cat(scores))

    def relabelled(self, labels: Sequence[str]) -> Self:
        if self.settings.release:
            raise InputError("A release encoder serves only its own labels. Leave the labels out.")
        if not isinstance(self.network, TunedMSPNet):
            return super().relabelled(labels)
        self.network.relabel(labels)
        return replace(self, settings=self.settings.model_copy(update={"labels": list(labels)}))

    def stacked(self, samples: Sequence[Sample]) -> list[Tensor]:
        """Return on the CPU those fields of a batch of windows that the model reads."""
        fields = list(zip(*samples, strict=True))[: 1 if "ifns" in self.settings.without else None]
        return [torch.from_numpy(np.stack(field)) for field in fields]

    def residuals(self, fields: Sequence[Tensor]) -> Tensor:
        """Return the network's input, given such fields on its device."""
        [residuals] = self.pipeline["residual"].function([Windows(lambda: [fields])])
        return next(iter(residuals.batches()))

    def network_input(self, samples: Sequence[Sample]) -> Tensor:
        """Return the network's input for a batch of windows."""
        return self.residuals(self._fields(samples))

    @torch.inference_mode()
    def attention(self, clip: CachedClip) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the frames and heat maps of `ActionNetwork.attention` for the first window."""
        found = self.network.attention(self.network_input([next(self._samples(clip))]))
        return found and (as_array(found[0][0].movedim(1, -1)), as_array(found[1][0]))

    def cached_stems(
        self, clip: CachedClip, name: str, make: Callable[[], Iterable[Tensor]]
    ) -> CachedClip:
        """Batches of the frozen layers' output for windows of `clip`, kept in the frame cache."""

        def rows() -> Iterator[Frame]:
            stems = (stem for batch in make() for stem in batch.flatten(1).float().cpu().numpy())
            return (Frame(number, stem) for number, stem in enumerate(stems))

        timing = self.settings.model_dump(include={"window_s", "step_s", "mirror"})
        named = key(clip.file.stem, self.network.stem_key, timing, name)
        return cached(named, rows, tier=Tier.RECORDINGS)

    def unflattened_stems(self, rows: Tensor) -> Tensor:
        """Return rows of `cached_stems` as the network takes them."""
        return rows.to(self.device, non_blocking=True).unflatten(1, (self.architecture.frames, -1))

    @property
    def _windows_per_batch(self) -> int:
        return max(4, _PIXELS_PER_BATCH // int(np.prod(self.architecture.input_size)))

    def _samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        window_s, step_s = self._timing
        middles = np.full(self.architecture.frames, 0.5)
        for window in windows(frames, window_s, window_s / _OVERLAP):
            yield sample(window, middles, step_s)

    def _spread_samples(self, clip: CachedClip) -> list[Sample]:
        """Return as many windows as one has frames, spread over the clip."""
        count, window_s, step_s = self.architecture.frames, *self._timing
        latest_start = max(clip.times[0], clip.times[-1] - window_s)
        starts = np.linspace(clip.times[0], latest_start, count)
        ends = zip(nearest(clip.times, starts), nearest(clip.times, starts + window_s), strict=True)
        middles = np.full(count, 0.5)
        return [sample(clip.read(first, last + 1), middles, step_s) for first, last in ends]

    @property
    def _timing(self) -> tuple[float, float]:
        assert self.settings.window_s and self.settings.step_s
        return self.settings.window_s, self.settings.step_s

    def _fields(self, samples: Sequence[Sample]) -> list[Tensor]:
        return [field.to(self.device) for field in self.stacked(samples)]

    def _windows(self, frames: Iterable[Frame]) -> Windows:
        def batches() -> Iterator[list[Tensor]]:
            samples = self._samples(frames)
            while batch := list(islice(samples, self._windows_per_batch)):
                yield self._fields(batch)

        if not isinstance(frames, CachedClip):
            return Windows(batches)
        return Windows(batches, frames, lambda: self._fields(self._spread_samples(frames)))

    def _stems(self, residuals: Windows) -> Windows:
        """Pass each window, and any mirror image, through the layers that training leaves alone."""
        if self.settings.mirror:
            residuals = residuals.map(lambda batch: torch.cat([batch, batch.flip(-1)]))
        stems, recipe = residuals.map(self.network.stem), self.settings.recipe
        if not (stems.clip and self.network.stem_key and recipe and recipe.views):
            return stems
        kept = self.cached_stems(stems.clip, "every window", stems.batches)

        def batches() -> Iterator[Tensor]:
            for piece in kept.pieces(self._windows_per_batch):
                yield self.unflattened_stems(torch.from_numpy(piece.pixels))

        return Windows(batches)


def _sensor_stills(batch: Sequence[Footage]) -> np.ndarray:
    return np.stack([footage.sensor_stills() for footage in batch])


def _mean(features: Windows) -> Tensor:
    total, count = torch.zeros(()), 0
    for batch in features.batches():
        total, count = total + batch.sum(0), count + len(batch)
    return total / count
