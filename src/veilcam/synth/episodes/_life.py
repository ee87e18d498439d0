"""What someone does on their feet or on a seat, added to their story one activity at a time."""

from dataclasses import replace

import numpy as np

from veilcam.synth._geometry import Array, Place, wrap_deg
from veilcam.synth._streams import pick
from veilcam.synth.episodes import _moves as moves
from veilcam.synth.episodes._meetings import assault, greeting
from veilcam.synth.episodes._postures import Seated, seated
from veilcam.synth.episodes._story import Story
from veilcam.synth.episodes._transitions import TRUNK, active_span, morph, pose_at, tabulated
from veilcam.synth.motions._cue import Cue, Script
from veilcam.synth.motions._fight import fight
from veilcam.synth.motions._resting import sit
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.motions._upright import bend, stand, wave
from veilcam.synth.motions._walk import walk, walk_straight
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Room, Seat
from veilcam.synth.scene._skeleton import Joint

Span = tuple[Motion, float, float]  # a motion, and the times between which it moves

_CUE_S = 3.0  # told of so short a clip, a script begins at once
_SCRIPT_S = 5.5  # by when it has ended
_MEETING_S = 8.0
_SEATED: tuple[Seated, ...] = ("upright", "lounging", "lounging", "hunched", "doubled")


class Life:
    """Every activity starts and ends standing, unless it says otherwise."""

    def __init__(
        self, rng: np.random.Generator, room: Room, figure: Figure, start: Place | None = None
    ) -> None:
        self.rng, self.room, self.figure = rng, room, figure
        self.rest_s = (0.0, 2.0)  # how long a seat or the floor holds them
        self.moments_s: list[float] = []  # worth filming
        self.seats: list[Seat] = []  # that have been used
        cue = Cue(figure, start or self.free_place(), room.seats[0], _CUE_S)
        self._standing_m = cue.start.to_local(pose_at(stand(rng, cue)[0].motion, 0))
        self.story = Story(figure, moves.resting(rng, self.standing(cue.start), 0))

    def wander(self) -> None:
        if self.rng.random() < 0.2:
            self.do(walk, self.rng.uniform(2, 5))
        else:
            self.walk_to(self.free_place())
        self.note(-1)

    def head_for_the_middle(self) -> None:
        """And stop short, so that there is room for someone ahead."""
        start_m = np.array([self.story.place.x_m, self.story.place.y_m])
        way_m = self.room.size_m[:2] / 2 - start_m
        self.walk_to(Place(*start_m + way_m * max(0.05, 1 - 1 / np.linalg.norm(way_m))))

    def go_out(self) -> None:
        """Through a wall, as through a door, and back in."""
        self.note(0.5)
        self.walk_to(outside(self.rng, self.room))
        self.rest(self.rng.uniform(*self.rest_s) + 2)
        self.walk_to(self.free_place())
        self.note(-0.5)

    def potter(self) -> None:
        script = pick(self.rng, stand, stand, wave, moves.busy, moves.busy, moves.jump, bend)
        self.note(1)
        self.do(script, 3.2 if script is bend else self.rng.uniform(1.5, 3.5))
        self.shift(self.standing(self.story.place), 0.4)

    def reach_down(self) -> None:
        """To snatch something up, or for as long as tying a shoe takes."""
        motion, from_s, to_s = self.span(pick(self.rng, moves.squat, moves.stoop))
        self.story.play(motion, from_s, to_s, self.rng.uniform(0.7, 1.7))
        self.note()
        self.rest(pick(self.rng, 0.1, 0.3 + 2 * self.rng.uniform(*self.rest_s)))
        self.story.play(motion, to_s, from_s, self.rng.uniform(0.7, 1.5))

    def sit(self) -> None:
        seat = self.choose_seat()
        motion, from_s, to_s = self.sit_down(seat)
        for _ in range(self.rng.integers(1, 4)):
            self.rest(0.3 + self.rng.uniform(*self.rest_s))
            self.shift_in_seat(seat, self.rng.uniform(0.7, 1.8))
            self.note()
        self.shift(pose_at(motion, to_s), 0.8)
        self.story.play(motion, to_s, from_s, self.rng.uniform(0.7, 1.5))

    def sit_down(self, seat: Seat) -> Span:
        """Gently, or dropping into it. Ends seated, and returns the way down."""
        self.go_to(seat)
        motion, from_s, to_s = self.span(sit, seat)
        if self.rng.random() < 0.3:
            self.story.play(motion, from_s, to_s - 1.2, self.rng.uniform(0.9, 1.4))
            place = replace(_under(pose_at(motion, to_s)), heading_deg=seat.edge.heading_deg)
            sunk_m = seated(self.rng, self.figure, place, "lounging", seat.height_m - 0.03)
            self.shift(sunk_m, self.rng.uniform(0.45, 0.8), impact=True)
        else:
            self.story.play(motion, from_s, to_s, self.rng.uniform(0.7, 1.6))
        self.note()
        return motion, from_s, to_s

    def shift_in_seat(self, seat: Seat, seconds: float, posture: Seated | None = None) -> None:
        place = replace(self.story.place, heading_deg=seat.edge.heading_deg)
        posture = posture or pick(self.rng, *_SEATED)
        self.shift(seated(self.rng, self.figure, place, posture, seat.height_m), seconds)

    def meet(self, other: Figure, kind: str) -> Story:
        """Returns the story of whoever is met, who stands waiting until then."""
        cue, begin_s = self._cue(), self.story.end_s
        pace = self.rng.uniform(0.55, 1.15) if kind == "fight" else self.rng.uniform(0.7, 1.3)
        if kind == "fight":
            pair = fight(self.rng, replace(cue, seconds=_MEETING_S))
            self.story.fights_s.append((begin_s + 0.7 / pace, np.inf))
            self.note(2)
        elif kind == "assault":
            pair, hit_s = assault(self.rng, cue, other)
            self.note(hit_s / pace)
            self.story.fights_s.append((self.moments_s[-1] - 0.6, self.moments_s[-1] + 0.6))
        else:
            pair = greeting(self.rng, cue, other)
            self.note(2)
        motions = [tabulated(actor.motion, 10 * pace) for actor in pair]
        theirs = Story(pair[1].figure, moves.resting(self.rng, pose_at(motions[1], 0), 0.2))
        theirs.end_s = begin_s
        for story, motion in zip((self.story, theirs), motions, strict=True):
            story.play(motion, 0, 10 * pace, pace)
        return theirs

    def note(self, after_s: float = 0.0) -> None:
        self.moments_s.append(max(0, self.story.end_s + after_s))

    def rest(self, seconds: float, restless: float | None = None) -> None:
        """Stay in the present pose, whatever it is."""
        restless = max(0, self.rng.uniform(-0.6, 1.0)) if restless is None else restless
        self.story.play(moves.resting(self.rng, self.story.pose, restless), 0, seconds)

    def shift(self, pose_m: Array, seconds: float, *, impact: bool = False) -> None:
        """Change to another pose."""
        self.story.play(morph(self.story.pose, pose_m, seconds, impact=impact), 0, seconds)

    def standing(self, place: Place) -> Array:
        return place.to_world(self._standing_m)

    def choose_seat(self, *, long: bool = False) -> Seat:
        seats = [seat for seat in self.room.seats if seat.play_m or not long] or self.room.seats
        self.seats.append(pick(self.rng, *seats))
        return self.seats[-1]

    def go_to(self, seat: Seat) -> None:
        self.walk_to(seat.edge.moved(*self.rng.uniform((0.35, -0.3), (0.7, 0.3))))

    def walk_to(self, goal: Place) -> None:
        start = self.story.place
        ahead = goal.seen_from(start)
        turn_deg = wrap_deg(float(np.degrees(np.arctan2(ahead.y_m, ahead.x_m))))
        distance_m = np.hypot(ahead.x_m, ahead.y_m)
        times_s = np.arange(0, 1.5 + distance_m / 0.6, 0.1)
        walker = walk_straight(self.rng, self.figure, start, turn_deg)
        motion = tabulated(walker.motion, times_s[-1])
        gone_m = np.hypot(*(motion(times_s)[:, Joint.PELVIS, :2] - (start.x_m, start.y_m)).T)
        arrival_s = np.interp(distance_m, gone_m, times_s)
        self.story.play(motion, 0, max(0.5, float(arrival_s)), self.rng.uniform(0.55, 1.4))

    def do(self, script: Script, seconds: float) -> None:
        motion = tabulated(script(self.rng, self._cue())[0].motion, seconds + 0.4)
        self.story.play(motion, 0, seconds, self.rng.uniform(0.75, 1.3))

    def span(self, script: Script, seat: Seat | None = None) -> Span:
        """A script from the present place, not yet played."""
        motion = tabulated(script(self.rng, self._cue(seat))[0].motion, _SCRIPT_S)
        return motion, *active_span(motion, _SCRIPT_S)

    def clear_span(self, *scripts: Script) -> Span:
        """One of the scripts that ends clear of walls and furniture, if a few tries find one."""
        for _ in range(3):
            motion, from_s, to_s = self.span(pick(self.rng, *scripts))
            if not self.room.obstructs(pose_at(motion, to_s)[[*TRUNK, Joint.HEAD]], 0.05).any():
                break
        return motion, from_s, to_s

    def free_place(self, margin_m: float = 0.5) -> Place:
        """In the clear, if any of a few tries is."""
        tries_m = self.rng.uniform((0.8, 0.8, 0.3), (*(self.room.size_m[:2] - 0.8), 0.3), (16, 3))
        crowded = sum(self.room.obstructs(tries_m, each_m) for each_m in (0.2, margin_m))
        x_m, y_m, _ = tries_m[np.argmin(crowded)]
        return Place(x_m, y_m, self.rng.uniform(-180, 180))

    def _cue(self, seat: Seat | None = None) -> Cue:
        return Cue(self.figure, self.story.place, seat or self.room.seats[0], _CUE_S)


def outside(rng: np.random.Generator, room: Room) -> Place:
    outside_m, axis = rng.uniform(0.5, room.size_m[:2] - 0.5), rng.integers(2)
    outside_m[axis] = rng.choice((-0.8, room.size_m[axis] + 0.8))
    return Place(outside_m[0], outside_m[1], rng.uniform(-180, 180))


def _under(pose_m: Array) -> Place:
    return Place(*pose_m[Joint.PELVIS, :2])
