"""Regions of motion to the people in a room. Whoever stops moving is taken to stay there."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.formats.watch import Zone
from veilcam.watch.detection._motion import Region

_REACH = 0.3  # from a track to a region that continues it, as a fraction of the frame's width
_NEAR = 0.2
_TALL = 0.5  # a vertical distance counts for less, since one person spans more of it
_BORDER = 0.1
_LIVE_S = 1.0  # since a track last moved
_CONFIRMED_S = 1.0  # of movement, before a track is a person
_STAYING_S = 2.0  # and before it outlasts an exit, which a leaver's shadow should not
_WEAKEST = 0.5  # of the strongest region that is followed: fainter ones are shadows
_SCREEN_S, _SCREEN_MEMORY_S = 1.5, 6.0  # of change at one spot, within so long
_TURNING_S = 30.0  # a sleeper moves for less than this and rests for longer; a screen does not
_UNSEEN_S = 10.0  # in which someone may have gone elsewhere


@dataclass(eq=False)
class _Track:
    x: float
    y: float
    moved_s: float
    moving_s: float = 0.0  # in all
    entered: bool = False  # it began at the picture's border
    still_x: float = math.inf  # where it last kept still
    fell_x: float = math.inf
    misplaced: bool = False  # it may have moved unseen
    superseded: bool = False  # someone else has moved since, so it may be an error of counting

    @property
    def fell(self) -> bool:
        """Whether it is still where it fell."""
        return abs(self.x - self.fell_x) < _NEAR

    @property
    def confirmed(self) -> bool:
        return self.fell or self.moving_s >= _CONFIRMED_S


def _distance(first: _Track | Region, second: _Track | Region) -> float:
    return math.hypot(first.x - second.x, _TALL * (first.y - second.y))


def _at_border(place: _Track | Region) -> bool:
    return min(place.x, 1 - place.x, 1 - place.y) < _BORDER


class Tracker:
    def __init__(self, resting_places: Sequence[Zone], forget_s: float, *, occupied: bool) -> None:
        """Follow the people whom one camera sees.

        Args:
            resting_places: Motion that begins in one, as a screen's does, starts no track.
            forget_s: How long a still person is counted once someone else has moved.
            occupied: Someone is there already, nobody knows where.
        """
        self._zones, self._forget_s = resting_places, forget_s
        unplaced = _Track(math.inf, math.inf, -math.inf, _STAYING_S, misplaced=True)
        self._tracks = [unplaced] * occupied
        self._time_s: float | None = None
        # Motion in resting places that belongs to no track: when, for how long, and where.
        self._untracked: deque[tuple[float, float, Sequence[Region]]] = deque()
        self._spell_s = (-math.inf, -math.inf)  # the first and last times of its latest spell
        self._sleeper = Region(0, 0)  # and its latest place

    @property
    def anyone(self) -> bool:
        return any(track.confirmed for track in self._tracks)

    @property
    def all_resting(self) -> bool:
        """Whether all that has been seen to move is now in resting places."""
        zones = [self._zone(track) for track in self._tracks if track.confirmed]
        return all(zones) if zones else self._spell_s[1] > -math.inf

    @property
    def restless_s(self) -> float:
        """How long a resting place has kept changing with nobody seen to go there."""
        first_s, last_s = self._spell_s
        return last_s - first_s if math.isfinite(last_s) else 0

    def moved_outside(self, since_s: float) -> bool:
        """Whether someone who is now outside the resting places has moved since then."""
        return any(track.moved_s >= since_s and not self._zone(track) for track in self._tracks)

    def only_zones_moved(self, since_s: float) -> bool:
        """Whether whatever the model now sees has to be put down to a resting place."""
        resting_s = (track.moved_s for track in self._tracks if self._zone(track))
        lately = max([self._spell_s[1], *resting_s]) >= since_s
        return (lately or self.all_resting) and not self.moved_outside(since_s)

    def follow(self, time_s: float, passed_s: float, regions: Sequence[Region]) -> None:
        """Take the next regions. `passed_s` is how long they count as a person's movement."""
        self._after_gap(time_s)
        claimed: dict[_Track, list[Region]] = {}
        untracked = list[Region]()
        # Those outside come first, since only they can wake or start a track there.
        for region in sorted(regions, key=lambda at: (bool(self._zone(at)), -at.strength)):
            if track := self._owner(region, time_s):
                track.moved_s = time_s
                claimed.setdefault(track, []).append(region)
            elif self._zone(region):
                untracked.append(region)
            elif not self._is_shadow(region, regions, time_s):
                track = _Track(region.x, region.y, time_s, entered=_at_border(region))
                self._tracks.append(track)
                claimed[track] = [region]
        for track, own in claimed.items():
            strongest = max(region.strength for region in own)
            weights = [max(0, region.strength - _WEAKEST * strongest) for region in own]
            track.x, track.y, _ = np.average(own, 0, weights).tolist()
            track.moving_s += passed_s
            track.misplaced = track.superseded = False
        self._note_untracked(time_s, passed_s, untracked)
        self._prune(time_s, [track for track in claimed if track.confirmed])

    def fall(self, since_s: float) -> None:
        """Whoever moved last, if since then, has fallen, and so has not left by the border."""
        if moved := [track for track in self._tracks if track.moved_s >= since_s]:
            faller = max(moved, key=lambda track: (track.moved_s, track.moving_s))
            faller.fell_x = faller.x

    def leave(self, since_s: float) -> None:
        """Someone has left the view: of those who moved since then, the likeliest."""
        moved = [track for track in self._tracks if track.moved_s >= since_s and not track.fell]
        moved = [track for track in moved if not abs(track.x - track.still_x) < _NEAR] or moved
        leavers = [track for track in moved if track.confirmed and _at_border(track)] or moved
        gone = [track for track in moved if any(_distance(track, at) < _REACH for at in leavers)]
        self._tracks = [
            track
            for track in self._tracks
            if track.fell or (track not in gone and track.moving_s >= _STAYING_S)
        ]
        for track in self._tracks:
            track.superseded = True

    def forget_superseded(self) -> None:
        self._tracks = [track for track in self._tracks if not track.superseded]

    def _after_gap(self, time_s: float) -> None:
        last_s, self._time_s = self._time_s, time_s
        for track in self._tracks:
            if last_s is None:
                track.moved_s = time_s - _UNSEEN_S
            elif time_s - last_s > _UNSEEN_S and not track.fell:
                track.misplaced |= last_s - track.moved_s < _UNSEEN_S

    def _owner(self, region: Region, time_s: float) -> _Track | None:
        """Prefer a track that is moving, so that a visitor does not take a still one along."""
        zone = self._zone(region)
        if zone and self._is_screen(region):
            return None
        near = [track for track in self._tracks if _distance(track, region) < _REACH]
        live = [track for track in near if time_s - track.moved_s <= _LIVE_S]
        if zone:
            near = [track for track in near if self._zone(track) == zone]
        elif _at_border(region):  # someone is coming in
            near = [track for track in near if _distance(track, region) < _REACH / 2]
        return min(live or near, key=lambda track: _distance(track, region), default=None)

    def _is_shadow(self, region: Region, regions: Sequence[Region], time_s: float) -> bool:
        return any(
            region.strength < _WEAKEST * other.strength and self._owner(other, time_s)
            for other in regions
        )

    def _is_screen(self, region: Region) -> bool:
        """Whether that spot has kept changing by itself."""
        changing_s = sum(
            passed_s
            for _, passed_s, regions in self._untracked
            if any(_distance(region, other) < _NEAR for other in regions)
        )
        return changing_s >= _SCREEN_S

    def _note_untracked(self, time_s: float, passed_s: float, regions: Sequence[Region]) -> None:
        first_s, last_s = self._spell_s
        if regions:
            self._untracked.append((time_s, passed_s, regions))
            self._spell_s = first_s if time_s - last_s < _TURNING_S else time_s, time_s
            self._sleeper = regions[0]
        elif last_s - first_s < _TURNING_S < time_s - last_s:
            for track in self._tracks:
                if track.misplaced and track.moved_s < first_s:
                    track.x, track.y, track.misplaced = self._sleeper.x, self._sleeper.y, False
        while self._untracked and time_s - self._untracked[0][0] > _SCREEN_MEMORY_S:
            self._untracked.popleft()

    def _prune(self, time_s: float, movers: Sequence[_Track]) -> None:
        def stays(track: _Track) -> bool:
            if (still_s := time_s - track.moved_s) <= _LIVE_S:
                return True
            track.still_x = track.x
            track.superseded |= bool(movers)
            found_again = track.misplaced and any(not mover.entered for mover in movers)
            walked_out = track.superseded and _at_border(track) and math.isfinite(track.x)
            forgotten = track.superseded and still_s > self._forget_s
            return track.confirmed and not (
                found_again or forgotten or (walked_out and not (track.fell or self._zone(track)))
            )

        self._tracks = list(filter(stays, self._tracks))

    def _zone(self, place: _Track | Region) -> Zone | None:
        return next((zone for zone in self._zones if zone.contains(place.x, place.y)), None)
