"""Edges to numbered marks: first those that read exactly, then their damaged neighbours."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from veilcam.formats import ReplayManifest
from veilcam.replay._align import Match, align
from veilcam.replay._code import mark_of, word

_MARGIN_EDGES = 4
_PACES = (0.6, 1.6)  # the recording's seconds in one of the video's
# A word of another video passes once in 16,000 times, so a long recording holds a few.
_FEWEST_PASSING = 0.02


class Sighting(NamedTuple):
    number: int
    match: Match
    beat_s: float  # by the recording's clock


def find_marks(edges: np.ndarray, manifest: ReplayManifest) -> list[Sighting]:
    """In the order of the recording, none overlapping another."""
    queue = _exact_marks(edges, manifest)
    found = {(mark.number, mark.match.first): mark for mark in queue}
    while queue:
        known = queue.pop()
        for neighbour in _neighbours(known, edges, manifest):
            if (place := (neighbour.number, neighbour.match.first)) not in found:
                found[place] = neighbour
                queue.append(neighbour)
    return _without_overlaps(list(found.values()))


def longest_recorded_s(seconds: float, beat_s: float, manifest: ReplayManifest) -> float:
    """The most that a clip can take. The allowance is for uneven clocks, and less than a mark."""
    seconds *= max(1, beat_s / manifest.beat_s)
    return seconds + min(0.25 * seconds, 2 + 0.02 * seconds) + 2 * beat_s


def _exact_marks(edges: np.ndarray, manifest: ReplayManifest) -> list[Sighting]:
    numbers = defaultdict(list)
    for number in range(len(manifest.clips) + 1):
        numbers[word(manifest.key, number, manifest.bits)].append(number)
    found, words = [], 0
    for first, runs in _words(edges, manifest):
        words += 1
        # The second threshold does without the recording's clock, which may be far out.
        for threshold in (1.45 * manifest.beat_s, (runs.min() + runs.max()) / 2):
            long = runs > threshold
            owners = numbers.get(int("".join(map(str, long.astype(int))), 2), [])
            if len(owners) != 1:
                continue
            beat_s = float(runs.sum() / (1 + long).sum())
            mark = mark_of(manifest, owners[0])
            window = slice(max(0, first - _MARGIN_EDGES), first + len(mark.runs) + _MARGIN_EDGES)
            if match := align(mark, edges, window, beat_s):
                found.append(Sighting(owners[0], match, beat_s))
                break
    return found if len(found) >= _FEWEST_PASSING * words else []


def _words(edges: np.ndarray, manifest: ReplayManifest) -> Iterator[tuple[int, np.ndarray]]:
    """Each edge that a guard and a word's worth of shorter runs follow, with those runs."""
    times, sizes = np.asarray(edges["time"]), np.asarray(edges["size"])
    shortest, longest = 1.2 * _PACES[0] * manifest.beat_s, 1.8 * _PACES[1] * manifest.beat_s
    for first in range(len(edges) - manifest.bits - 1):
        span = slice(first, first + manifest.bits + 2)
        lengths = np.diff(times[span])
        guard, runs = lengths[0], lengths[1:]
        if guard > runs.max() and shortest < runs.mean() < longest:
            rising = sizes[span] > 0
            if (rising[1:] != rising[:-1]).all():
                yield first, runs


def _neighbours(known: Sighting, edges: np.ndarray, manifest: ReplayManifest) -> Iterator[Sighting]:
    """The marks on the far side of the two clips that `known` touches."""
    times = edges["time"]
    for number in (known.number - 1, known.number + 1):
        if not 0 <= number <= len(manifest.clips):
            continue
        mark = mark_of(manifest, number)
        seconds = manifest.clips[min(number, known.number)].frames / manifest.fps
        reach_s = longest_recorded_s(seconds, known.beat_s, manifest)
        reach_s += 1.25 * sum(mark.runs) * known.beat_s
        if number > known.number:
            last = known.match.last
            window = slice(last + 1, bisect_right(times, times[last] + reach_s))
        else:
            first = known.match.first
            window = slice(bisect_left(times, times[first] - reach_s), first)
        if match := align(mark, edges, window, known.beat_s):
            yield Sighting(number, match, known.beat_s)


def _without_overlaps(sightings: list[Sighting]) -> list[Sighting]:
    """Of two claims to the same edges, the less damaged one stands."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda mark: mark.match.first):
        if not kept or sighting.match.first > kept[-1].match.last:
            kept.append(sighting)
        elif (
            sighting.number == kept[-1].number + 1
            and sighting.match.first > kept[-1].match.last - _MARGIN_EDGES
        ):
            # One took a short clip for its lost guard. That clip goes; their far ends still hold.
            kept[-1] = kept[-1]._replace(match=kept[-1].match._replace(end_seen=False))
            kept.append(sighting)
        elif sighting.match.damage < kept[-1].match.damage:
            kept[-1] = sighting
    return kept
