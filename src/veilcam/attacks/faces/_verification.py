"""Face verification between images and their clear originals."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from veilcam.attacks.faces._interface import Recogniser
from veilcam.formats import FaceMatch


class FaceMatcher(Protocol):
    def __call__(self, images: np.ndarray, rows: np.ndarray | None = None) -> FaceMatch | None:
        """`images` is shaped like the clear stack, and `rows` masks those that count.

        None if none of their originals shows a face.
        """


def match_faces(
    recogniser: Recogniser, clear: np.ndarray, subjects: Sequence[str | None]
) -> FaceMatcher:
    """Find and embed the faces of a clear stack once, to set any number of others against it.

    A face is cut from the place where the clear image has it: were it searched for again, each
    failed detection would count in the optic's favour.
    """
    if len(subjects) != len(clear):
        raise ValueError(f"Got {len(subjects)} subjects for {len(clear)} images.")
    faces = {row: face for row, image in enumerate(clear) if (face := recogniser.locate(image))}
    originals = {row: recogniser.embed(clear[row], face) for row, face in faces.items()}
    named = [row for row in faces if subjects[row] is not None]
    people = np.array([subjects[row] for row in named])
    gallery = np.array([originals[row] for row in named])
    # The mean similarity to many vectors is the similarity to their mean.
    strangers = {
        person: gallery[people != person].mean(0)
        for person in dict.fromkeys(people)
        if (people != person).any()
    }

    def match(images: np.ndarray, rows: np.ndarray | None = None) -> FaceMatch | None:
        if images.shape != clear.shape:
            raise ValueError(f"Expected a stack of shape {clear.shape}, not {images.shape}.")
        own, others = [], []
        for row, face in faces.items():
            if rows is None or rows[row]:
                vector = recogniser.embed(images[row], face)
                own.append(vector @ originals[row])
                if subjects[row] in strangers:
                    others.append(vector @ strangers[subjects[row]])
        if not own:
            return None
        return FaceMatch(
            recogniser=recogniser.name,
            faces=len(own),
            similarity=float(np.mean(own)),
            others=float(np.mean(others)) if others else None,
            threshold=recogniser.threshold,
            verified=float(np.mean(np.array(own) >= recogniser.threshold)),
        )

    return match
