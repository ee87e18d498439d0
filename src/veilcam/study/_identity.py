"""The identity task: no model, only what the sensor's pictures give away."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from veilcam._errors import InputError
from veilcam._progress import track
from veilcam._spill import spill
from veilcam.data import Dataset, read_stills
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
        # Pictures keep the first row's proportions, which face recognisers rely on.
        height, width, _ = next(read_stills(self.rows[:1], options.size)).shape
        moving = any(not probe(row.path).still for row in self.rows if row.path)
        self.shape = Sampling(
            input_size=(height, width),
            working_size=(height, width),
            frames=_CLIP_FRAMES if moving else 1,
        )

    def record_first(self, optic: Optic) -> None:
        deque(Footage(self.rows[0], optic, self.shape, self.options.seed).record(), 0)

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        rows = track(zip(self.rows, optics, strict=True), f"{self.spec}: recording", len(optics))
        clips = spill(
            Footage(row, optic, self.shape, seed).sensor_stills()[None] for row, optic in rows
        )
        return clips[:, 0] if self.shape.frames == 1 else clips

    def _work_key(self) -> object:
        return self.shape
