"""Lay a known mark over the edges of a recording that may have lost, or frozen, frames."""

import math
from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from veilcam.replay._code import Mark

# Damage: what has to be assumed to explain the edges as this mark.
_WRONG_LENGTH = 1.0
_STRAY_EDGE = 1.0
_LOST_EDGE = 0.5
_LOST_END = 1.0
_DAMAGE_PER_RUN = 1 / 7  # the most that is accepted

_MOST_EDGES_LOST = 4  # in a row
_LONGEST_FREEZE_BEATS = 5
_WEAKEST_END = 0.12  # of the mark's usual edge; anything less is a change within the clip


class Match(NamedTuple):
    """Edges are given by their index. A clip can be cut only at an end that was seen."""

    first: int
    last: int
    start_seen: bool
    end_seen: bool
    damage: float


def align(mark: Mark, edges: np.ndarray, window: slice, beat_s: float) -> Match | None:
    """The least damaged reading of `mark` among `edges[window]`, if any is good enough."""
    seen = edges[window][["time", "doubt", "size"]].tolist()
    beats = [0, *accumulate(mark.runs)]
    final = len(mark.runs)
    limit = _DAMAGE_PER_RUN * final

    def same_sign(edge: int, planned: int) -> bool:
        return bool(seen[edge][2] > 0) == mark.is_bright(planned)

    def step_damage(edge: int, planned: int, next_edge: int, next_planned: int) -> float:
        (time, doubt, _), (next_time, next_doubt, _) = seen[edge], seen[next_edge]
        excess = (next_time - time) / beat_s - (beats[next_planned] - beats[planned])
        slack = 0.5 + (doubt + next_doubt) / beat_s
        if excess > slack + _LONGEST_FREEZE_BEATS:
            return math.inf
        return (
            _WRONG_LENGTH * (abs(excess) > slack)
            + _STRAY_EDGE * (next_edge - edge - 1)
            + _LOST_EDGE * (next_planned - planned - 1)
        )

    # For each edge, the least damage by (the planned edge that it is, first edge, start seen).
    paths: dict[int, dict[tuple[int, int, bool], float]] = defaultdict(dict)
    matches = []
    for edge in range(len(seen)):
        here = paths.pop(edge, {})
        for planned in range(_MOST_EDGES_LOST + 1):
            if same_sign(edge, planned):
                here[planned, window.start + edge, planned == 0] = _end_damage(planned)
        for (planned, first, start_seen), damage in here.items():
            total = damage + _end_damage(final - planned)
            if final - planned <= _MOST_EDGES_LOST and total <= limit:
                last = window.start + edge
                matches.append(Match(first, last, start_seen, planned == final, total))
            for next_edge in range(edge + 1, min(edge + 3, len(seen))):
                for ahead in range(planned + 1, min(planned + _MOST_EDGES_LOST + 1, final) + 1):
                    if same_sign(next_edge, ahead):
                        total = damage + step_damage(edge, planned, next_edge, ahead)
                        state = (ahead, first, start_seen)
                        if total <= min(limit, paths[next_edge].get(state, math.inf)):
                            paths[next_edge][state] = total
    return _agreed(matches, edges["size"]) if matches else None


def _end_damage(edges_lost: int) -> float:
    return _LOST_END + _LOST_EDGE * edges_lost if edges_lost else 0.0


def _agreed(matches: list[Match], sizes: np.ndarray) -> Match:
    """Where equally good readings end differently, one of them would leave a mark in a clip."""
    least = min(match.damage for match in matches)
    tied = [match for match in matches if match.damage == least]
    best = tied[0]
    own = np.abs(sizes[best.first : best.last + 1])
    strong = (own >= _WEAKEST_END * np.median(own)).tolist()
    return best._replace(
        start_seen=strong[0] and all(tie.start_seen and tie.first == best.first for tie in tied),
        end_seen=strong[-1] and all(tie.end_seen and tie.last == best.last for tie in tied),
    )
