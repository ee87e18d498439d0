"""Where in a recording each clip lies, or why it cannot be cut."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from veilcam.formats import ReplayManifest
from veilcam.media import Frame
from veilcam.replay._code import HELD_FRAMES
from veilcam.replay._edges import find_edges, frame_period, measure_brightness
from veilcam.replay._marks import Sighting, find_marks, longest_recorded_s

_FEWEST_FRAMES = 0.5  # of those that the camera should have taken


class Spans:
    """Clips go by their place in the manifest. One is cut only between both of its own marks."""

    def __init__(self, frames: Iterable[Frame], manifest: ReplayManifest) -> None:
        self._manifest = manifest
        self.times, levels = measure_brightness(frames)
        self._period = frame_period(self.times)
        self._edges = find_edges(self.times, levels, manifest.beat_s)
        marks = find_marks(self._edges, manifest)
        self.numbers_read = {mark.number for mark in marks}
        self.frames: dict[int, range] = {}
        self._faults: dict[int, str] = {}
        for opening, closing in pairwise(marks):
            if closing.number == opening.number + 1:
                self._add(opening, closing)

    def why_not(self, number: int) -> str:
        if number in self._faults:
            return self._faults[number]
        return {
            (False, False): "neither of its marks was read",
            (False, True): "the mark before it was not read",
            (True, False): "the mark after it was not read",
            (True, True): "its marks are not next to each other",
        }[number in self.numbers_read, number + 1 in self.numbers_read]

    def _add(self, opening: Sighting, closing: Sighting) -> None:
        number = opening.number
        if not (opening.match.end_seen and closing.match.start_seen):
            self._faults[number] = "the frames where it meets a mark are missing or unclear"
            return
        span = self._between(self._edges[opening.match.last], self._edges[closing.match.first])
        seconds = self._manifest.clips[number].frames / self._manifest.fps
        beat_s = max(opening.beat_s, closing.beat_s)
        due = seconds * min(1, beat_s / self._manifest.beat_s) / self._period
        if len(span) < max(1, _FEWEST_FRAMES * due - 1):
            self._faults[number] = "over half of its frames are missing"
        elif self.times[span[-1]] - self.times[span[0]] > longest_recorded_s(
            seconds, beat_s, self._manifest
        ):
            self._faults[number] = "it lasts too long, as if the player had paused"
        elif len(span) > len(self.frames.get(number, ())):  # the video may have been played twice
            self.frames[number] = span

    def _between(self, start: np.void, end: np.void) -> range:
        """Less the repeats of the first and last frames, and any frame that a mark lit."""
        held_s = HELD_FRAMES / self._manifest.fps
        first = bisect_left(self.times, start["time"] - start["doubt"] + held_s)
        stop = bisect_right(self.times, end["time"] + end["doubt"] - held_s)
        return range(max(first, int(start["first_after"])), min(stop, int(end["last_before"]) + 1))
