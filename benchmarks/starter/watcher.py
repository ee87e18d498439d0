"""Run `watch`'s own chain on a side's footage, as `score` does."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from endings import ending
from footage import Rendered, Video
from sides import INTERACTIONS, clips, daily_takes

from veilcam.core.progress import track
from veilcam.data import Row
from veilcam.deploy import event_starts, with_rules
from veilcam.formats.watch import CameraSettings
from veilcam.synth import episodes
from veilcam.watch import PERSON_DOWN, EventDetector

THRESHOLDS = (None, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)  # None is the model's own
HOLD_S, ROOM_S = 40.0, 600
_MOST_UP = 0.1  # of the rule's wait, in which someone who is truly down may have been off the floor


class Watched(NamedTuple):
    """What was raised in one recording, by threshold."""

    rows: list[Row]  # one, or none for rendered footage
    starts: dict
    name: str
    held: dict | None = None  # the same, with the last frame held
    ends: str = "unclear"


class Watcher:
    """Every alarm is switched on, so that one which is a choice is measured too."""

    def __init__(self, model, data, side, cache_folder):
        self.model, self._data, self._side = model, data, side
        self._footage = (model.settings.max_fps, cache_folder)
        camera = CameraSettings(source="webcam")  # never opened
        rules = EventDetector(model.settings, camera).rules
        self.alarms = {name: rule for name, rule in rules.items() if rule.alarm}
        camera = with_rules(camera, self.alarms, enabled=True)
        self._variants = [
            with_rules(camera, self.alarms, threshold=threshold) if threshold else camera
            for threshold in THRESHOLDS
        ]

    def videos(self, folders, conditions, hold):
        """Return the clips by condition. Each is decoded once, if at all."""
        found = defaultdict(list)
        rows = [(one, row) for one in folders for row in clips(self._data, one, self._side)]
        for folder, row in track(rows, ", ".join(folders), len(rows)):
            name = f"{folder}/{row.path.stem}"
            video, ends = Video(row.path, name, *self._footage), ending(name, row.label)
            held = hold and folder != INTERACTIONS and ends != "unclear"
            for condition in conditions:
                starts = self._starts(video.frames(condition, HOLD_S * held))
                within = {one: _until(starts[one], video.seconds(condition)) for one in starts}
                found[condition].append(
                    Watched([row], within, name, starts if held else None, ends)
                )
        return found

    def takes(self, conditions):
        takes = daily_takes(self._data, self._side)
        drawn = (
            (take.name, episodes.draw_performance(self._side.seed + number, take))
            for number, take in enumerate(takes)
        )
        return self._rendered(track(drawn, "Captured takes", len(takes)), conditions)

    def days(self, conditions, hours):
        takes = daily_takes(self._data, self._side)
        seeds = range(self._side.seed, self._side.seed + max(1, round(hours * 3600 / ROOM_S)))
        drawn = ((f"room {seed}", episodes.draw_day(seed, ROOM_S, takes)) for seed in seeds)
        return self._rendered(track(drawn, "Ordinary life", len(seeds)), conditions)

    def _rendered(self, drawn, conditions):
        found = defaultdict(list)
        for name, episode in drawn:
            footage = Rendered(episode, name, *self._footage)
            for condition in conditions:
                starts = self._starts(footage.frames(condition))
                false = {one: self._less_true_ones(starts[one], episode) for one in starts}
                found[condition].append(Watched([], false, name))
        return found

    def _starts(self, frames):
        return dict(zip(THRESHOLDS, event_starts(self.model, self._variants, frames), strict=True))

    def _less_true_ones(self, starts, episode):
        """Leave out each `person-down` before which someone had been on the floor that long."""

        def true(time_s):
            before_s = np.linspace(max(0, time_s - self.alarms[PERSON_DOWN].min_s), time_s, 60)
            down = episode.truth(before_s).down
            return (((down == 0).mean(0) < _MOST_UP) & (down == 1).any(0)).any()

        false_s = [time_s for time_s in starts.times_s.get(PERSON_DOWN, ()) if not true(time_s)]
        return starts._replace(times_s={**starts.times_s, PERSON_DOWN: false_s})


def _until(starts, seconds):
    """The chain is causal, so what a held frame adds comes later. Events' times are rounded."""
    times_s = {
        label: [time_s for time_s in found if time_s <= round(seconds, 3)]
        for label, found in starts.times_s.items()
    }
    return starts._replace(seconds=seconds, times_s=times_s)
