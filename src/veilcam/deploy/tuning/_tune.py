"""`tune`: try new thresholds and weights on one room, and write the best that does no harm."""

import math
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from veilcam.core.addresses import is_live
from veilcam.core.errors import InputError, warn
from veilcam.deploy._chosen_camera import chosen_camera
from veilcam.deploy._labels import Meanings
from veilcam.deploy.starter._train import starter_output
from veilcam.deploy.tuning._room import Room
from veilcam.deploy.tuning._search import search
from veilcam.formats import LIVE_NETWORK, LIVE_READINGS, LIVE_SETTINGS, LiveSettings, Rule, Tuning
from veilcam.formats.watch import CameraSettings, WatchSettings
from veilcam.formats.watch.reading import read_settings, without_secrets
from veilcam.tasks.action.model import ActionModel
from veilcam.watch import PERSON_DOWN, LiveModel, exported


def tune_model(
    data: str | Path,
    *,
    out: str | Path,
    settings: str | Path | None = None,
    camera: str | None = None,
    hours: float | None = None,
    model: str | Path | None = None,
    simulate: str | None = None,
    labels: Meanings | None = None,
    steps: int = 300,
    episodes: int = 400,
) -> LiveSettings:
    """Adapt a model to your room, from its footage and from alarms that were marked as false.

    A change is kept only if it makes fewer errors in your room, loses none of your falls and at
    most 5% of some rendered ones, and raises no more false alarms. Otherwise the model is written
    unchanged. No frame is stored.

    Args:
        data: Recordings that are labelled as for `score_model`; or a recording or a folder of them
            without labels, which is taken to hold no fall; or the settings file or the camera that
            `watch` was given, for the alarms that were marked there.
        out: The folder to write. It serves whatever `model` serves, and further tuning.
        settings: The TOML file of `watch`, whose model, optic, zones, rules and marked alarms then
            apply to the recordings.
        camera: The name of the camera, if that file has several.
        hours: Watch the camera itself for so long, and take that as ordinary life.
        model: The folder to start from. By default, the camera's model, or else the starter.
        simulate: An optic to pass clear footage through, such as "film:layers=10". Leave it out
            for footage from the covered camera.
        labels: Other labels that mean an event, as {"fight": "kick,punch"} or with lists. Those
            under "none" are harmless.
        steps: The number of training batches, if there are enough labelled falls to try new
            weights.
        episodes: How many rendered episodes that training rehearses, so that the model keeps what
            your footage does not show.

    Returns:
        What was written to watch.json. The last item of its `tuned` is this run's report.

    >>> live = tune_model("clips", out="tuned")  # doctest: +SKIP
    >>> live.tuned[-1].changed  # doctest: +SKIP
    'thresholds'
    """
    if steps < 1 or episodes < 1:
        raise InputError("Give at least 1 step and 1 episode.")
    with without_secrets(), TemporaryDirectory() as scratch:
        monitor, chosen, footage = _inputs(str(data), settings, camera)
        if hours is not None and not (monitor and 0 < hours < math.inf):
            raise InputError("--hours takes a number above 0, and a camera or its settings file.")
        source = Path(model) if model else chosen.model
        folder = exported(source)
        inputs = [folder, *filter(None, [source, footage])]
        output = starter_output(Path(out), "tune", inputs)
        chosen = chosen.model_copy(update={"simulate": simulate or chosen.simulate})
        room = Room(chosen, LiveModel(folder))
        if not room.rules:
            raise InputError(f"{source or folder}: has no alarm that is on. Set events.NAME.alarm.")
        if footage:
            room.add_footage(footage, labels)
        if hours:
            room.add_camera(hours)
        if monitor:
            room.add_cleared(monitor)
        if not (room.recordings or any(alarm.false_alarm for alarm in room.cleared)):
            raise InputError(
                f"{data}: no alarm of this model has been marked as false. Mark some, name "
                "recordings, or add --hours 24 to watch the camera."
            )
        tuning = search(room, folder, Path(scratch), steps=steps, episodes=episodes)
        best = Path(scratch) if tuning.changed == "weights" else folder
        live = _with_tuning(LiveSettings.load(best / LIVE_SETTINGS), tuning, chosen)
        with output.writing() as draft:
            for name in _model_files(best):
                shutil.copyfile(best / name, draft / name)
            live.save(draft / LIVE_SETTINGS)
        return live


def _inputs(
    data: str, settings: str | Path | None, name: str | None
) -> tuple[WatchSettings | None, CameraSettings, Path | None]:
    """Return the monitor's settings, its camera, and the footage."""
    if not (is_live(data) and not Path(data).exists()) and Path(data).suffix.lower() != ".toml":
        return *chosen_camera(settings, name), Path(data)
    if settings:
        raise InputError(f"{data}: is not footage, so it takes no --settings. Name one of them.")
    if is_live(data):
        monitor = read_settings(data, {})
        return monitor, monitor.camera[0], None
    return *chosen_camera(data, name), None


def _model_files(folder: Path) -> Sequence[str]:
    names = [LIVE_NETWORK, *[LIVE_READINGS] * (folder / LIVE_READINGS).exists()]
    return names + (ActionModel.files_in(folder) if (folder / "model.json").exists() else [])


def _with_tuning(live: LiveSettings, tuning: Tuning, camera: CameraSettings) -> LiveSettings:
    live = live.model_copy(deep=True)
    rules: Mapping[str, Rule | None] = {
        PERSON_DOWN: live.down,
        **{name: signal.rule for name, signal in live.events.items()},
    }
    for name, event in tuning.events.items():
        if event.after.threshold != event.before.threshold and (rule := rules[name]):
            rule.threshold = event.after.threshold
            if name in camera.events and "threshold" in camera.events[name].model_fields_set:
                warn(
                    f"the settings file's events.{name}.threshold wins over the model's. Remove "
                    f"it, or set it to {rule.threshold:g}."
                )
    live.tuned.append(tuning)
    if tuning.changed != "nothing":  # what was measured of the model no longer holds
        live.measured, live.figures = [], {}
    if tuning.changed == "weights":
        live.leakage, live.leakage_data = {}, ""
    return live
