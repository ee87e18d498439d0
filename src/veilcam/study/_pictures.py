"""What the sensor's pictures give away as they are, and once an attacker has rebuilt them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from veilcam._keys import code_key
from veilcam._spill import spill
from veilcam.attacks import Face, FaceMatcher, Recogniser, load_lpips, match_faces, picture_quality
from veilcam.audit import Arrays, Audit, Surface
from veilcam.formats import Estimate, FaceMatch, Leakage, Quality, Reconstruction
from veilcam.optics import Optic
from veilcam.report import Preview
from veilcam.study._attack_plan import Attack
from veilcam.study._previews import WITHHELD, pictures
from veilcam.study._sensing import Sensing
from veilcam.study._work import Work

Found = TypeVar("Found", bound=BaseModel)
# The accuracy of a setting's models on the given rows through an optic, where a task has one.
Accuracy = Callable[[Optic, np.ndarray], Estimate | None]

_MOST_PICTURES = 1000  # for the means of picture quality
_STRIP_PICTURES = 3


@dataclass(frozen=True)
class PictureStudy:
    sensing: Sensing
    attacks: Sequence[Attack]
    recogniser: Recogniser | None

    def quality(self) -> Quality | None:
        optic = self.sensing.optic
        if not optic.simulated and any(element.name == "captured" for element in optic.elements):
            return None
        return self._quality(self._sensor)

    def audit(
        self, audit: Audit, surfaces: Sequence[Surface], work: Work, accuracy: Accuracy
    ) -> tuple[Leakage, list[Reconstruction]]:
        """The chain's leakage, to which the attacks add at the sensor; and the table of attacks."""
        sensing = self.sensing
        plain = audit.run(surfaces, work.arrays, f"{sensing.spec}: attacking")
        if not self._rows:
            return plain, []

        # The models need every frame, and leave the audit's few in the cache, so they go first.
        descriptions = {row.name: self._description(row) for row in self._rows}
        accuracies = {
            row.name: accuracy(row.optic, self._unseen(row))
            for row in self._rows
            if row is not self._clear
        }
        rebuilt = {row.name: row for row in self._rows if row is not self._sensor}

        def remember(name: tuple[object, ...], job: Callable[[], Arrays]) -> Arrays:
            row = rebuilt.get(str(name[0]))
            return (work.also(row.optic.key) if row else work).arrays(name, job)

        every = [*surfaces, *map(self._surface, rebuilt.values())]
        found = audit.run(every, remember, f"{sensing.spec}: attacking reconstructions")
        found = _without_differences_to(found, list(rebuilt))
        table = [
            Reconstruction(
                name=row.name,
                level=row.level,
                description=descriptions[row.name],
                tested_on=row.tested_on,
                quality=self._quality(row),
                accuracy=accuracies.get(row.name),
                identity=(found if row.name in rebuilt else plain).get(row.name, {}).get("subject"),
                faces=self._faces(row),
            )
            for row in self._rows
        ]
        return {name: found[name] for name in plain}, table

    def strips(self) -> dict[str, Preview]:
        """A reconstruction may be a clear picture, so it is shown only when asked for."""
        return {row.name: self._strip(row) for row in self._rows}

    @cached_property
    def _clear(self) -> Attack:
        return Attack("clear", None, self.sensing.clear_optic, lambda: "The footage, with no optic")

    @cached_property
    def _sensor(self) -> Attack:
        return Attack("sensor", None, self.sensing.optic, lambda: "As the camera records it")

    @cached_property
    def _rows(self) -> list[Attack]:
        wanted = self.attacks or (self.recogniser and self.sensing.optic.simulated)
        return [self._clear, self._sensor, *self.attacks] if wanted else []

    def _surface(self, row: Attack) -> Surface:
        return Surface(
            row.name,
            [partial(self.sensing.through, row.optic)],
            parent="sensor" if row.level and not row.tested_on else None,
            seen=[] if row.trained_on is None else [row.trained_on],
            analysed=False,
        )

    def _unseen(self, row: Attack) -> np.ndarray:
        return np.ones(len(self.sensing.rows), bool) if row.trained_on is None else ~row.trained_on

    def _description(self, row: Attack) -> str:
        def job() -> Arrays:
            return {"text": np.array([row.describe()])}

        return str(self.sensing.work.arrays(("description", row.optic.key), job)["text"].item())

    def _quality(self, row: Attack) -> Quality | None:
        if not row.optic.imaging:
            return None
        lpips = load_lpips() if self.sensing.options.pretrained else None

        def measure() -> Quality:
            chosen = np.flatnonzero(self._unseen(row))
            stacks = []
            for optic in (row.optic, self.sensing.clear_optic):
                clips = _as_clips(self.sensing.through(optic))
                step = 1 + len(chosen) * clips.shape[1] // _MOST_PICTURES
                stacks.append(spill(np.array(clips[index]) for index in chosen[::step]))
            return picture_quality(stacks[0], stacks[1], lpips)

        return self._remembered((row.optic.key, bool(lpips)), Quality, measure)

    def _faces(self, row: Attack) -> FaceMatch | None:
        if self.recogniser is None or not row.optic.imaging:
            return None

        def measure() -> FaceMatch | None:
            return self._match(self._middles(row.optic), self._unseen(row))

        return self._remembered((row.optic.key, _fingerprint(self.recogniser)), FaceMatch, measure)

    @cached_property
    def _match(self) -> FaceMatcher:
        assert self.recogniser
        subjects = [row.subject for row in self.sensing.rows]
        return match_faces(self.recogniser, self._middles(self.sensing.clear_optic), subjects)

    def _middles(self, optic: Optic) -> np.ndarray:
        clips = _as_clips(self.sensing.through(optic))
        return clips[:, clips.shape[1] // 2]

    def _remembered(
        self, name: tuple[object, ...], kind: type[Found], measure: Callable[[], Found | None]
    ) -> Found | None:
        def job() -> Arrays:
            found = measure()
            return {"json": np.array([found.model_dump_json()])} if found else {}

        stored = self.sensing.work.arrays((kind.__name__, *name, code_key("attacks")), job)
        return kind.model_validate_json(stored["json"].item()) if stored else None

    def _strip(self, row: Attack) -> Preview:
        if not row.optic.imaging:
            return Preview(None, "Readings, not a picture.")
        if row is not self._sensor and not self.sensing.options.show_clear:
            return WITHHELD
        # The same rows for all, of people whom no attack was trained on.
        unseen = np.flatnonzero(np.all([self._unseen(one) for one in self._rows], 0))
        chosen = np.unique(unseen[np.linspace(0, len(unseen) - 1, _STRIP_PICTURES).astype(int)])
        shown = np.array(self._middles(row.optic)[chosen])
        return self.sensing.preview(shown, "") if row is self._sensor else pictures(shown, "")


def _fingerprint(recogniser: Recogniser) -> tuple[str, bytes]:
    """Its embedding of a fixed picture tells one set of weights from another."""
    random = np.random.default_rng(0)
    face = Face((0, 0, 64, 64), random.uniform(16, 48, (5, 2)))
    return recogniser.name, recogniser.embed(random.random((64, 64, 3), np.float32), face).tobytes()


def _as_clips(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 5 else values[:, None]


def _without_differences_to(leakage: Leakage, rebuilt: Sequence[str]) -> Leakage:
    for leaks in leakage.values():
        for leak in leaks.values():
            for name in rebuilt:
                leak.differences.pop(name, None)
    return leakage
