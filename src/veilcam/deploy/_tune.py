"""Adapt the starter to a few clips from the user's own room."""

from pathlib import Path

import numpy as np

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError
from veilcam.core.progress import console, track
from veilcam.data import Row, load_dataset
from veilcam.deploy._fit import WindowSampler, fit, probabilities_over_time
from veilcam.deploy._labelled_clips import ALARMS, IS_ALARM, SHAPE, LabelledClip, rendered_clips
from veilcam.deploy._labels import Meanings, meanings
from veilcam.deploy._starter import save_with_export, starter_output
from veilcam.formats import LIVE_SETTINGS, LiveSettings, Recipe
from veilcam.optics import Optic, create_optic
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.footage import Footage
from veilcam.watch import STARTER

_RECIPE = Recipe(learning_rate=3e-4, batch=24, mixed_precision=True)
_AROUND_PEAK_S = 0.3
_REHEARSAL_SEED = 1


@temporary_frames()
def tune_model(
    data: str | Path,
    *,
    out: str | Path,
    model: str | Path = STARTER,
    simulate: str | None = None,
    labels: Meanings | None = None,
    steps: int = 300,
    episodes: int = 400,
) -> LiveSettings:
    """Adapt the starter model to a few clips from your own room.

    The thresholds stay as they were, so check the result on other clips with `score_model`.

    Args:
        data: A table or folder of short clips labelled `fall`, `fight`, or anything else for what
            should raise no alarm. Trim a fight to its blows; the moment of a fall is found for you.
        out: The folder to write. It serves `watch`, `predict`, `tap` and further tuning.
        model: The folder to start from: the starter, or one from `train_starter` or `tune_model`.
        simulate: An optic to pass clear footage through, such as "film:layers=10". Leave it out
            for footage from the covered camera.
        labels: Other labels that mean an event, as {"fight": "kick,punch"} or with lists.
        steps: The number of training batches.
        episodes: How many rendered episodes are mixed in, so that the model keeps what the clips
            do not show.

    Returns:
        What was written to watch.json.

    >>> live = tune_model("clips", out="tuned", labels={"fight": "kick,punch"})  # doctest: +SKIP
    """
    folder, out = Path(model), Path(out)
    if steps < 1 or episodes < 1:
        raise InputError("Give at least 1 step and 1 episode.")
    output = starter_output(out, "tune", [folder, Path(data)])
    live = LiveSettings.load(folder / LIVE_SETTINGS)
    if live.labels != list(STATES):
        raise InputError(f"{folder}: does not come from the starter. Use `veilcam train` instead.")
    loaded, dataset = ActionModel.load(folder), load_dataset(Path(data))
    optic = create_optic(simulate or "captured")
    if not optic.imaging:
        raise InputError(f"{simulate}: gives no pictures, which this model needs. Use film.")
    events = meanings(dataset, ALARMS, labels)
    for label in sorted({str(row.label) for row in dataset.rows}):
        console.print(f"{label}: is taught as {events.get(label, 'no alarm')}.")
    own = [
        _labelled_clip(loaded, row, optic, events.get(str(row.label)))
        for row in track(dataset.rows, "Reading clips", len(dataset.rows))
    ]
    rehearsed = WindowSampler(
        rendered_clips(_REHEARSAL_SEED, range(episodes), "Rendering episodes")
    )
    fit(loaded, [WindowSampler(own), rehearsed, rehearsed], steps=steps, recipe=_RECIPE)
    # What was measured of the model before no longer holds.
    live = live.model_copy(update={"measured": [], "leakage": {}, "leakage_data": ""})
    return save_with_export(loaded, live, output)


def _labelled_clip(model: ActionModel, row: Row, optic: Optic, event: str | None) -> LabelledClip:
    clip = Footage(row, optic, SHAPE, model.settings.seed).input
    answers = np.isin(STATES, [event]) if event else ~IS_ALARM
    labelled = LabelledClip(clip, np.tile(answers, (len(clip.times), 1)))
    if event == "fall":
        # Nobody marked the moment, so it is taken to be where the model finds a fall likeliest.
        probability = probabilities_over_time(model, labelled)[:, STATES.index(event)]
        peak_s = clip.times[labelled.ends[probability.argmax()]]
        labelled.acceptable[np.abs(clip.times - peak_s) > _AROUND_PEAK_S] = True
    return labelled
