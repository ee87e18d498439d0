"""A whole task in one package: name the colour of a scene. This module imports no torch."""

from veilcam.formats import option
from veilcam.tasks import AccuracyOptions, ModelOptions, Task


class ColourOptions(AccuracyOptions, ModelOptions):
    gain: float = option(4.0, "Multiplies the mean colour.", gt=0)


TASK = Task(
    options=ColourOptions,
    experiment="colour_task.model:ColourExperiment",
    model="colour_task.model:ColourModel",
)
