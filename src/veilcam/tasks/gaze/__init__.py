"""Estimate where an eye looks, from one picture (Vimalkanth and Mitra)."""

from veilcam.tasks import Task
from veilcam.tasks.gaze.options import GazeOptions

TASK = Task(
    options=GazeOptions,
    experiment=f"{__name__}.experiment:GazeExperiment",
    model=f"{__name__}.model:GazeModel",
    hardening=f"{__name__}.hardening:GazeHardening",
    commands=("study", "train", "harden"),
)
