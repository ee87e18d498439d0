"""Faces in an audit on its own. The clear data is its inputs, or else each image surface itself."""

from collections.abc import Sequence

import numpy as np

from veilcam.attacks import FacePlan, load_recogniser, plan_faces
from veilcam.audit import Attacker, Surface, frames_of, holds_images
from veilcam.formats import AuditOptions


def with_faces(
    surfaces: Sequence[Surface], options: AuditOptions
) -> tuple[list[Surface], dict[str, Attacker]]:
    """Return the surfaces, those of images opened to the face attackers, and those attackers."""
    if options.faces:
        load_recogniser(options.faces)  # a wrong name is an error, whatever the data shows
    images = {
        surface.name: values
        for surface in surfaces
        if holds_images(values := surface.versions[0]())
    }
    inputs = surfaces[0].inputs  # they all have the same
    clear = inputs if images and inputs and holds_images(inputs()) else None
    # The surfaces come from one source, so faces in any of them are behind all of them.
    sources = [*([clear()] if clear else []), *images.values()]
    plans = (_plan(values, options) for values in sources)
    plan = next((plan for plan in plans if plan.embedder or plan.doubts), FacePlan())
    opened = [
        plan.applied_to(surface, clear) if surface.name in images else surface
        for surface in surfaces
    ]
    return opened, plan.attackers


def _plan(values: np.ndarray, options: AuditOptions) -> FacePlan:
    def middle_frame(row: int) -> np.ndarray:
        frames = frames_of(values[row])
        return np.asarray(frames[len(frames) // 2])

    return plan_faces(middle_frame, len(values), options)
