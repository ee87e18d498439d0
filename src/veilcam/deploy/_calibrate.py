"""Make an event's score the probability that it is there, and choose where it raises an alarm."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data import load_dataset
from veilcam.formats import LiveSettings, Rule, Signal
from veilcam.optics import create_optic
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.model import Model
from veilcam.watch import Trigger, log_odds

Trace = tuple[np.ndarray, np.ndarray]  # times and scores

_THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)


def fitted(
    signal: Signal, labels: list[str], probabilities: np.ndarray, present: np.ndarray
) -> Signal:
    """Platt's scaling, with his softened targets, which keep a perfect split from overfitting."""
    odds = log_odds(signal, labels, probabilities)[:, None]
    yes, no = present.sum(), (~present).sum()
    targets = np.where(present, (yes + 1) / (yes + 2), 1 / (no + 2))
    regression = LogisticRegression(C=1e4).fit(
        np.concatenate([odds, odds]),
        np.repeat([1, 0], len(odds)),
        np.concatenate([targets, 1 - targets]),
    )
    slope, offset = float(regression.coef_[0, 0]), float(regression.intercept_[0])
    if not (yes and no and slope > 0):
        warn(f"{', '.join(signal.labels)}: is not told apart here, so it stays uncalibrated.")
        return signal
    return signal.model_copy(update={"slope": round(slope, 4), "offset": round(offset, 4)})


def alarmed(rule: Rule, traces: Iterable[Trace]) -> int:
    """How many of the traces raise the event."""
    return sum(any(map(Trigger(rule).update, *trace)) for trace in traces)


def quietest_needed(rule: Rule, ordinary: Sequence[Trace], fraction: float) -> Rule:
    """The lowest threshold at which no more than `fraction` of the ordinary traces raise it."""
    for threshold in _THRESHOLDS:
        rule = rule.model_copy(update={"threshold": threshold})
        if alarmed(rule, ordinary) <= fraction * len(ordinary):
            break
    return rule


def fitted_on_rows(
    settings: LiveSettings, model: Model[Any], data: Path, *, simulate: bool
) -> LiveSettings:
    """Every window of a row is taken to show the row's label."""
    if settings.leaving:
        raise InputError("This model is calibrated already. Use `veilcam tune` to adapt it.")
    if not (simulate or model.optic.imaging):
        raise InputError(f"{data}: names pictures, and the model takes readings. Add --simulate.")
    dataset, optic = load_dataset(data), model.optic if simulate else create_optic("captured")
    found = [
        model.window_scores(Footage(row, optic, model.architecture, model.settings.seed).input)
        for row in track(dataset.rows, "Calibrating", len(dataset.rows))
    ]
    truth = np.repeat([str(row.label) for row in dataset.rows], list(map(len, found)))
    events = {
        label: fitted(signal, settings.labels, np.concatenate(found), truth == label)
        for label, signal in settings.events.items()
    }
    return settings.model_copy(
        update={"events": events, "calibration": f"{len(dataset.rows):,} rows"}
    )
