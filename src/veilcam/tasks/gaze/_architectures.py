"""The gaze models that can be named. The first is the default."""

from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.gaze.network import gaze_small, gaze_vit_tiny

MODELS = {
    "gaze-small": Architecture(
        lambda settings, shape: gaze_small(settings, shape.input_size[0]),
        input_size=(48, 48),
        working_size=(64, 64),
        inverts_optic=True,
    ),
    "gaze-vit-tiny": Architecture(
        lambda _, shape: gaze_vit_tiny(shape.input_size[0]),
        input_size=(224, 224),
        working_size=(224, 224),
    ),
}
