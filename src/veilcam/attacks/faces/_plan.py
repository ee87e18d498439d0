"""Whether an audit is to look at faces, and with what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilcam.attacks.faces._embedder import FaceEmbedder, as_image
from veilcam.attacks.faces._interface import SMALLEST_FACE_PX, Recogniser, as_bytes, median_face
from veilcam.attacks.faces._loading import load_recogniser
from veilcam.attacks.faces.port._networks import SURE_SCORE
from veilcam.attacks.faces.port._recogniser import MissingModel, default_detector
from veilcam.audit import Attacker, Faces, Load, Surface, face_attackers
from veilcam.formats import AuditOptions

_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS = 12, 4
_SAMPLED_PIXELS = 1_500_000  # the detector takes about a second for them
_FEWEST_FACES = 2  # one may be a mistake

_UNATTACKED = "The data shows faces that are large enough to recognise, but {}"
_NOT_PRETRAINED = "no face recogniser ran. Leave out --no-pretrained, or name one with --faces."
_NONE_LOCATED = "the chosen recogniser finds none of them. Leave out --faces, or name another."


@dataclass(frozen=True)
class FacePlan:
    """What an audit does about faces. For data that shows none, it does nothing."""

    embedder: FaceEmbedder | None = None
    face_share: float = 0.0  # the typical face's side over its image's longer side
    doubts: Sequence[str] = ()

    @property
    def recogniser(self) -> Recogniser | None:
        return self.embedder.recogniser if self.embedder else None

    @property
    def attackers(self) -> dict[str, Attacker]:
        if self.embedder is None:
            return {}
        return face_attackers(self.embedder.recogniser.name, self.embedder.key)

    def applied_to(self, surface: Surface, clear: Load | None) -> Surface:
        """Return a surface of images or readings, open to the attackers or else with a doubt.

        Args:
            surface: The surface.
            clear: The same rows' clear images, if there are any.
        """
        faces = Faces(self.embedder, clear) if self.embedder else None
        return replace(surface, faces=faces, doubts=[*surface.doubts, *self.doubts])


def plan_faces(frame_of: Callable[[int], np.ndarray], rows: int, options: AuditOptions) -> FacePlan:
    """Look for faces in a sample of the clear data, and load a recogniser if there are any.

    Args:
        frame_of: From a row's number to a frame of it, (height, width, channels), on any scale.
        rows: How many there are.
        options: They name the recogniser, and say whether the default may be used.
    """
    try:
        shown = _sample_with_faces(frame_of, rows)
    except MissingModel as error:
        return FacePlan(doubts=[f"The data could not be searched for faces. {error}"])
    if len(shown) < _FEWEST_FACES:
        return FacePlan()
    share = float(np.median([side_px / max(image.shape[:2]) for image, side_px in shown]))

    def doubting(cause: str) -> FacePlan:
        return FacePlan(None, share, [_UNATTACKED.format(cause)])

    if not (options.faces or options.pretrained):
        return doubting(_NOT_PRETRAINED)
    try:
        recogniser = load_recogniser(options.faces)
    except MissingModel as error:
        return doubting(f"no face recogniser ran. {error}")
    places = [
        face.scaled(1 / image.shape[1], 1 / image.shape[0])
        for image, _ in shown
        if (face := recogniser.locate(image))
    ]
    if not places:
        return doubting(_NONE_LOCATED)
    return FacePlan(FaceEmbedder(options.faces, recogniser, median_face(places)), share)


def _sample_with_faces(
    frame_of: Callable[[int], np.ndarray], rows: int
) -> list[tuple[np.ndarray, float]]:
    """Each sampled image that shows a face, with the face's side. Larger images are fewer."""
    shown: list[tuple[np.ndarray, float]] = []
    pixels = 0
    sample = np.random.default_rng(0).choice(rows, min(rows, _SAMPLED_ROWS), replace=False)
    for looked_at, row in enumerate(sample.tolist()):
        if looked_at >= _FEWEST_SAMPLED_ROWS and pixels > _SAMPLED_PIXELS and len(shown) != 1:
            break
        image = as_image(frame_of(row))
        pixels += image.shape[0] * image.shape[1]
        found = default_detector().largest(as_bytes(image), SMALLEST_FACE_PX)
        if found and found[1] >= SURE_SCORE:
            shown.append((image, found[0][2] - found[0][0]))
    return shown
