"""The device, the pipeline of stages, and the blocks and pretrained weights that tasks share."""

from veilcam.nn._blocks import (
    ACTIVATIONS,
    FrameBlock,
    FusionTransformer,
    InterFrameBlock,
    Layer,
    VideoPrompts,
    convolution,
    feed_forward,
)
from veilcam.nn._detector import find_person, load_detector
from veilcam.nn._device import (
    DETERMINISTIC_VARIABLE,
    fast_dtype,
    mixed_precision,
    pick_device,
    seeded,
)
from veilcam.nn._hub import (
    IMAGENET,
    fetching,
    load_checkpoint_strictly,
    locate,
    pinned,
    public_name,
    settings_digests,
    torchvision_file,
)
from veilcam.nn._local_weights import locate_weights, located_settings, shareable_settings
from veilcam.nn._pipeline import Pipeline, Stage, as_array
from veilcam.nn._release import Bdq, Code, Erasure, VectorRelease, release_stage, vector_release
