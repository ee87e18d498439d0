"""What someone does in a room, added to their story one activity at a time."""

from dataclasses import replace
from itertools import count

import numpy as np

from veilcam.synth._geometry import Array, Place, wrap_deg
from veilcam.synth._streams import pick
from veilcam.synth.episodes import _moves as moves
from veilcam.synth.episodes._meetings import assault, greeting
from veilcam.synth.episodes._ragdoll import FALL_S, ragdoll
from veilcam.synth.episodes._story import Story
from veilcam.synth.motions import _falls as falls
from veilcam.synth.motions import _resting as rest
from veilcam.synth.motions._cue import Cue, Script
from veilcam.synth.motions._fight import fight
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.motions._upright import bend, stand, wave
from veilcam.synth.motions._walk import walk, walk_straight
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Room, Seat
from veilcam.synth.scene._skeleton import Joint

_SCRIPT_S = 3.0  # told of so short a clip, a script begins at once
_PROBED_S = np.arange(0, 7, 0.1)
_STIRRING_M_S = 0.15
_ON_THE_FLOOR_M = 0.42  # the height of pelvis and chest
_TO_THE_FLOOR = (rest.lie_back, rest.lie_on_side, rest.lie_prone)
_KEYED_FALLS = (falls.trip, falls.slip, falls.topple, falls.collapse)


class Life:
    """Every activity starts and ends standing, except for a fall."""

    def __init__(self, rng: np.random.Generator, room: Room, figure: Figure) -> None:
        self._rng, self._room = rng, room
        self.rest_s = (0.0, 2.0)  # how long a seat or the floor holds them
        cue = Cue(figure, self._free_place(), room.seats[0], _SCRIPT_S)
        self.story = Story(figure, stand(rng, cue)[0].motion)

    def wander(self) -> None:
        if self._rng.random() < 0.25:
            self._do(walk, self._rng.uniform(2, 5))
        else:
            self._walk_to(self._free_place())

    def head_for_the_middle(self) -> None:
        """And stop short, so that there is room for someone ahead."""
        start_m = np.array([self.story.place.x_m, self.story.place.y_m])
        way_m = self._room.size_m[:2] / 2 - start_m
        self._walk_to(Place(*start_m + way_m * max(0.05, 1 - 1 / np.linalg.norm(way_m))))

    def go_out(self) -> None:
        """Through a wall, as through a door, and back in."""
        outside_m = self._rng.uniform(0.5, self._room.size_m[:2] - 0.5)
        axis = self._rng.integers(2)
        outside_m[axis] = self._rng.choice((-0.8, self._room.size_m[axis] + 0.8))
        self._walk_to(Place(*outside_m))
        self._do(stand, self._rng.uniform(*self.rest_s) + 2)
        self._walk_to(self._free_place())

    def potter(self) -> None:
        script = (stand, wave, moves.busy, moves.busy, bend)[self._rng.integers(5)]
        self._do(script, 3.2 if script is bend else self._rng.uniform(1.5, 4))

    def reach_down(self) -> None:
        if self._rng.random() < 0.3:  # onto hands and knees, or to sit on the floor
            self._down_and_up(
                pick(self._rng, *_TO_THE_FLOOR), fraction=self._rng.uniform(0.5, 0.75)
            )
        else:
            self._down_and_up(pick(self._rng, moves.squat, moves.stoop))

    def sit(self) -> None:
        seat = self._go_to_seat()
        self._down_and_up(rest.sit, seat, pace=(0.7, 1.5))

    def lie_on_bed(self) -> None:
        seat = self._go_to_seat(long=True)
        script = rest.lie_on_bed if seat.play_m else rest.sit
        self._down_and_up(script, seat, pace=(0.6, 1.3))

    def lie_on_floor(self) -> None:
        self._down_and_up(pick(self._rng, *_TO_THE_FLOOR), pace=(0.55, 1.05))

    def fall(self) -> None:
        """While standing, walking, stooping or sitting."""
        rng, story, draw = self._rng, self.story, self._rng.random()
        seated = draw < 0.35
        if seated:
            story.play(*self._span(self._script(rest.sit, self._go_to_seat())))
            story.play(moves.resting(rng, story.pose, rng.random()), 0, rng.uniform(1, 3))
        elif draw < 0.45:
            self._do(moves.stoop, rng.uniform(1, 2.5))
        elif draw < 0.75:
            self._walk_to(self._free_place())
        else:
            self._do(stand, 2)
        pace = 1.0
        if draw > 0.45 and rng.random() < 0.4:
            motion, from_s, to_s = self._span(self._script(pick(self._rng, *_KEYED_FALLS)))
            pace = rng.uniform(0.6, 1.1)
        else:
            motion, from_s, to_s = self._ragdoll(seated), 0, FALL_S
        begin_s = story.end_s
        story.play(motion, from_s, to_s, pace)
        story.landings_s.append(begin_s + (_landing_s(motion) - from_s) / pace)
        story.play(moves.resting(rng, story.pose, max(0, rng.uniform(-1, 0.8))), 0, 1)

    def meet(self, other: Figure, kind: str) -> Story:
        """Returns the story of whoever is met, who stands waiting until then."""
        cue, begin_s = self._cue(), self.story.end_s
        pace = self._rng.uniform(0.55, 1.15) if kind == "fight" else self._rng.uniform(0.7, 1.3)
        if kind == "fight":
            pair = fight(self._rng, replace(cue, seconds=8))
            self.story.fights_s.append((begin_s + 0.7 / pace, begin_s + 8 / pace))
        elif kind == "assault":
            pair, hit_s = assault(self._rng, cue, other)
            hit_s = begin_s + hit_s / pace
            self.story.fights_s.append((hit_s - 0.6, hit_s + 0.6))
        else:
            pair = greeting(self._rng, cue, other)
        waiting_m = pair[1].motion(np.zeros(1))[0]
        theirs = Story(pair[1].figure, moves.resting(self._rng, waiting_m, 0.2))
        theirs.end_s = begin_s
        for story, actor in zip((self.story, theirs), pair, strict=True):
            story.play(actor.motion, 0, 8, pace)
        return theirs

    def _ragdoll(self, seated: bool) -> Motion:
        before_m, pose_m = self.story(self.story.end_s + np.array([-0.05, 0]))
        reaching = self._script(pick(self._rng, moves.busy, stand))(self._rng.uniform(1, 3, 1))[0]
        for attempt in count():  # until the body gets all the way down, if possible in the open
            braced_m = pose_m if seated and self._rng.random() < 0.4 else reaching
            motion = ragdoll(self._rng, pose_m, (pose_m - before_m) / 0.05, braced_m, seated=seated)
            buried = self._room.obstructs(motion(np.array([FALL_S])), 0).mean() > 0.3
            if _landing_s(motion) < FALL_S - 0.7 and not (buried and attempt < 2):
                break
            before_m = pose_m - self._rng.normal(0, 0.03, 3) * (1, 1, 0)
        return motion

    def _down_and_up(
        self,
        script: Script,
        seat: Seat | None = None,
        *,
        fraction: float = 1.0,
        pace: tuple[float, float] = (0.7, 1.25),
    ) -> None:
        rng, story = self._rng, self.story
        motion, from_s, to_s = self._span(self._script(script, seat))
        to_s = from_s + fraction * (to_s - from_s)
        story.play(motion, from_s, to_s, rng.uniform(*pace))
        restless = max(0, rng.uniform(-0.5, 1.2))
        story.play(moves.resting(rng, story.pose, restless), 0, 0.3 + rng.uniform(*self.rest_s))
        story.play(motion, to_s, from_s, rng.uniform(*pace))

    def _go_to_seat(self, *, long: bool = False) -> Seat:
        seats = [seat for seat in self._room.seats if seat.play_m or not long] or self._room.seats
        seat = pick(self._rng, *seats)
        self._walk_to(seat.edge.moved(*self._rng.uniform((0.35, -0.3), (0.7, 0.3))))
        return seat

    def _walk_to(self, goal: Place) -> None:
        start = self.story.place
        ahead = goal.seen_from(start)
        turn_deg = wrap_deg(float(np.degrees(np.arctan2(ahead.y_m, ahead.x_m))))
        motion = walk_straight(self._rng, self.story.figure, start, turn_deg).motion
        times_s = np.arange(0, 14, 0.2)
        gone_m = np.hypot(*(motion(times_s)[:, Joint.PELVIS, :2] - (start.x_m, start.y_m)).T)
        arrival_s = np.interp(np.hypot(ahead.x_m, ahead.y_m), gone_m, times_s)
        self.story.play(motion, 0, max(0.5, float(arrival_s)), self._rng.uniform(0.55, 1.3))

    def _do(self, script: Script, seconds: float) -> None:
        self.story.play(self._script(script), 0, seconds, self._rng.uniform(0.75, 1.3))

    def _script(self, script: Script, seat: Seat | None = None) -> Motion:
        return script(self._rng, self._cue(seat))[0].motion

    def _cue(self, seat: Seat | None = None) -> Cue:
        return Cue(self.story.figure, self.story.place, seat or self._room.seats[0], _SCRIPT_S)

    def _free_place(self) -> Place:
        """In the clear, if any of a few tries is."""
        tries_m = self._rng.uniform((1, 1, 0.3), (*(self._room.size_m[:2] - 1), 0.3), (12, 3))
        x_m, y_m, _ = tries_m[self._room.obstructs(tries_m, 0.5).argmin()]
        return Place(x_m, y_m, self._rng.uniform(-180, 180))

    @staticmethod
    def _span(motion: Motion) -> tuple[Motion, float, float]:
        """With the times between which it moves."""
        speeds = np.linalg.norm(np.diff(motion(_PROBED_S), axis=0), axis=2).max(1) / 0.1
        stirring = np.flatnonzero(speeds > _STIRRING_M_S)
        return motion, _PROBED_S[stirring[0]], _PROBED_S[stirring[-1] + 1]


def _landing_s(motion: Motion) -> float:
    heights_m: Array = motion(_PROBED_S)[:, [Joint.PELVIS, Joint.CHEST], 2].max(1)
    return float(_PROBED_S[heights_m < _ON_THE_FLOOR_M].min(initial=np.inf))
