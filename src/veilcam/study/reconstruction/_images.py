"""The images that each reconstruction attack gives: their quality, their faces and previews."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from veilcam.attacks import (
    FaceMatcher,
    Recogniser,
    fingerprint,
    image_quality,
    load_lpips,
    match_faces,
)
from veilcam.audit import Arrays
from veilcam.core.memmap import to_memmap
from veilcam.formats import FaceMatch, Preview, Quality
from veilcam.optics import Optic
from veilcam.study.reconstruction._plan import Attack
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.previews import CAPTURED, FITTED, OF_DATA, OF_SCENE, preview, stacked
from veilcam.tasks.base.sensing import Sensing

Found = TypeVar("Found", bound=BaseModel)

_MOST_IMAGES = 1000  # for the means of image quality
_STRIP_IMAGES = 3


@dataclass(frozen=True)
class RebuiltImages:
    """One experiment's images: clear, as recorded, and after each of `attacks`."""

    sensing: Sensing
    attacks: Sequence[Attack]
    recogniser: Recogniser | None

    def quality(self) -> Quality | None:
        """Compare the sensor's images with the clear ones, unless they were captured."""
        optic = self.sensing.optic
        if not optic.simulated and optic.captured:
            return None
        return self._quality(self._sensor)

    def previews(self, model: Model[Any] | None) -> dict[str, Preview]:
        """An example of each surface: of the built-in scene, or with `show_clear` of one row."""
        sensing = self.sensing
        if sensing.options.show_clear:
            peopled = (number for number, row in enumerate(sensing.rows) if row.subject)
            return sensing.row_previews(model, next(peopled, 0))
        if sensing.optic.captured:
            return {"sensor": CAPTURED}
        shown = {} if sensing.FITTED_OPTIC else sensing.scene_previews()
        if fitted := [name for name in (model.surfaces if model else ()) if name not in shown]:
            shown[", ".join(fitted)] = FITTED
        return shown

    def strips(self) -> dict[str, Preview]:
        """What each attack rebuilds: of the built-in scene, or with `show_clear` of a few rows."""
        shown = [
            row for row in self.rows if row is self._sensor or row.optic is not self.sensing.optic
        ]
        return {row.name: self._strip(row) for row in shown}

    @cached_property
    def _clear(self) -> Attack:
        state = "as it was captured" if self.sensing.optic.captured else "with no optic"
        return Attack("clear", None, self.sensing.clear_optic, lambda: f"The footage, {state}")

    @cached_property
    def _sensor(self) -> Attack:
        return Attack("sensor", None, self.sensing.optic, lambda: "As the camera records it")

    @cached_property
    def rows(self) -> list[Attack]:
        """Those of the table of attacks."""
        wanted = self.attacks or (self.sensing.options.faces and self.sensing.optic.simulated)
        return [self._clear, self._sensor, *self.attacks] if wanted else []

    def _counted(self, row: Attack) -> np.ndarray:
        return np.flatnonzero(self._mask(row))

    def _mask(self, row: Attack) -> np.ndarray:
        return np.ones(len(self.sensing.rows), bool) if row.among is None else row.among

    def _values(self, row: Attack, optic: Optic) -> np.ndarray:
        """The rows that count for `row`, through `optic`."""
        if row.among is None:
            return self.sensing.sensor_through(optic)
        values = self.sensing.through_some(optic, row.among)
        return to_memmap(np.array(values[index])[None] for index in self._counted(row))

    def _description(self, row: Attack) -> str:
        """Return one line on the row's method, with the parameters that it chose."""

        def job() -> Arrays:
            return {"text": np.array([row.describe()])}

        return str(self.sensing.artifacts.arrays(("description", row.key), job)["text"].item())

    def _quality(self, row: Attack) -> Quality | None:
        if not row.optic.imaging:
            return None
        options = self.sensing.options
        # A first answer should not wait for AlexNet's download.
        lpips = load_lpips() if options.pretrained and not options.quick else None

        def measure() -> Quality:
            stacks = []
            for optic in (row.optic, self.sensing.clear_optic):
                clips = _as_clips(self._values(row, optic))
                step = 1 + len(clips) * clips.shape[1] // _MOST_IMAGES
                stacks.append(to_memmap(map(np.array, clips[::step])))
            return image_quality(stacks[0], stacks[1], lpips)

        return self._remembered((row.key, bool(lpips)), Quality, measure)

    def _faces(self, row: Attack) -> FaceMatch | None:
        if self.recogniser is None or not row.optic.imaging:
            return None

        def measure() -> FaceMatch | None:
            return self._match(self._middle_frames(row), self._mask(row))

        name = (row.key, fingerprint(self.recogniser))
        return self._remembered(name, FaceMatch, measure)

    @cached_property
    def _match(self) -> FaceMatcher:
        assert self.recogniser
        subjects = [row.subject for row in self.sensing.rows]
        return match_faces(self.recogniser, self._middle_frames(self._clear), subjects)

    def _middle_frames(self, row: Attack) -> np.ndarray:
        clips = _as_clips(self.sensing.through_some(row.optic, self._mask(row)))
        return clips[:, clips.shape[1] // 2]

    def _remembered(
        self, name: tuple[object, ...], kind: type[Found], measure: Callable[[], Found | None]
    ) -> Found | None:
        def job() -> Arrays:
            found = measure()
            return {"json": np.array([found.model_dump_json()])} if found else {}

        artifacts = shared_artifacts(self.sensing)  # `name` starts with the key of an optic
        stored = artifacts.arrays((kind.__name__, *name), job)
        return kind.model_validate_json(stored["json"].item()) if stored else None

    def _strip(self, row: Attack) -> Preview:
        if not row.optic.imaging:
            return Preview(None, "Readings, not a picture.")
        if self.sensing.options.show_clear:
            # The same rows for all, of people whom no attack was trained on.
            unseen = np.flatnonzero(np.all([self._mask(other) for other in self.rows], 0))
            return preview(np.array(self._middle_frames(row)[_evenly_spaced(unseen)]), OF_DATA)
        if self.sensing.optic.captured:
            return CAPTURED
        if row.level == "C":
            return FITTED
        frames = stacked(self.sensing.scene_through(row.optic))
        return preview(frames[_evenly_spaced(np.arange(len(frames)))], OF_SCENE)


def _evenly_spaced(indices: np.ndarray) -> np.ndarray:
    return np.unique(indices[np.linspace(0, len(indices) - 1, _STRIP_IMAGES).astype(int)])


def shared_artifacts(sensing: Sensing) -> ArtifactCache:
    """A cache for artifacts that name their optic themselves, so that settings can share them."""
    options, sampling = sensing.options, sensing.sampling_key
    return ArtifactCache(sensing.artifacts.folder).also(
        options.task, sensing.data_key, sampling, options.seed
    )


def _as_clips(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 5 else values[:, None]
