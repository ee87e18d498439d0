"""The gaze pipeline: from a still measurement to every surface that could be disclosed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.core.errors import warn
from veilcam.data import Row, read_stills
from veilcam.formats import ModelSettings, Release
from veilcam.media import Frame, probe, resize
from veilcam.nn import Pipeline, Stage, release_stage, vector_release
from veilcam.optics import Optic
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.footage import source_width
from veilcam.tasks.base.linear_inverse import resized
from veilcam.tasks.base.model import Model, Prediction
from veilcam.tasks.base.scenes import Scenes
from veilcam.tasks.gaze.network import DEGREES_PER_UNIT, MODELS, GazeNetwork, normalise


def measurements(
    rows: Sequence[Row], optics: Iterable[Optic], settings: ModelSettings, seed: int
) -> Iterator[np.ndarray]:
    """The sensor surface, (height, width, 3), of each row through its optic."""
    assert settings.picture_size
    height, width = settings.picture_size
    size = MODELS[settings.model].working_size
    widths: dict[Path, int] = {}
    for row, optic, still in zip(rows, optics, read_stills(rows, max(size)), strict=True):
        assert row.path is not None
        if abs(still.shape[0] * width / (still.shape[1] * height) - 1) > 0.05:
            warn(f"Some pictures are stretched to the model's shape, {width} x {height}.")
        if optic.needs_source_width:
            if row.path not in widths:
                widths[row.path] = source_width(row)
            optic = optic.at_source_width(widths[row.path])
        # A camera has one shape, and what its optic does depends on that shape.
        scene = Frame(0.0, resize(still, height, width))
        name = f"{row.path.name} {row.start}" if row.start else row.path.name
        [recorded] = optic.record([scene], seed=seed, clip=name)
        yield resize(recorded.pixels, *size)


class GazeModel(Model[GazeNetwork]):
    ARCHITECTURES = MODELS
    TOKEN = "token"
    REQUIRED = ("picture_size",)
    RELEASES = ("code", "erasure")

    @property
    def pipeline(self) -> Pipeline:
        """A stage "from X" gives the gaze that can be had from the surface X alone."""
        learned, inner = partial(Stage, learned=True), partial(Stage, learned=True, surface=False)
        stages = [
            Stage("sensor", None, self._record),
            inner("prepared", "sensor", self._prepare),
            inner("normalised", "prepared", normalise),
            learned("embedding", "normalised", lambda x: self.body.embed(x)),
            learned("pca-8", "embedding", lambda x: self.body.components.encode(x)),
            learned("bottleneck-8", "embedding", lambda x: self.body.bottleneck.encode(x)),
            learned("gaze", "embedding", lambda x: self.body.gaze(x)),
            learned("token", "gaze", lambda gaze: self.body.split(gaze)[0]),
            learned("gaze-residual", "gaze", lambda gaze: self.body.split(gaze)[1]),
            learned("separate-8", "normalised", lambda x: self.body.separate.encode(x)),
            inner("from pca-8", "pca-8", lambda x: self.body.components.head(x)),
            inner("from bottleneck-8", "bottleneck-8", lambda x: self.body.bottleneck.head(x)),
            inner("from gaze", "gaze", lambda gaze: gaze),
            inner("from token", "gaze", lambda gaze: gaze - self.body.split(gaze)[1]),
            inner("from separate-8", "separate-8", lambda x: self.body.separate.head(x)),
        ]
        if not self.settings.release:
            return Pipeline(stages)
        network = cast(ReleasingNetwork, self.network)
        return (
            Pipeline(stages)
            .without("pca-8", "bottleneck-8", "separate-8")
            .insert(release_stage(self.settings, network))
            .replace("gaze", function=lambda x: DEGREES_PER_UNIT * network.release.decode(x))
        )

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        body = cast(GazeNetwork, super().build(settings, shape))
        return ReleasingNetwork(body, settings.release) if settings.release else body

    @property
    def body(self) -> GazeNetwork:
        """The network without any release encoder."""
        return cast(GazeNetwork, self.network.body) if self.settings.release else self.network

    def predict(self, path: str, optic: Optic) -> Prediction:
        if probe(Path(path)).frames != 1:
            warn("only its first frame is used. For others, tap a table of them.", about=path)
        scenes = Scenes.of_file(Path(path), optic, self.settings.seed)
        found = self.pipeline.collect(scenes, "gaze", "token")
        yaw, pitch = found["gaze"][0].tolist()
        return Prediction(path, str(found["token"][0]), None, yaw=yaw, pitch=pitch)

    def _record(self, scenes: Scenes) -> np.ndarray:
        return np.stack(list(measurements(scenes.rows, scenes.optics, self.settings, scenes.seed)))

    def _prepare(self, sensor: np.ndarray) -> Tensor:
        images = torch.from_numpy(sensor).to(self.device).permute(0, 3, 1, 2)
        return self.body.prepare(resized(images, self.architecture.input_size))


class ReleasingNetwork(nn.Module):
    """A plain network as far as its embedding, and the release encoder that replaces its heads."""

    def __init__(self, body: GazeNetwork, release: Release) -> None:
        super().__init__()
        self.body, self.release = body, vector_release(release, body.embedding_width, 2)
