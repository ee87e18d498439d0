"""The metric of a task that states no other."""

from veilcam.formats import Metric

ACCURACY = Metric(
    key="accuracy",
    name="accuracy",
    unit="%",
    threshold_name="accuracy needed",
    baseline="always answering the commonest class",
    control="still frame",
    control_title="One still frame",
    control_text="A classifier is given a single frame. If it does well, the room or the pose "
    "gives the label away, and the model's accuracy says little about motion.",
    control_fault="gives the label away",
    giveaway="A still frame gives the label away with {optic}: the first frame alone gets "
    "{utility.static_control:.0%} right (guessing: {utility.baseline:.0%}). The room, the framing "
    "or the pose differs between labels, so the model's accuracy may not hold elsewhere. Record "
    "every label in the same places.",
    outcome="{utility.value:.0%} of held-out clips get the right label",
    if_useful=" (at least {utility.interval[0]:.0%}; guessing gets {utility.baseline:.0%})",
    if_at_baseline=", which is not clearly above the {utility.baseline:.0%} of guessing",
    if_short=", short of the {goal.threshold:.0%} asked for",
    if_unproven=", but {utility.units} {utility.unit} are too few to show the "
    "{goal.threshold:.0%} asked for: it may be as low as {utility.interval[0]:.1%}",
)
