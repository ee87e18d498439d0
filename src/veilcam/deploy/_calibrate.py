"""Make an event's score the probability that it is there, and choose where it raises an alarm."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data import load_dataset
from veilcam.formats import LiveSettings, Signal
from veilcam.models import looks_clear
from veilcam.optics import create_optic
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.model import Model
from veilcam.watch import log_odds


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


def fitted_on_rows(
    settings: LiveSettings, model: Model[Any], data: Path, *, simulate: bool
) -> LiveSettings:
    """Every window of a row is taken to show the row's label."""
    if settings.leaving or settings.streaming:
        raise InputError("This model is calibrated already. Use `veilcam tune` to adapt it.")
    if not (simulate or model.optic.imaging):
        raise InputError(f"{data}: names pictures, and the model takes readings. Add --simulate.")
    dataset, optic = load_dataset(data), model.optic if simulate else create_optic("captured")
    sees_clear = simulate or "clean" in model.settings.augment
    if not sees_clear and looks_clear(dataset.rows, model.optic):
        raise InputError(
            f"{data}: looks like clear footage, and the model was trained behind "
            f"{model.settings.optic}. Add --simulate to pass it through that optic."
        )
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
