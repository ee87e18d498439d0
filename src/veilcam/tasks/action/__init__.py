"""Recognise actions from the differences between frames, with MSPNet (Liu et al.) or a baseline."""

from veilcam.tasks import Task
from veilcam.tasks.action.options import ActionOptions

TASK = Task(
    options=ActionOptions,
    experiment=f"{__name__}.experiment:ActionExperiment",
    model=f"{__name__}.model:ActionModel",
    hardening=f"{__name__}.hardening:ActionHardening",
    commands=("study", "train", "harden", "table"),
    surfaces={"residual": "what changes between frames"},
)
