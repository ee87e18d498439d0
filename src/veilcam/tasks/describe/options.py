"""The options of the describe task."""

from veilcam.formats import Several, option
from veilcam.tasks import AccuracyOptions, BackboneOptions, ModelOptions, SizeOptions


class DescribeOptions(SizeOptions, BackboneOptions, AccuracyOptions, ModelOptions):
    abnormal: Several[str] = option((), "Labels that count as abnormal.", metavar="LABEL")
