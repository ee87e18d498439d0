"""The options of the describe task."""

from veilcam.formats import Several, option
from veilcam.tasks import (
    AccuracyOptions,
    BackboneOptions,
    LearningRateOptions,
    ModelOptions,
    SizeOptions,
)


class DescribeOptions(
    LearningRateOptions, SizeOptions, BackboneOptions, AccuracyOptions, ModelOptions
):
    abnormal: Several[str] = option((), "Labels that count as abnormal.", metavar="LABEL")
