"""Watch the user's footage once with a network, and judge each alarm at several thresholds."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from scipy.special import expit, logit

from veilcam.core.errors import warn
from veilcam.core.progress import track
from veilcam.data import Row
from veilcam.deploy._event_scores import EventScorer, WatchedFile, _within
from veilcam.deploy._starts import Starts, event_starts, too_sharp, with_rules
from veilcam.deploy.tuning._choice import Trial
from veilcam.deploy.tuning._room import Room
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame, probe
from veilcam.watch import FAULTS, LiveModel

_STEPS = (0, -0.5, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5)  # in log odds, from the threshold in use
_HIGHEST = 0.99
_PART_S = 60.0

Watched = list[list[Starts]]  # by recording and step
Tap = Callable[[Sequence[Row], Iterable[Frame]], Iterable[Frame]]


class Part(NamedTuple):
    """A stretch of footage that is either trained on or held out, as a whole."""

    group: str
    minute: int

    @classmethod
    def at(cls, rows: Sequence[Row], time_s: float) -> "Part":
        return cls(rows[0].group, int(time_s // _PART_S))


def thresholds(in_use: float) -> list[float]:
    """Return those to try, beginning with the one in use.

    >>> thresholds(0.7)
    [0.7, 0.586, 0.75, 0.794, 0.832, 0.864, 0.913, 0.945, 0.966]
    """
    moved = (round(float(expit(logit(in_use) + step)), 3) for step in _STEPS[1:])
    return [in_use, *(value if 0 < value <= _HIGHEST else in_use for value in moved)]


def variants(camera: CameraSettings, tried: Mapping[str, Sequence[float]]) -> list[CameraSettings]:
    """Return settings of which the nth has each event's nth threshold, or else its last."""
    found = [camera] * max(map(len, tried.values()))
    for name, values in tried.items():
        found = [
            with_rules(variant, [name], threshold=values[min(step, len(values) - 1)])
            for step, variant in enumerate(found)
        ]
    return found


def watch_room(room: Room, model: LiveModel, description: str, tap: Tap | None = None) -> Watched:
    """Only the times of alarms are kept. `tap` sees each recording's frames on their way."""
    tried = {name: thresholds(rule.threshold) for name, rule in room.rules.items()}
    watched, clear = [], 0
    for rows in track(
        room.recordings, description * (len(room.recordings) > 1), len(room.recordings)
    ):
        source = str(rows[0].path or room.camera.source)
        settings = variants(room.camera.model_copy(update={"source": source}), tried)
        frames: Iterable[Frame] = room.frames(rows[0])
        if len(room.recordings) == 1:  # which may last a day
            seconds = probe(rows[0].path).duration if rows[0].path else 3600 * (room.hours or 0)
            total = math.ceil((seconds or 0) * model.settings.max_fps)
            frames = track(frames, f"{description}, in frames", total or None)
        frames = tap(rows, frames) if tap else frames
        watched.append(event_starts(model, settings, frames, room.optic))
        clear += watched[-1][0].clear
        if clear > len(room.recordings) / 2:
            raise too_sharp(rows[0].path or room.camera.name)
    return watched


def all_parts(room: Room, watched: Watched) -> set[Part]:
    return {
        Part(rows[0].group, minute)
        for rows, starts in zip(room.recordings, watched, strict=True)
        for minute in range(Part.at(rows, starts[0].seconds).minute + 1)
    }


def warn_of_faults(watched: Watched) -> None:
    for fault in FAULTS:
        if count := sum(fault in starts[0].times_s for starts in watched):
            warn(
                f"{count} of {len(watched)} recordings raise the health event {fault}, so they "
                "say less about the room than their length suggests."
            )


class RoomScorer(EventScorer):
    """Says which rows are caught and where the false alarms lie, by the rules of `score`."""

    def __init__(self, room: Room, event: str) -> None:
        super().__init__(event, room.rules[event], room.events, room.model.settings.window_s)
        self._room = room

    def trials(self, watched: Watched, *, same_weights: bool = True) -> list[Trial]:
        """Return one for each threshold, beginning with the one in use."""
        found: dict[float, Trial] = {}
        for step, threshold in enumerate(thresholds(self._rule.threshold)):
            files = [
                WatchedFile(rows, {None: starts[step]})
                for rows, starts in zip(self._room.recordings, watched, strict=True)
            ]
            # What other weights would have made of a past alarm is not known.
            marks = self._marks(threshold if same_weights else self._rule.threshold)
            found.setdefault(threshold, self._trial(files, threshold, marks))
        return list(found.values())

    def _marks(self, threshold: float) -> list[bool]:
        """Return, for each past alarm that would still start, whether it was marked as false."""
        past = (alarm for alarm in self._room.cleared if alarm.label == self._event)
        return [alarm.false_alarm for alarm in past if threshold < alarm.peak]

    def _trial(self, files: Sequence[WatchedFile], threshold: float, marks: list[bool]) -> Trial:
        caught, missed, false_alarms, events = set(), [], [], 0
        for number, file in enumerate(files):
            truth, starts_s = self._truth(file), file.starts[None].times_s.get(self._event, ())
            raised = {span for span in truth.right if _within([span], starts_s)}
            caught |= {(number, span) for span in raised}
            spans = list(map(self._span, truth.due))
            events += len(spans)
            missed += [Part.at(file.rows, span[0]) for span in spans if span not in raised]
            false_s = set(starts_s) - _within(truth.right, starts_s)
            false_alarms += [Part.at(file.rows, time_s) for time_s in sorted(false_s)]
        return Trial(
            threshold,
            frozenset(caught),
            tuple(missed),
            tuple(false_alarms),
            marked=marks.count(True),
            cleared=marks.count(False),
            events=events,
            hours=self.score(files).hours if files else 0,
        )

    def spans(self, rows: Sequence[Row]) -> list[tuple[float, float]]:
        """Return when the rows of one recording hold the event."""
        return [self._span(row) for row in rows if self._events.get(str(row.label)) == self._event]
