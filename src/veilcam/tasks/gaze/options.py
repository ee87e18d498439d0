"""The options of the gaze task."""

from veilcam.formats import option
from veilcam.tasks import MirrorOptions, ModelOptions


class GazeOptions(MirrorOptions, ModelOptions):
    max_degrees: float = option(
        10.0, "The gaze error that counts as useful.", gt=0, not_for=["train"]
    )

    @property
    def threshold(self) -> float:
        return self.max_degrees
