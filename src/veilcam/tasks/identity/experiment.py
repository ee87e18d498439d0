"""The identity task: a pipeline with only the optic, and what its frames give away."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from veilcam.audit import Attacker
from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.optics import Optic
from veilcam.tasks.action.attacker import video_attackers
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.identity.options import IdentityOptions

_CLIP_FRAMES = 8
_ENOUGH_FOR_FACES = 250  # pixels


class IdentitySensing(Sensing):
    COLUMNS = ("subject",)
    options: IdentityOptions

    def _set_up(self) -> None:
        dataset, options = self.dataset, self.options
        if any(row.sample for row in self.rows):
            raise InputError(f"{dataset.source}: holds gaze samples. Study it with --task gaze.")
        files = dataset.files
        # Face recognisers rely on proportions, so images keep the usual ones.
        aspects = np.sort([file.width / file.height for file in files])
        aspect = float(aspects[len(aspects) // 2])
        largest = max(max(file.height, file.width) for file in files)
        longest = min(options.size, largest)
        if options.galleries and options.faces and longest < min(largest, _ENOUGH_FOR_FACES):
            warn(
                f"Pictures are shrunk to {longest} pixels, which weakens the face recogniser in "
                f"the galleries. Add --size {min(largest, _ENOUGH_FOR_FACES)}."
            )
        height, width = (max(1, round(longest * min(1, ratio))) for ratio in (1 / aspect, aspect))
        if max(aspects[-1] / aspect, aspect / aspects[0]) > 1.1:
            warn(f"Some pictures are stretched to the usual shape, {width} x {height}.")
        moving = not all(file.still for file in files)
        self.shape = Sampling(
            input_size=(height, width),
            working_size=(height, width),
            frames=_CLIP_FRAMES if moving else 1,
        )

    @property
    def gallery_sizes(self) -> Sequence[int]:
        return self.options.galleries

    def extra_attackers(self) -> Mapping[str, Attacker]:
        return video_attackers(self.options, len(self.rows))

    def recordings(self) -> list[Job]:
        if self.shape.frames == 1 and not self.optic.imaging:
            return super().recordings()
        seed = self.options.seed
        return [Footage(row, self.optic, self.shape, seed).sensor_stills for row in self.rows]

    def _tap(self, name: str, optics: Sequence[Optic], seed: int) -> Iterator[np.ndarray]:
        yield from track(super()._tap(name, optics, seed), f"{self.spec}: recording", len(optics))
