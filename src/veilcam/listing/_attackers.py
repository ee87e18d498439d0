"""The attackers: the audit's suite, those on faces, and action models as attackers."""

from dataclasses import replace
from functools import partial

from veilcam.audit import ATTACKERS, ENSEMBLE, ENSEMBLE_DESCRIPTION, Attacker, face_attackers
from veilcam.formats import AuditOptions
from veilcam.listing._fields import option_of
from veilcam.listing._models import models_of
from veilcam.listing._records import AttackerInfo, Listing, ModelInfo
from veilcam.listing._selection import described, listing_of
from veilcam.tasks import TASKS, StudyOptions
from veilcam.tasks.action.options import VideoAttackerOptions


def list_attackers(name: str = "*") -> Listing[AttackerInfo]:
    """List the attackers of an audit, plugins included, and the video models that can join them.

    Args:
        name: Only the one of this name, or those that match a pattern such as "*face*".

    >>> gait = list_attackers()["gait"]
    >>> gait.family, gait.surfaces, gait.pretrained
    ('suite', 'clips', False)
    """
    faces = face_attackers("a recogniser", settings="")
    entries = [
        *described(ATTACKERS, name, _of_the_suite, AttackerInfo),
        *described({ENSEMBLE: ENSEMBLE_DESCRIPTION}, name, _ensemble, AttackerInfo),
        *described(faces, name, _on_faces, partial(AttackerInfo, family="face")),
        *map(_video_model, models_of("action", name)),
    ]
    known = [*ATTACKERS, ENSEMBLE, *faces, *TASKS["action"].model_class.ARCHITECTURES]
    return listing_of(entries, "attacker", name, known)


def _sentence(words: str) -> str:
    """Descriptions are phrases for the report. One may open with another attacker's name."""
    opening = words[:1] if words.partition(" ")[0] in ATTACKERS.built_in else words[:1].upper()
    return f"{opening}{words[1:].rstrip('.')}." if words else ""


def _of_the_suite(name: str, attacker: Attacker) -> AttackerInfo:
    return AttackerInfo(
        name=name,
        summary=_sentence(attacker.description),
        surfaces=attacker.surfaces,
        pretrained=attacker.reads_resnet,
        downloads=attacker.reads_resnet,
    )


def _ensemble(name: str, description: str) -> AttackerInfo:
    return AttackerInfo(name=name, summary=_sentence(description), surfaces="any surface")


def _on_faces(name: str, attacker: Attacker) -> AttackerInfo:
    parameters = {"faces": option_of(AuditOptions, "faces", "the face attackers")}
    entry = _of_the_suite(name, attacker)
    return replace(entry, family="face", pretrained=True, parameters=parameters)


def _video_model(model: ModelInfo) -> AttackerInfo:
    taken = [] if model.broken else VideoAttackerOptions.model_fields
    return AttackerInfo(
        name=model.name,
        summary=model.summary,
        origin=model.origin,
        broken=model.broken,
        parameters={
            key: option_of(VideoAttackerOptions, key, "the video models")
            for key in taken
            if key not in ("attackers", *StudyOptions.model_fields)
        },
        family="video",
        surfaces="images or clips",
        pretrained=model.downloads,
        downloads=model.downloads,
    )
