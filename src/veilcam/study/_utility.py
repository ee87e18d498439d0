"""Accuracy on unseen people, beside a classifier that is given one still frame."""

import numpy as np
from sklearn.metrics import confusion_matrix

from veilcam.audit import Tally
from veilcam.formats import Utility
from veilcam.study._splits import Split

# A still frame "gives the label away" if it gets this share of the way from guessing to perfect.
_GIVEAWAY_ADVANTAGE = 0.5


def action_utility(
    split: Split, labels: list[str], predicted: np.ndarray, still_correct: np.ndarray
) -> Utility:
    tested = split.problem.tested
    truth, units = split.problem.classes[tested], split.problem.units[tested]
    accuracy = Tally.of(predicted[tested] == truth, units)
    still = Tally.of(still_correct[tested], units)
    baseline = np.bincount(truth).max() / len(truth)
    return Utility(
        metric="accuracy",
        value=accuracy.value,
        interval=accuracy.interval(),
        baseline=baseline,
        static_control=still.value,
        static_interval=still.interval(),
        still_gives_label_away=bool(
            baseline < 1 and still.value >= baseline + _GIVEAWAY_ADVANTAGE * (1 - baseline)
        ),
        units=len(accuracy.rates),
        unit=split.unit,
        labels=labels,
        confusion=confusion_matrix(truth, predicted[tested], labels=range(len(labels))).tolist(),
    )
