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
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.identity.options import IdentityOptions

_CLIP_FRAMES = 8
_WANTED_FACE_PX, _NEEDED_FACE_PX = 120, 50
_LARGEST_USUAL_SIZE = 384  # beyond it, a face gets only what it needs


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
        longest = min(self._size(), largest)
        if options.galleries and longest < min(largest, self._size_for_faces()):
            warn(
                f"Images are shrunk to {longest} pixels, which weakens the face recogniser in "
                "the galleries. Leave out --size."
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

    def _size(self) -> int:
        options = self.options
        stated = "size" in options.model_fields_set
        return options.size if stated else max(options.size, self._size_for_faces())

    def _size_for_faces(self) -> int:
        """The longest side at which the recogniser loses little; 0 if none is to run."""
        if not self.faces.embedder:
            return 0
        share = self.faces.face_share
        wanted = min(_WANTED_FACE_PX / share, _LARGEST_USUAL_SIZE)
        return round(max(wanted, _NEEDED_FACE_PX / share))

    @property
    def gallery_sizes(self) -> Sequence[int]:
        return self.options.galleries

    def extra_attackers(self) -> Mapping[str, Attacker]:
        return video_attackers(self.options, len(self.rows))

    def _recordings(self, optic: Optic, edit: SceneEdit | None) -> list[Job]:
        if self.shape.frames == 1 and not optic.imaging:
            return super()._recordings(optic, edit)
        return [footage.sensor_stills for footage in self.footage_through(optic, edit)]

    def _tap(
        self, name: str, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> Iterator[np.ndarray]:
        rows = super()._tap(name, optics, seed, edit)
        yield from track(rows, f"{self.spec}: recording", len(optics))
