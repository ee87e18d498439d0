"""What the sensor's images give away as they are, and once an attacker has rebuilt them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
from veilcam.audit import Arrays, Audit, Remember, Surface
from veilcam.core.memmap import to_memmap
from veilcam.formats import (
    SEVERITY,
    FaceMatch,
    Leak,
    Leakage,
    Preview,
    Quality,
    Reconstruction,
)
from veilcam.optics import Optic
from veilcam.study.reconstruction._plan import Attack
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.previews import CAPTURED, FITTED, OF_DATA, OF_SCENE, preview, stacked
from veilcam.tasks.base.sensing import Measurement, Sensing

Found = TypeVar("Found", bound=BaseModel)

_MOST_IMAGES = 1000  # for the means of image quality
_STRIP_IMAGES = 3
# What the sensor's finding keeps when it takes over a reconstruction's.
_OF_THE_SENSOR = {
    "ladder", "off_the_shelf", "differences", "analyses", "risks",
    "scene_only", "person_only", "clear",
}  # fmt: skip


@dataclass(frozen=True)
class ReconstructionStudy:
    """One experiment's reconstruction attacks, image quality and previews."""

    sensing: Sensing
    attacks: Sequence[Attack]
    recogniser: Recogniser | None

    def quality(self) -> Quality | None:
        """Compare the sensor's images with the clear ones, unless they were captured."""
        optic = self.sensing.optic
        if not optic.simulated and optic.captured:
            return None
        return self._quality(self._sensor)

    def attack(
        self, measurement: Measurement, audit: Audit, plain: Leakage
    ) -> tuple[Leakage, list[Reconstruction]]:
        """Return the audit's `plain` leakage, with what the attacks add; and a row for each."""
        _, surfaces, artifacts, accuracy = measurement
        if not self._rows:
            return plain, []

        # The models need every frame, and leave the audit's few in the cache, so they go first.
        descriptions = {row.name: self._description(row) for row in self._rows}
        accuracies = {
            row.name: accuracy(row.optic, self._mask(row))
            for row in self._rows
            if row is not self._clear
        }
        leakage, identities = self._attack_all(audit, surfaces, artifacts, plain)
        identities |= self._attack_held_out(audit, artifacts, leakage)
        table = [
            Reconstruction(
                name=row.name,
                level=row.level,
                description=descriptions[row.name],
                tested_on=row.tested_on,
                quality=self._quality(row),
                accuracy=accuracies.get(row.name),
                identity=identities.get(row.name),
                faces=self._faces(row),
            )
            for row in self._rows
        ]
        return leakage, table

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
            row for row in self._rows if row is self._sensor or row.optic is not self.sensing.optic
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
    def _rows(self) -> list[Attack]:
        wanted = self.attacks or (self.sensing.options.faces and self.sensing.optic.simulated)
        return [self._clear, self._sensor, *self.attacks] if wanted else []

    def _attack_all(
        self, audit: Audit, surfaces: Sequence[Surface], artifacts: ArtifactCache, plain: Leakage
    ) -> tuple[Leakage, dict[str, Leak | None]]:
        """Audit the pipeline once more, with the attackers of levels A and B at the sensor."""
        rows = [row for row in self._rows if row.among is None and row is not self._sensor]
        rebuilt = [self._surface(row, "sensor" if row.level else None) for row in rows]
        title = f"{self.sensing.spec}: attacking reconstructions"
        caches = _cache_of_each(artifacts, rows)
        # Clear images are the same behind every optic, so they are attacked once.
        shared = shared_artifacts(self.sensing)
        caches["clear"] = shared.also(self._clear.key, audit.key)
        found = audit.run([*surfaces, *rebuilt], _remembering(artifacts, caches), title)
        for leak in (leak for leaks in found.values() for leak in leaks.values()):
            leak.differences = {
                name: gap for name, gap in leak.differences.items() if name in plain
            }
        identities = {row.name: found.get(row.name, {}).get("subject") for row in rows}
        alone = identities["sensor"] = plain.get("sensor", {}).get("subject")
        if alone and (pooled := found["sensor"]["subject"]).value < alone.value:
            pooled.notes.append(
                f"Without the reconstructions to choose from, attackers reached {alone.value:.0%}. "
                "The choice is made on enrolment rows, and can be unlucky."
            )
        return {name: found[name] for name in plain}, identities

    def _attack_held_out(
        self, audit: Audit, artifacts: ArtifactCache, leakage: Leakage
    ) -> dict[str, Leak | None]:
        """Level C, among the people it never saw. The sensor takes over a worse verdict."""
        rows = [row for row in self._rows if row.among is not None]
        if not rows or "subject" not in leakage.get("sensor", {}):
            return {}
        people = [replace(audit.rows[index], attrs={}) for index in self._counted(rows[0])]
        if len({row.subject for row in people} - {None}) < 2:
            return {}
        found = replace(audit, rows=people, analyses=()).run(
            [self._surface(row, None) for row in rows],
            _remembering(artifacts, _cache_of_each(artifacts, rows)),
            f"{self.sensing.spec}: attacking level C",
        )
        identities = {row.name: found.get(row.name, {}).get("subject") for row in rows}
        for row in rows:
            if leak := identities[row.name]:
                leak.differences = {}
                if not row.tested_on and row.optic is not self.sensing.optic:
                    leakage["sensor"]["subject"] = _worse(leakage["sensor"]["subject"], leak)
        return identities

    def _surface(self, row: Attack, parent: str | None) -> Surface:
        sensing = self.sensing
        surface = Surface(row.name, [partial(self._values, row, row.optic)], parent, analysed=False)
        clear = None if sensing.optic.captured else partial(self._values, row, sensing.clear_optic)
        return sensing.faces.applied_to(surface, clear)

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
        def job() -> Arrays:
            return {"text": np.array([row.describe()])}

        return str(self.sensing.artifacts.arrays(("description", row.key), job)["text"].item())

    def _quality(self, row: Attack) -> Quality | None:
        if not row.optic.imaging:
            return None
        lpips = load_lpips() if self.sensing.options.pretrained else None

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
            unseen = np.flatnonzero(np.all([self._mask(other) for other in self._rows], 0))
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


def _cache_of_each(artifacts: ArtifactCache, rows: Sequence[Attack]) -> dict[str, ArtifactCache]:
    return {row.name: artifacts.also(row.key) for row in rows}


def _remembering(artifacts: ArtifactCache, by_surface: Mapping[str, ArtifactCache]) -> Remember:
    return lambda name, job: by_surface.get(str(name[0]), artifacts).arrays(name, job)


def _worse(sensor: Leak, rebuilt: Leak) -> Leak:
    """Fewer people make another baseline, so only the verdicts can be compared."""
    if SEVERITY[rebuilt.verdict] <= SEVERITY[sensor.verdict] or rebuilt.value <= rebuilt.limit:
        return sensor
    note = (
        f"Among all {sensor.classes} people, attackers reached {sensor.value:.0%}. The figure is "
        f"that of a trained reconstruction among the {rebuilt.classes} it never saw, whose verdict "
        "is worse."
    )
    if sensor.scene_only or sensor.person_only or sensor.clear:
        note += " The controls are among all people."
    taken = {name: getattr(rebuilt, name) for name in Leak.model_fields.keys() - _OF_THE_SENSOR}
    return sensor.model_copy(update=taken | {"notes": [*sensor.notes, note]})
