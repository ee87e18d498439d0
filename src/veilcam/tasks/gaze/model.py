"""The gaze chain: from a still measurement to every surface that could be disclosed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import warn
from veilcam.data import Row, read_stills
from veilcam.formats import ModelSettings
from veilcam.media import Frame, probe, resize
from veilcam.optics import Optic
from veilcam.tasks.base.footage import source_width
from veilcam.tasks.base.linear_inverse import resized
from veilcam.tasks.base.model import Model, Prediction
from veilcam.tasks.gaze._architectures import MODELS
from veilcam.tasks.gaze.network import GazeNetwork, normalise

_BATCH_PIXELS = 1_000_000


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
        [shot] = optic.record([scene], seed=seed, clip=name)
        yield resize(shot.pixels, *size)


class GazeModel(Model[GazeNetwork]):
    ARCHITECTURES = MODELS
    SURFACES: ClassVar = {
        "sensor": None,
        "embedding": "sensor",
        "pca-8": "embedding",
        "bottleneck-8": "embedding",
        "gaze": "embedding",
        "token": "gaze",
        "gaze-residual": "gaze",
        "separate-8": "sensor",
    }
    TOKEN = "token"

    @property
    def body(self) -> GazeNetwork:
        return self.network

    def batches(self, sensor: Iterable[np.ndarray]) -> Iterator[Tensor]:
        """Measurements as `GazeNetwork.prepare` leaves them."""
        stream, size = iter(sensor), self.architecture.input_size
        while batch := list(islice(stream, max(1, _BATCH_PIXELS // (size[0] * size[1])))):
            coded = torch.from_numpy(np.stack(batch)).to(self.device).permute(0, 3, 1, 2)
            yield self.body.prepare(resized(coded, size))

    @torch.inference_mode()
    def outputs(self, prepared: Tensor) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Every surface after the sensor; and the gaze that each allows when released alone."""
        network, pictures = self.network, normalise(prepared)
        embedding = network.embed(pictures)
        gaze = network.gaze(embedding)
        token, residual = network.split(gaze)
        surfaces = {"embedding": embedding, "gaze": gaze, "token": token, "gaze-residual": residual}
        gazes = {"gaze": gaze, "token": gaze - residual}
        for name, branch, inputs in (
            ("pca-8", network.components, embedding),
            ("bottleneck-8", network.bottleneck, embedding),
            ("separate-8", network.separate, pictures),
        ):
            surfaces[name] = branch.encode(inputs)
            gazes[name] = branch.head(surfaces[name])
        return as_arrays(surfaces), as_arrays(gazes)

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        sensor = measurements(rows, [optic] * len(rows), self.settings, self.settings.seed)
        if surface == "sensor":
            return sensor
        return (row for batch in self.batches(sensor) for row in self.outputs(batch)[0][surface])

    def predict(self, path: str, optic: Optic) -> Prediction:
        if probe(Path(path)).frames != 1:
            warn("only its first frame is used. For others, tap a table of them.", about=path)
        rows = [Row(line=1, path=Path(path), group=path)]
        [prepared] = self.batches(self.tap("sensor", rows, optic))
        surfaces, _ = self.outputs(prepared)
        yaw, pitch = surfaces["gaze"][0].tolist()
        return Prediction(path, str(surfaces["token"][0]), None, yaw=yaw, pitch=pitch)


def as_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
