"""The identity task: no model, only what the sensor's pictures give away."""

from collections.abc import Sequence

import numpy as np

from veilcam._errors import InputError, warn
from veilcam._progress import track
from veilcam._spill import spill
from veilcam.data import Dataset
from veilcam.media import probe
from veilcam.models import Footage, Sampling
from veilcam.optics import Optic
from veilcam.study._options import Options
from veilcam.study._sensing import Sensing
from veilcam.study._work import Work

_CLIP_FRAMES = 8


class IdentitySensing(Sensing):
    COLUMNS = ("subject",)

    def __init__(
        self, dataset: Dataset, spec: str, optic: Optic, options: Options, work: Work
    ) -> None:
        super().__init__(dataset, spec, optic, options, work)
        if options.model:
            raise InputError("The identity task trains no model. Leave `model` out.")
        if any(row.sample for row in self.rows):
            raise InputError(f"{dataset.source}: holds gaze samples. Study it with --task gaze.")
        files = [probe(path) for path in dict.fromkeys(row.path for row in self.rows) if path]
        # Face recognisers rely on proportions, so pictures keep the usual ones.
        aspects = np.sort([file.width / file.height for file in files])
        aspect = float(aspects[len(aspects) // 2])
        longest = min(options.size, max(max(file.height, file.width) for file in files))
        height, width = (max(1, round(longest * min(1, share))) for share in (1 / aspect, aspect))
        if max(aspects[-1] / aspect, aspect / aspects[0]) > 1.1:
            warn(f"Some pictures are stretched to the usual shape, {width} x {height}.")
        moving = not all(file.still for file in files)
        self.shape = Sampling(
            input_size=(height, width),
            working_size=(height, width),
            frames=_CLIP_FRAMES if moving else 1,
        )

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        rows = track(zip(self.rows, optics, strict=True), f"{self.spec}: recording", len(optics))
        clips = spill(
            Footage(row, optic, self.shape, seed).sensor_stills()[None] for row, optic in rows
        )
        return clips[:, 0] if self.shape.frames == 1 else clips

    def _work_key(self) -> object:
        return self.shape
