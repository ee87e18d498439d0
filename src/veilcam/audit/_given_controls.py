"""The controls for another system's images, of which only the inputs are known."""

from dataclasses import replace

import numpy as np

from veilcam.audit._inputs import as_clips
from veilcam.audit._surface import ControlName, ImageControl, Surface
from veilcam.audit._views import Views

_NOT_SEPARATED = (
    "The person could not be separated from the recording, which takes running the system again "
    "on changed footage. So `scene_only` and `person_only` are not measured."
)


def with_clear_inputs(surface: Surface) -> Surface:
    """Return `surface` with its inputs as the control `clear`, if both of them hold images."""
    if surface.inputs is None:
        return surface
    clips = as_clips(surface.inputs()[:1])
    if clips is None or not _holds_images(surface.versions[0]()[:1], clips.shape[1]):
        return surface
    clear = Surface("clear", [surface.inputs], key="inputs", any_encoding=surface.any_encoding)
    controls: dict[ControlName, ImageControl] = {
        "person_only": ImageControl(note=_NOT_SEPARATED),
        "clear": ImageControl([clear]),
    }
    return replace(surface, controls=controls.copy)


def _holds_images(row: np.ndarray, input_frames: int) -> bool:
    """Colour images, or grey ones. From a still, a stack of grey images is a feature map."""
    views = Views(row)
    return "frames" in views and ("detail" in views or row.squeeze().ndim == 2 or input_frames > 1)
