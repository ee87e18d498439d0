"""The tasks: what a camera is asked to recognise.

Each has a package here, which owns its options, pipeline, training and metric, and names them in
its `TASK`. Importing this package, or a task's options, imports no torch.
"""

from veilcam.tasks._metric import ACCURACY
from veilcam.tasks._options import (
    AccuracyOptions,
    BackboneOptions,
    LearningRateOptions,
    MirrorOptions,
    ModelOptions,
    RecipeName,
    SizeOptions,
    StudyOptions,
    TrainingOptions,
)
from veilcam.tasks._task import TASKS, Task, goal_for, option_fields, task_options
