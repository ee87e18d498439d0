"""The starter model: trained, calibrated and given its thresholds on rendered scenes alone."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError
from veilcam.core.progress import console, track
from veilcam.deploy._calibrate import alarmed, fitted, quietest_needed
from veilcam.deploy._export import live_settings, write_live
from veilcam.deploy._fit import WindowSampler, fit, probabilities_over_time
from veilcam.deploy._labelled_clips import MODEL, STEP_S, WINDOW_S, LabelledClip, rendered_clips
from veilcam.formats import (
    LIVE_NETWORK,
    LIVE_SETTINGS,
    LiveSettings,
    ModelSettings,
    Recipe,
    Rule,
    Signal,
)
from veilcam.optics import create_optic
from veilcam.outputs import Output
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.watch import calibrated

_OPTIC = "film:layers=10"
_RECIPE = Recipe(learning_rate=3e-3, batch=32, mixed_precision=True)
_HELD_OUT = 6  # one episode for so many that are trained on
_FIRST_HELD_OUT = 2**30
# The fraction of episodes without the event that may raise it. Most of them are made to look like
# a fall, so ordinary life gives fewer false alarms.
_FALSE_ALARM_RATES = {"fall": 0.004, "fight": 0.001}
_EVENTS = {
    "fall": Signal(labels=["fall"], ends="on movement", rule=Rule(min_s=0.1, alarm=True)),
    "fight": Signal(labels=["fight"], rule=Rule(min_s=0.5, alarm=True)),
    "presence": Signal(
        labels=[state for state in STATES if state != "still"],
        ends="on leaving",
        rule=Rule(threshold=0.95, min_s=0.6, cooldown_s=0),
    ),
}


@temporary_frames()
def train_starter(
    *, out: str | Path, episodes: int = 6000, steps: int = 10_000, seed: int = 0
) -> LiveSettings:
    """Render episodes, train a model for fall, fight and presence on them, and export it.

    With the defaults, this takes over an hour of one core.

    Args:
        out: The folder to write. It serves `watch`, `predict`, `tap` and `tune_model`.
        episodes: How many episodes of a few seconds to train on, at least 6. A sixth as many
            again are rendered to calibrate the scores and set the thresholds.
        steps: The number of training batches.
        seed: Fixes the episodes, their films and the training.

    Returns:
        What was written to watch.json, which includes each event's threshold.

    >>> live = train_starter(out="starter", episodes=600, steps=1000)  # doctest: +SKIP
    """
    out = Path(out)
    if episodes < _HELD_OUT or steps < 1 or seed < 0:
        raise InputError(f"Give at least {_HELD_OUT} episodes, 1 step, and a seed of 0 or more.")
    output = starter_output(out, "starter")
    training = rendered_clips(seed, range(episodes), "Rendering episodes")
    others = range(_FIRST_HELD_OUT, _FIRST_HELD_OUT + episodes // _HELD_OUT)
    held_out = rendered_clips(seed, others, "Rendering episodes to calibrate on")
    optic = create_optic(_OPTIC)
    settings = ModelSettings(
        model=MODEL,
        task="action",
        labels=list(STATES),
        optic=_OPTIC,
        resolved_optic=optic.spec,
        seed=seed,
        window_s=WINDOW_S,
        step_s=STEP_S,
        mirror=True,
        recipe=_RECIPE,
        steps=steps,
        version=version("veilcam"),
    )
    model = ActionModel.create(settings, optic, seed)
    fit(model, [WindowSampler(training)], steps=steps, recipe=_RECIPE)
    live = live_settings(model, _calibrated_events(model, held_out))
    calibration = f"{len(held_out)} rendered episodes"
    live = live.model_copy(
        update={"hop_s": 0.75 * STEP_S, "leaving": "leaving", "calibration": calibration}
    )
    return save_with_export(model, live, output)


def starter_output(out: Path, command: str, inputs: Iterable[Path] = ()) -> Output:
    """Claim `out` for a model and its export. Only an earlier such pair may be replaced."""

    def earlier() -> list[str]:
        names = ActionModel.files_in(out)
        if ModelSettings.load(out / names[0]).labels != list(STATES):
            return []
        return [*names, LIVE_SETTINGS, LIVE_NETWORK]

    return Output.folder(out, command, inputs=inputs, recognise=earlier)


def save_with_export(model: ActionModel, live: LiveSettings, output: Output) -> LiveSettings:
    """Write one folder that serves `watch`, and also `predict`, `tap` and `tune`."""
    with output.writing() as draft:
        model.write(draft)
        return write_live(model, live, draft)


def _calibrated_events(model: ActionModel, clips: list[LabelledClip]) -> dict[str, Signal]:
    """Calibrate each event's score on held-out `clips`, and choose each alarm's threshold."""
    labels = list(STATES)
    outputs = [
        probabilities_over_time(model, clip) for clip in track(clips, "Calibrating", len(clips))
    ]
    acceptable = np.concatenate([clip.acceptable[clip.ends] for clip in clips])
    events = {}
    for name, signal in _EVENTS.items():
        own = np.isin(STATES, signal.labels)
        may, may_not = acceptable @ own, acceptable @ ~own
        unambiguous = may != may_not
        signal = fitted(signal, labels, np.concatenate(outputs)[unambiguous], may[unambiguous])
        if name in _FALSE_ALARM_RATES:
            ordinary, with_event = [], []
            for labelled, probabilities in zip(clips, outputs, strict=True):
                scores = calibrated(signal, labels, probabilities)
                trace = labelled.clip.times[labelled.ends], scores
                if not labelled.acceptable[:, own].any():
                    ordinary.append(trace)
                elif not labelled.acceptable[:, ~own].any(1).all():
                    with_event.append(trace)
            rule = quietest_needed(signal.rule, ordinary, _FALSE_ALARM_RATES[name])
            signal = signal.model_copy(update={"rule": rule})
            console.print(
                f"{name}: from {rule.threshold}, it is raised in {alarmed(rule, with_event)} of "
                f"{len(with_event)} rendered episodes with one, and {alarmed(rule, ordinary)} of "
                f"{len(ordinary)} without."
            )
        events[name] = signal
    return events
