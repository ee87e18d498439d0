"""Attackers on a face recogniser's embeddings. They join an audit only if its data shows faces."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.preprocessing import normalize

from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._probes import class_means


def cosine(enrolled: Enrolment) -> Guess:
    """The nearest class mean by angle, about the centre that all faces share."""
    means = class_means(enrolled.values, enrolled.classes)
    centre = means.mean(0)
    templates = normalize(means - centre)
    return lambda values: (values - centre) @ templates.T


def whitened_cosine(enrolled: Enrolment) -> Guess:
    """`cosine`, after whitening what varies within a class, such as pose and the optic's noise."""
    means = class_means(enrolled.values, enrolled.classes)
    within = ledoit_wolf(enrolled.values - means[enrolled.classes], assume_centered=True)[0]
    variances, axes = np.linalg.eigh(within)
    # Halfway to no whitening: the embedding is already a good metric, and rows are few.
    whitening = axes / np.sqrt(variances.clip(min=0) + variances.mean() + 1e-12)
    guess = cosine(replace(enrolled, values=enrolled.values @ whitening))
    return lambda values: guess(values @ whitening)


def _with_clear(enrol: Callable[[Enrolment], Guess], both: bool, enrolled: Enrolment) -> Guess:
    """For rows of (the surface's embedding, the clear image's). A guess reads only the first."""
    own, clear = enrolled.values[:, 0], enrolled.values[:, 1]
    # What the optic does to every face alike says nothing of who it is.
    clear = clear + (own.mean(0) - clear.mean(0))
    if both:
        guess = enrol(Enrolment(np.vstack([own, clear]), np.tile(enrolled.classes, 2)))
    else:
        guess = enrol(Enrolment(clear, enrolled.classes))
    return lambda values: guess(values[:, 0])


def face_attackers(recogniser: str, settings: str) -> dict[str, Attacker]:
    """Return the attackers that read `Surface.faces`.

    Args:
        recogniser: Its name, for the report.
        settings: Changes with whatever decides its embeddings.
    """
    on_clear = partial(_with_clear, cosine, False)
    on_both = partial(_with_clear, whitened_cosine, True)
    shown, undone = f"faces by {recogniser}", f"faces by {recogniser} with the optic undone"
    attackers = {
        "face": Attacker("faces", whitened_cosine, f"{shown}, enrolled on the surface"),
        "face-clear": Attacker("faces-and-clear", on_clear, f"{shown}, enrolled on clear images"),
        "face-both": Attacker("faces-and-clear", on_both, f"{shown}, enrolled on both"),
        "undone-face": Attacker("undone-faces", whitened_cosine, f"{undone}, enrolled on those"),
        "undone-face-clear": Attacker(
            "undone-faces-and-clear", on_clear, f"{undone}, enrolled on clear images"
        ),
        "undone-face-both": Attacker(
            "undone-faces-and-clear", on_both, f"{undone}, enrolled on both"
        ),
    }
    return {name: replace(attacker, settings=settings) for name, attacker in attackers.items()}
