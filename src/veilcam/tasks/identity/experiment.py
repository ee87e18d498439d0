"""The identity task: no model, only what the sensor's pictures give away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.audit import Attacker
from veilcam.core.errors import InputError, warn
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.data import Dataset
from veilcam.media import Frame
from veilcam.optics import Optic
from veilcam.tasks.action.attacker import video_attackers
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.identity.options import IdentityOptions

_CLIP_FRAMES = 8
_STILLS_AT_ONCE = 100
_ENOUGH_FOR_FACES = 250  # pixels


class IdentitySensing(Sensing):
    COLUMNS = ("subject",)
    options: IdentityOptions

    def __init__(
        self,
        dataset: Dataset,
        spec: str,
        optic: Optic,
        options: IdentityOptions,
        work: ArtifactCache,
    ) -> None:
        super().__init__(dataset, spec, optic, options, work)
        if any(row.sample for row in self.rows):
            raise InputError(f"{dataset.source}: holds gaze samples. Study it with --task gaze.")
        files = dataset.files
        # Face recognisers rely on proportions, so pictures keep the usual ones.
        aspects = np.sort([file.width / file.height for file in files])
        aspect = float(aspects[len(aspects) // 2])
        largest = max(max(file.height, file.width) for file in files)
        longest = min(options.size, largest)
        if options.galleries and options.faces and longest < min(largest, _ENOUGH_FOR_FACES):
            warn(
                f"Pictures are shrunk to {longest} pixels, which weakens the face recogniser in "
                f"the galleries. Add --size {min(largest, _ENOUGH_FOR_FACES)}."
            )
        height, width = (max(1, round(longest * min(1, share))) for share in (1 / aspect, aspect))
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
        every = self._footage([self.optic] * len(self.rows), self.options.seed)
        return [one.sensor_stills for one in every]

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        footage = track(self._footage(optics, seed), f"{self.spec}: recording", len(optics))
        clips = to_memmap(one.sensor_stills()[None] for one in footage)
        return clips[:, 0] if self.shape.frames == 1 else clips

    def _footage(self, optics: Sequence[Optic], seed: int) -> Iterator[Footage]:
        rows = list(zip(self.rows, optics, strict=True))
        if self.shape.frames > 1 or self.optic.imaging:
            yield from (Footage(row, optic, self.shape, seed) for row, optic in rows)
            return
        for first in range(0, len(rows), _STILLS_AT_ONCE):
            batch: list[_Still] = []
            recorded: dict[int, Frame] = {}
            for place, (row, optic) in enumerate(rows[first : first + _STILLS_AT_ONCE]):
                batch.append(_Still(row, optic, self.shape, seed, place, batch, recorded))
            yield from batch
            batch.clear()  # it refers to itself, and would keep its pictures until a collection
            recorded.clear()

    def _work_key(self) -> object:
        return self.shape


@dataclass(frozen=True)
class _Still(Footage):
    """A picture that, if the cache lacks it, is recorded together with those after it."""

    place: int
    batch: Sequence["_Still"]
    recorded: dict[int, Frame]  # by place

    def record(self) -> Iterator[Frame]:
        if self.place not in self.recorded:
            alike = [one for one in self.batch[self.place :] if one.camera.key == self.camera.key]
            frames = self.camera.record_stills([one._named() for one in alike], seed=self.seed)
            self.recorded.update(zip((one.place for one in alike), frames, strict=True))
        yield self.recorded[self.place]

    def _named(self) -> tuple[str, Frame]:
        assert self.row.path is not None
        return self.row.path.name, next(iter(self._scene))
