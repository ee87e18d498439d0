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
from veilcam.deploy._fit import Windows, fit, shares_over_time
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
# Of episodes without the event. Most are of what looks likest a fall, so life gives fewer.
_FALSE_SHARES = {"fall": 0.004, "fight": 0.001}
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
    """Render episodes, train a model for fall, fight and presence on them, and export it."""
    out = Path(out)
    if episodes < _HELD_OUT or steps < 1 or seed < 0:
        raise InputError(f"Give at least {_HELD_OUT} episodes, 1 step, and a seed of 0 or more.")
    output = output_of_both(out, "starter")
    taught = rendered_clips(seed, range(episodes), "Rendering episodes")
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
    fit(model, [Windows(taught)], steps=steps, recipe=_RECIPE)
    live = live_settings(model, _calibrated_events(model, held_out))
    calibration = f"{len(held_out)} rendered episodes"
    live = live.model_copy(
        update={"hop_s": 0.75 * STEP_S, "leaving": "leaving", "calibration": calibration}
    )
    return save_both(model, live, output)


def output_of_both(out: Path, command: str, inputs: Iterable[Path] = ()) -> Output:
    def earlier() -> list[str]:
        names = ActionModel.files_in(out)
        if ModelSettings.load(out / names[0]).labels != list(STATES):
            return []
        return [*names, LIVE_SETTINGS, LIVE_NETWORK]

    return Output.folder(out, command, inputs=inputs, recognise=earlier)


def save_both(model: ActionModel, live: LiveSettings, output: Output) -> LiveSettings:
    """One folder that serves `watch`, and also `predict`, `tap` and `tune`."""
    with output.writing() as draft:
        model.write(draft)
        return write_live(model, live, draft)


def _calibrated_events(model: ActionModel, lessons: list[LabelledClip]) -> dict[str, Signal]:
    labels = list(STATES)
    shares = [shares_over_time(model, one) for one in track(lessons, "Calibrating", len(lessons))]
    right = np.concatenate([one.right[one.ends] for one in lessons])
    events = {}
    for name, signal in _EVENTS.items():
        own = np.isin(STATES, signal.labels)
        may, may_not = right @ own, right @ ~own
        settled = may != may_not
        signal = fitted(signal, labels, np.concatenate(shares)[settled], may[settled])
        if name in _FALSE_SHARES:
            ordinary, with_event = [], []
            for lesson, found in zip(lessons, shares, strict=True):
                trace = lesson.clip.times[lesson.ends], calibrated(signal, labels, found)
                if not lesson.right[:, own].any():
                    ordinary.append(trace)
                elif not lesson.right[:, ~own].any(1).all():
                    with_event.append(trace)
            rule = quietest_needed(signal.rule, ordinary, _FALSE_SHARES[name])
            signal = signal.model_copy(update={"rule": rule})
            console.print(
                f"{name}: from {rule.threshold}, it is raised in {alarmed(rule, with_event)} of "
                f"{len(with_event)} rendered episodes with one, and {alarmed(rule, ordinary)} of "
                f"{len(ordinary)} without."
            )
        events[name] = signal
    return events
