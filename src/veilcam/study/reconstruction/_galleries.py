"""Identification in galleries, as in Table 1 of the SP-VLM paper, beside attackers that adapt."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain

import numpy as np

from veilcam.attacks import (
    Attempt,
    Face,
    Faces,
    GallerySplit,
    Recogniser,
    draw,
    fingerprint,
    metric,
    nearest,
    outcome,
    overruling,
)
from veilcam.audit import Arrays, Limit, Views
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.formats import Setting
from veilcam.optics import Optic
from veilcam.study.reconstruction._images import RebuiltImages, shared_artifacts
from veilcam.study.reconstruction._plan import first_reconstruction
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.sensing import Sensing

_ATTACKERS = {
    "nearest": "nearest neighbour on the readings, or on shrunk pictures",
    "metric": "the same after whitening, with a metric learned on any people outside the gallery",
    "stock": "{}, enrolled on clear pictures; a face that it does not find is a miss",
    "stock-placed": "{} as stock, but a face that it does not find is cut from the usual place",
    "re-enrolled": "{} as stock-placed, but enrolled on the kind of pictures that it is shown",
    "face-metric": "{} as re-enrolled, with a metric learned on any people outside the gallery",
}


def plan_galleries(sensing: Sensing, recogniser: Recogniser | None) -> "Galleries | None":
    """Check the galleries that the options ask for, and draw their people. They run later."""
    sizes = sorted(set(sensing.gallery_sizes))
    if not sizes:
        return None
    drawn = draw(sensing.rows, sensing.options.seed)
    if sizes[-1] > len(drawn.enrolled):
        raise InputError(
            f"A gallery of {sizes[-1]} people is more than the {len(drawn.enrolled)} who have one "
            "group to enrol from and another to test on. Ask for a smaller one, or add people."
        )
    return Galleries([drawn.trial(size) for size in sizes], sensing, recogniser)


@dataclass(frozen=True)
class Galleries:
    """The same people, images and clear enrolment behind every optic."""

    splits: Sequence[GallerySplit]
    first: Sensing  # any experiment gives the clear images
    recogniser: Recogniser | None

    def jobs(self, study: RebuiltImages) -> dict[object, Job]:
        """Return a job for each kind of image, by a key that settings share where they can."""
        sensing = study.sensing
        return {
            self._artifacts(sensing, optic): partial(self._search, sensing, name, optic)
            for name, optic in _searched(study).items()
        }

    def added_to(self, setting: Setting, study: RebuiltImages) -> Setting:
        """Return `setting` with its galleries, and with their verdict if that is worse."""
        sensing, limit = study.sensing, Limit.of(study.sensing.options)
        found = {
            name: list(self._attempts(sensing, name, optic))
            for name, optic in _searched(study).items()
        }
        ceiling, attempts = found.pop("clear", []), list(chain(*found.values()))
        leakage, audited = setting.leakage, setting.leakage.get("sensor", {}).get("subject")
        if audited and (worse := overruling(audited, attempts, self.splits, limit)):
            leakage = leakage | {"sensor": leakage["sensor"] | {"subject": worse}}
            warn(
                f"With {setting.optic}, the sensor's verdict is that of a gallery of "
                f"{worse.classes} people, where top-1 is {worse.value:.0%}. The audit alone "
                f"reached {audited.value:.0%} ({audited.verdict})."
            )
        table = [attempt.summary(self.splits, limit) for attempt in (*ceiling, *attempts)]
        return setting.model_copy(update={"leakage": leakage, "galleries": table})

    def _artifacts(self, sensing: Sensing, optic: Optic) -> ArtifactCache:
        return shared_artifacts(sensing).also(optic.key, self._key)

    def _search(self, sensing: Sensing, name: str, optic: Optic) -> Arrays:
        """Return each attacker's outcomes on the images through `optic`, which are stored."""
        artifacts = self._artifacts(sensing, optic)
        load = cache(partial(_images, sensing, optic))
        stored = artifacts.arrays(("vectors",), lambda: self._on_vectors(load()))
        if self.recogniser and optic.imaging:
            faces = self._clear
            if sensing.optic.simulated and optic is not sensing.clear_optic:
                faces = Faces(self.recogniser, load, f"{sensing.spec}, {name}")
            artifact = ("faces", fingerprint(self.recogniser))
            stored |= artifacts.arrays(artifact, partial(self._on_faces, faces))
        return stored

    def _attempts(self, sensing: Sensing, name: str, optic: Optic) -> Iterator[Attempt]:
        stored = self._search(sensing, name, optic)
        if self.recogniser and optic.imaging and "detected" not in stored:
            warn(
                f"{self.recogniser.name} finds no face in the enrolled pictures, so it is left "
                "out of the galleries. If they do show faces, raise --size."
            )
        ends = np.cumsum([len(split.probes) for split in self.splits])[:-1]
        for attacker in (known for known in _ATTACKERS if known in stored):
            if attacker.startswith("stock") and sensing.optic.captured:
                continue  # there are no clear images to enrol
            on_faces = attacker not in ("nearest", "metric")
            yield Attempt(
                name,
                attacker,
                _ATTACKERS[attacker].format(self.recogniser and self.recogniser.name),
                adapts=not attacker.startswith("stock"),
                learns=attacker.endswith("metric"),
                detected=stored["detected"].item() if on_faces else None,
                outcomes=np.split(stored[attacker], ends),
            )

    def _on_vectors(self, values: np.ndarray) -> Arrays:
        vectors = values if values.ndim == 2 else Views(values)["vector"]
        return {
            "nearest": self._outcomes(partial(nearest, vectors)),
            "metric": self._outcomes(partial(metric, vectors)),
        }

    def _on_faces(self, faces: Faces) -> Arrays:
        if self._usual_place is None:
            return {}
        largest = self.splits[-1]
        needed = [
            rows for split in self.splits for rows in (split.enrolled, split.probes, split.outside)
        ]
        vectors = faces.vectors(np.unique(np.concatenate(needed)), self._usual_place)
        clear = self._clear.vectors(largest.enrolled, self._usual_place)

        def cosines(enrolment: np.ndarray, split: GallerySplit) -> np.ndarray:
            return np.asarray(vectors[split.probes] @ enrolment[split.enrolled].T)

        found = faces.found(np.concatenate([split.probes for split in self.splits]))
        stock = self._outcomes(partial(cosines, clear))
        return {
            "stock": stock * found[:, None],
            "stock-placed": stock,
            "re-enrolled": self._outcomes(partial(cosines, vectors)),
            "face-metric": self._outcomes(partial(metric, vectors)),
            "detected": np.array([faces.found(largest.probes).mean()]),
        }

    def _outcomes(self, score: Callable[[GallerySplit], np.ndarray]) -> np.ndarray:
        seed = self.first.options.seed
        return np.concatenate([outcome(score(split), split, seed) for split in self.splits])

    @cached_property
    def _key(self) -> str:
        rows = [[part.tobytes() for part in vars(split).values()] for split in self.splits]
        return key("galleries", rows)

    @cached_property
    def _clear(self) -> Faces:
        assert self.recogniser
        load = partial(_images, self.first, self.first.clear_optic)
        return Faces(self.recogniser, load, "clear")

    @cached_property
    def _usual_place(self) -> Face | None:
        """From enrolled images alone: where a probe's face is, the attacker must find out."""
        return self._clear.usual_place(self.splits[-1].enrolled)


def _searched(study: RebuiltImages) -> dict[str, Optic]:
    """Return the optic behind each kind of image but level C's, which saw half the people."""
    sensing = study.sensing
    has_clear = sensing.optic.simulated and not sensing.optic.captured
    attacks = [attack for attack in study.attacks if attack.among is None]
    rebuilt = {attack.name: attack.optic for attack in attacks or first_reconstruction(sensing)}
    clear = {"clear": sensing.clear_optic} if has_clear else {}
    return clear | {"sensor": sensing.optic} | rebuilt


def _images(sensing: Sensing, optic: Optic) -> np.ndarray:
    """Return an image for each row: of a clip, the middle frame."""
    values = sensing.sensor_through(optic)
    return values if sensing.shape.frames == 1 else values[:, values.shape[1] // 2]
