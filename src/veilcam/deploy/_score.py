"""Run `watch`'s own chain over labelled recordings: events caught, delay, and false alarms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import warn
from veilcam.core.progress import console, track
from veilcam.core.shareable import shareable_spec
from veilcam.data import Dataset, load_dataset
from veilcam.deploy._chosen_camera import chosen_camera
from veilcam.deploy._event_scores import EventScorer, WatchedFile
from veilcam.deploy._labels import HARMLESS, Meanings, meanings
from veilcam.deploy._simulator import simulator
from veilcam.deploy._starts import event_starts, too_sharp, with_rules
from veilcam.formats import LiveScores, Rule
from veilcam.formats.watch import CameraSettings
from veilcam.watch import FAULTS, FILM_REMOVED, PERSON_DOWN, EventDetector, LiveModel, exported

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_LYING_SOMEWHERE = ("lie", "lying", "lay", "laying")


@temporary_frames()
def score_model(
    data: str | Path,
    *,
    settings: str | Path | None = None,
    camera: str | None = None,
    model: str | Path | None = None,
    simulate: str | None = None,
    labels: Meanings | None = None,
) -> LiveScores:
    """Watch labelled recordings as `watch` would, and count events caught and false alarms.

    A row whose label names an event holds one such event, and the rest of its file holds none. An
    alarm counts for the row from its start until one window after its end. A `person-down` that
    follows a labelled fall is not false.

    Args:
        data: A table or folder of labelled recordings.
        settings: The TOML file of `watch`, whose model, optic, zones and rules then apply.
        camera: The name of the camera that made the recordings, if that file has several.
        model: The folder of an action model or of its export. By default, the camera's model, or
            else the starter.
        simulate: An optic to pass clear footage through, such as "film:layers=10". Leave it out
            for footage from the covered camera.
        labels: Other labels that mean an event, as {"fight": "kick,punch"} or with lists. Those
            under "none" are harmless.

    Returns:
        In `events`, each event's figures: at the threshold in use (`chosen`), and at eight
        thresholds from 0.1 to 0.99 (`points`). If the camera has zones, `without_zones` has the
        same figures without them.

    >>> scores = score_model("recordings", simulate="film:layers=10")  # doctest: +SKIP
    >>> caught = scores.events["fall"].chosen.caught  # doctest: +SKIP
    """
    chosen = chosen_camera(settings, camera)[1]
    live = LiveModel(exported(Path(model) if model else chosen.model))
    dataset, simulate = load_dataset(Path(data)), simulate or chosen.simulate
    rules = EventDetector(live.settings, chosen).rules
    events = meanings(dataset, rules, labels, [name for name, rule in rules.items() if rule.alarm])
    _tell_meanings(dataset, events, rules, labels or {})
    scorers = {
        name: EventScorer(name, rule, events, live.settings.window_s)
        for name, rule in rules.items()
        if (rule.alarm and rule.enabled) or name in events.values()
    }
    views = [with_rules(chosen, scorers, enabled=True)]
    if chosen.ignore or chosen.mask:
        views.append(views[0].model_copy(update={"ignore": (), "mask": ()}))
    watched = _watch(dataset, live, views, list(scorers), simulate)
    unwatched = _warn_of_faults(watched[0], data)
    as_set, *unzoned = (
        {name: scorer.score(files) for name, scorer in scorers.items()} for files in watched
    )
    return LiveScores(
        data=dataset.name,
        optic=shareable_spec(simulate or "captured"),
        events=as_set,
        without_zones=unzoned[0] if unzoned else None,
        unwatched_rows=unwatched,
    )


def _watch(
    dataset: Dataset,
    model: LiveModel,
    views: Sequence[CameraSettings],
    events: Sequence[str],
    simulate: str | None,
) -> list[list[WatchedFile]]:
    """Return for each view what it raises in each file. Every file is read once."""
    by_file = defaultdict(list)
    for row in dataset.rows:
        by_file[row.path].append(row)
    variants = [
        with_rules(view, events, threshold=threshold) if threshold else view
        for view in views
        for threshold in (None, *_THRESHOLDS)
    ]
    optic = simulator(simulate, model.settings) if simulate else None
    watched: list[list[WatchedFile]] = [[] for _ in views]
    clear = 0
    for path, rows in track(by_file.items(), "Watching", len(by_file)):
        placed = [variant.model_copy(update={"source": str(path)}) for variant in variants]
        starts = iter(event_starts(model, placed, simulate=optic))
        for files in watched:
            files.append(WatchedFile(rows, {one: next(starts) for one in (None, *_THRESHOLDS)}))
        clear += watched[0][-1].starts[None].clear
        if not simulate and clear > len(by_file) / 2:
            raise too_sharp(dataset.source)
    return watched


def _tell_meanings(
    dataset: Dataset, events: Mapping[str, str], rules: Mapping[str, Rule], given: Meanings
) -> None:
    source = dataset.source
    if not events:
        warn(
            f"no label is one of {', '.join(rules)}, so every alarm counts as false.", about=source
        )
    for label, event in sorted(events.items()):
        if label != event:
            console.print(f"{label}: counts as {event}.", markup=False)
    for event in sorted(set(events.values())):
        if not rules[event].enabled:
            warn(
                f"{event} is scored as if it were on, but watch raises it only with "
                f"events.{event}.enabled = true."
            )
    harmless = {str(row.label) for row in dataset.rows} - events.keys()
    for label in sorted(harmless) if PERSON_DOWN in rules and HARMLESS not in given else ():
        if label.casefold() in _LYING_SOMEWHERE:
            warn(
                f"the label {label!r} counts as lying on a bed or a sofa. If it is the floor, add "
                f"--label {PERSON_DOWN}={label}.",
                about=source,
            )


def _warn_of_faults(files: Sequence[WatchedFile], data: str | Path) -> int:
    """Return the number of rows in files that were not analysed throughout."""
    raised = {
        fault: [file for file in files if fault in file.starts[None].times_s] for fault in FAULTS
    }
    if unwatched := sum(len(file.rows) for file in raised.pop(FILM_REMOVED)):
        warn(
            f"{unwatched} rows are in recordings that are too sharp to analyse, wholly or in part. "
            "Events there count as missed.",
            about=data,
        )
    for fault, affected in sorted(raised.items()):
        if affected:
            warn(
                f"{len(affected)} of {len(files)} recordings raise the health event {fault}, so "
                "events may be missed in them. They are counted like the others.",
                about=data,
            )
    return unwatched
