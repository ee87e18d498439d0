"""The mean angle between the estimated and the true gaze."""

from veilcam.formats import Metric

_NOT_SHOWN = ", which is not shown to beat both that and the {goal.threshold:g}° asked for"

GAZE_ERROR = Metric(
    key="degrees",
    name="gaze error",
    less_is_better=True,
    unit="°",
    decimals=1,
    threshold_name="error allowed",
    baseline="always answering the mean gaze",
    control="six numbers",
    control_title="Six summary numbers",
    control_text="A regressor is given only six summary numbers of the picture. If its error "
    "is low, they give the gaze away, and the model's error says little about finer detail.",
    control_fault="gives the gaze away",
    giveaway="Six summary numbers give the gaze away with {optic}: from them alone the error is "
    "{control}. Framing or brightness follows the gaze.",
    outcome="gaze is off by {value} on held-out {utility.unit} (at most "
    "{utility.interval[1]:.1f}°; always answering the mean is off by {baseline})",
    if_useful="",
    if_at_baseline=_NOT_SHOWN,
    if_short=_NOT_SHOWN,
    if_unproven=_NOT_SHOWN,
)
