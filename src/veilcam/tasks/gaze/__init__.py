"""Estimate where an eye looks, from one image (Vimalkanth and Mitra)."""

from veilcam.tasks import Task
from veilcam.tasks.gaze.levels import LEVELS
from veilcam.tasks.gaze.metric import GAZE_ERROR
from veilcam.tasks.gaze.options import GazeOptions

_SURFACES = {
    "sensor": "what the camera records",
    "embedding": "the model's summary, as numbers",
    "pca-8": "the embedding cut to 8 numbers",
    "bottleneck-8": "8 numbers learnt from the embedding",
    "gaze": "the exact direction",
    "token": "one of 128 rough directions",
    "gaze-residual": "exact minus rough direction",
    "separate-8": "8 numbers from a separate model",
    "published": "one token, after the output policy",
}

TASK = Task(
    options=GazeOptions,
    experiment=f"{__name__}.experiment:GazeExperiment",
    model=f"{__name__}.model:GazeModel",
    hardening=f"{__name__}.hardening:GazeHardening",
    commands=("study", "train", "harden"),
    metric=GAZE_ERROR,
    surfaces={
        name: f"{words} ({LEVELS[name]})" if name in LEVELS else words
        for name, words in _SURFACES.items()
    },
)
