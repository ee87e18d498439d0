"""Run `watch`'s own chain over labelled recordings: events caught, delay, and false alarms."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from veilcam.audit import Tally
from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import warn
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.data import Row, load_dataset
from veilcam.deploy._labels import Meanings, meanings
from veilcam.deploy._simulator import simulator
from veilcam.formats import Estimate, EventScore, LiveScores, LiveSettings, Point
from veilcam.media import Frame
from veilcam.watch import (
    FAULTS,
    FILM_REMOVED,
    Camera,
    CameraSettings,
    EventDetector,
    LiveModel,
    Simulator,
    exported,
)

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


class _WatchedFile(NamedTuple):
    """A file's rows and length, and when each event began in it."""

    rows: Sequence[Row]
    seconds: float
    # By threshold, where None is the model's own, and by event.
    starts_s: Mapping[tuple[float | None, str], list[float]]


@temporary_frames()
def score_model(
    data: str | Path,
    *,
    model: str | Path | None = None,
    simulate: str | None = None,
    labels: Meanings | None = None,
) -> LiveScores:
    """Watch labelled recordings as `watch` would, and count events caught and false alarms.

    A row whose label names an event holds one such event, and the rest of its file holds none. An
    alarm counts for the row from its start until one window after its end.

    Args:
        data: A table or folder of labelled recordings.
        model: The folder of an action model or of its export. By default, the starter.
        simulate: An optic to pass clear footage through, such as "film:layers=10". Leave it out
            for footage from the covered camera.
        labels: Other labels that mean an event, as {"fight": "kick,punch"} or with lists.

    Returns:
        In `events`, each event's figures: at the model's own threshold (`chosen`), and at eight
        thresholds from 0.1 to 0.99 (`points`).

    >>> scores = score_model("recordings", simulate="film:layers=10")  # doctest: +SKIP
    >>> caught = scores.events["fall"].chosen.caught  # doctest: +SKIP
    """
    live, dataset = LiveModel(exported(Path(model) if model else None)), load_dataset(Path(data))
    signals = live.settings.events
    events = meanings(dataset, signals, labels)
    if not events:
        warn(
            f"no label is one of {', '.join(signals)}, so every alarm counts as false.", about=data
        )
    by_file = defaultdict(list)
    for row in dataset.rows:
        by_file[row.path].append(row)
    optic = simulator(simulate, live.settings) if simulate else None
    files = [
        _watch(live, rows, optic) for rows in track(by_file.values(), "Watching", len(by_file))
    ]
    if unwatched := sum(len(file.rows) for file in files if (None, FILM_REMOVED) in file.starts_s):
        warn(
            f"{unwatched} rows are too sharp to analyse. Clear footage needs --simulate.",
            about=data,
        )
    for fault in sorted(set(FAULTS) - {FILM_REMOVED}):
        if count := sum((None, fault) in file.starts_s for file in files):
            warn(
                f"{count} of {len(files)} recordings raise the health event {fault}, so events "
                "may be missed in them. They are counted like the others.",
                about=data,
            )
    return LiveScores(
        data=dataset.name,
        optic=shareable_spec(simulate or "captured"),
        events={
            name: _EventScorer(name, events, files, live.settings).score()
            for name, signal in signals.items()
            if signal.rule.alarm or name in events.values()
        },
        unwatched_rows=unwatched,
    )


def _watch(model: LiveModel, rows: Sequence[Row], optic: Simulator | None) -> _WatchedFile:
    """Watch the whole file once, with an event detector for each threshold."""
    camera = Camera(CameraSettings(source=str(rows[0].path)), model, optic)
    detectors: dict[float | None, EventDetector] = {None: camera.detector}
    for threshold in _THRESHOLDS:
        changes = {name: {"threshold": threshold} for name in model.settings.events}
        settings = CameraSettings.model_validate({"source": "-", "events": changes})
        detectors[threshold] = EventDetector(model.settings, settings)
    starts_s, seconds = defaultdict(list), 0.0
    for frame in camera.source.frames(threading.Event()):
        assert isinstance(frame, Frame)
        observation, seconds = camera.observe(frame), frame.time
        for threshold_or_own, detector in detectors.items():
            for event in detector.see(observation):
                if event.type == "start":
                    starts_s[threshold_or_own, event.label].append(event.time)
    return _WatchedFile(rows, seconds, dict(starts_s))


class _EventScorer:
    """Compares the times at which one event was raised with the rows that hold it."""

    def __init__(
        self,
        event: str,
        events: Mapping[str, str],
        files: Sequence[_WatchedFile],
        model: LiveSettings,
    ) -> None:
        self._event, self._files = event, files
        self._labels = {label for label, meant in events.items() if meant == event}
        self._grace_s = model.window_s  # an alarm may follow its event by a window
        self._threshold = model.events[event].rule.threshold
        self._hours = sum(file.seconds - self._covered_s(file) for file in files) / 3600

    def score(self) -> EventScore:
        chosen, caught = self._point(None)
        rows = [row for file in self._files for row in file.rows]
        groups = np.array([row.group for row in rows if row.label in self._labels])
        rate = None
        if chosen.false_alarms_per_hour is not None:  # Garwood's exact interval for a count
            count = chosen.false_alarms
            low = chi2.ppf(0.025, 2 * count) / 2 if count else 0
            interval = (low / self._hours, chi2.ppf(0.975, 2 * count + 2) / 2 / self._hours)
            rate = Estimate(value=chosen.false_alarms_per_hour, interval=interval)
        return EventScore(
            events=len(groups),
            other_rows=len(rows) - len(groups),
            hours=self._hours,
            chosen=chosen,
            caught=Tally.of(np.array(caught), groups).estimate() if caught else None,
            false_alarms_per_hour=rate,
            points=[self._point(threshold)[0] for threshold in _THRESHOLDS],
        )

    def _point(self, threshold: float | None) -> tuple[Point, list[bool]]:
        """Return the figures at one threshold, and whether each labelled event was caught."""
        delays_s, false_alarms, rows_alarmed = [], 0, 0
        for file in self._files:
            starts_s = file.starts_s.get((threshold, self._event), [])
            false_s = set(starts_s)
            for row in file.rows:
                if row.label in self._labels:
                    within_s = list(self._within(row, starts_s))
                    delays_s.append(within_s[0] - (row.start or 0) if within_s else math.inf)
                    false_s -= set(within_s)
            false_alarms += len(false_s)
            others = (row for row in file.rows if row.label not in self._labels)
            rows_alarmed += sum(bool(list(self._within(row, false_s))) for row in others)
        caught = list(map(math.isfinite, delays_s))
        point = Point(
            threshold=threshold or self._threshold,
            caught=sum(caught),
            delay_s=median(filter(math.isfinite, delays_s)) if any(caught) else None,
            false_alarms=false_alarms,
            false_alarms_per_hour=false_alarms / self._hours if self._hours > 0 else None,
            rows_alarmed=rows_alarmed,
        )
        return point, caught

    def _within(self, row: Row, times_s: Iterable[float]) -> Iterator[float]:
        begin_s, end_s = self._span(row)
        return (time_s for time_s in times_s if begin_s <= time_s <= end_s)

    def _span(self, row: Row) -> tuple[float, float]:
        return row.start or 0, math.inf if row.end is None else row.end + self._grace_s

    def _covered_s(self, file: _WatchedFile) -> float:
        """Return the time in which an alarm would be right. Rows may overlap."""
        total_s = reached_s = 0.0
        spans = sorted(self._span(row) for row in file.rows if row.label in self._labels)
        for begin_s, end_s in spans:
            end_s = min(end_s, file.seconds)
            total_s += max(0, end_s - max(begin_s, reached_s))
            reached_s = max(reached_s, end_s)
        return total_s
