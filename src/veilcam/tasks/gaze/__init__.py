"""Estimate where an eye looks, from one image (Vimalkanth and Mitra)."""

from veilcam.tasks import Task
from veilcam.tasks.gaze.metric import GAZE_ERROR
from veilcam.tasks.gaze.options import GazeOptions

TASK = Task(
    options=GazeOptions,
    experiment=f"{__name__}.experiment:GazeExperiment",
    model=f"{__name__}.model:GazeModel",
    hardening=f"{__name__}.hardening:GazeHardening",
    commands=("study", "train", "harden"),
    metric=GAZE_ERROR,
    surfaces={
        "embedding": "the autoencoder's class token",
        "pca-8": "8 components of the embedding",
        "bottleneck-8": "8-D, on the frozen backbone",
        "gaze": "continuous yaw and pitch",
        "token": "one of 16 \N{MULTIPLICATION SIGN} 8 gaze bins",
        "gaze-residual": "gaze minus its bin's centre",
        "separate-8": "8-D, from a separate network",
        "published": "one token, after the output policy",
    },
)
