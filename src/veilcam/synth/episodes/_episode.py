"""An episode: who does what in which room, and the part of it that a camera records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from veilcam.media import Frame
from veilcam.synth._geometry import Array
from veilcam.synth._streams import stream
from veilcam.synth.episodes._life import Life
from veilcam.synth.episodes._lighting import Look, draw_looks, filmed
from veilcam.synth.episodes._sets import draw_adult, draw_set, with_camera
from veilcam.synth.episodes._story import Story
from veilcam.synth.episodes._truth import acceptable
from veilcam.synth.scene._rooms import Room

# What goes down towards the floor is far commoner here than in life, as it is what is mistaken.
_ORDINARY: dict[Callable[[Life], None], float] = {
    Life.wander: 0.13,
    Life.go_out: 0.16,
    Life.potter: 0.1,
    Life.reach_down: 0.2,
    Life.sit: 0.14,
    Life.lie_on_bed: 0.13,
    Life.lie_on_floor: 0.14,
}
_KINDS = {
    "fall": 0.28,
    "fight": 0.04,
    "assault": 0.08,
    "greeting": 0.06,
    "company": 0.05,
    "ordinary": 0.49,
}
_MEETINGS = ("fight", "assault", "greeting")
_BEFORE_LANDING_S, _AFTER_LANDING_S = 2.6, 1.7
_CHANGE_EVERY_S = 45.0


@dataclass(frozen=True, eq=False)
class Episode:
    kind: str
    room: Room
    stories: list[Story]
    looks: list[Look]
    begin_s: float  # in the stories' time
    seconds: float
    seed: int
    _solved: dict[float, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def landings_s(self) -> list[float]:
        return [time_s - self.begin_s for story in self.stories for time_s in story.landings_s]

    def frames(self, fps: float, size: tuple[int, int]) -> Iterator[Frame]:
        (times_s, joints_m), rng = self._poses(fps), np.random.default_rng(self.seed)
        figures = [story.figure for story in self.stories]
        images = filmed(rng, self.room, self.looks, figures, joints_m, times_s, size)
        return map(Frame, (times_s - self.begin_s).tolist(), images)

    def truth(self, fps: float, window_s: float) -> Array:
        """(frames, states): the right answers for the window that ends at each frame."""
        return acceptable(self.room, self.stories, *self._poses(fps), window_s)

    def _poses(self, fps: float) -> tuple[Array, Array]:
        """Times, and joints (frames, people, joints, 3)."""
        if fps not in self._solved:
            times_s = self.begin_s + np.arange(round(self.seconds * fps)) / fps
            self._solved[fps] = times_s, np.stack([story(times_s) for story in self.stories], 1)
        return self._solved[fps]


def draw_episode(seed: int, number: int) -> Episode:
    """A few seconds around a fall, a fight or something ordinary."""
    rng = stream(seed, "episode", number)
    room, kind = draw_set(rng), str(rng.choice(list(_KINDS), p=list(_KINDS.values())))
    life = Life(rng, room, draw_adult(rng))
    stories, seconds, least_seen = [life.story], 6.0, rng.uniform(0.5, 0.95)
    if kind == "fall":
        life.fall()
        begin_s = life.story.landings_s[0] - _BEFORE_LANDING_S
        seconds = _BEFORE_LANDING_S + _AFTER_LANDING_S
    elif kind in _MEETINGS:
        life.head_for_the_middle()
        begin_s = life.story.end_s - rng.uniform(0, 2)
        stories.append(life.meet(draw_adult(rng), kind))
        if kind == "assault":
            begin_s, seconds = life.story.fights_s[0][0] - 1.8, 4.3
    else:
        if rng.random() < 0.6:
            life.wander()
        earliest_s = max(0, life.story.end_s - 2)
        activity = _ordinary(rng, life)
        spare_s = max(0, life.story.end_s - seconds + 1 - earliest_s)
        begin_s = earliest_s + spare_s * rng.random() ** 2
        least_seen *= 0.4 if activity in (Life.go_out, Life.wander) else 1
        if life.story.end_s < begin_s + seconds:
            life.wander()
    if kind == "company" or (kind == "fall" and rng.random() < 0.08):
        other = Life(rng, room, draw_adult(rng))
        while other.story.end_s < begin_s + seconds:
            _ordinary(rng, other)
        stories.append(other.story)
    begin_s = max(0, begin_s)
    instants_s = begin_s + np.linspace(0, seconds, 9)
    wanted = [story(instants_s) for story in (stories if kind in _MEETINGS else stories[:1])]
    # Of two who meet, one would often hide the other.
    tries = 3 if kind in _MEETINGS else 1
    views = [with_camera(rng, room, np.concatenate(wanted), least_seen) for _ in range(tries)]
    room = max(views, key=lambda view: _apart(view, wanted[0], wanted[-1]))
    changes_s = [begin_s + rng.uniform(0, seconds)] * (rng.random() < 0.2)
    looks = draw_looks(rng, room, changes_s)
    return Episode(kind, room, stories, looks, begin_s, seconds, int(rng.integers(2**32)))


def draw_day(seed: int, seconds: float) -> Episode:
    """One person's ordinary activity in one room, under light that changes about once a minute."""
    rng = stream(seed, "day")
    room = draw_set(rng)
    life = Life(rng, room, draw_adult(rng))
    life.rest_s = (1, 30)
    while life.story.end_s < seconds:
        _ordinary(rng, life)
        life.wander()
    room = with_camera(rng, room, life.story(np.linspace(0, seconds, 200)), 0.7)
    changes_s = np.cumsum(rng.uniform(3, 2 * _CHANGE_EVERY_S, int(seconds / 3) + 1))
    looks = draw_looks(rng, room, changes_s[changes_s < seconds].tolist())
    return Episode("ordinary", room, [life.story], looks, 0, seconds, int(rng.integers(2**32)))


def _ordinary(rng: np.random.Generator, life: Life) -> Callable[[Life], None]:
    activity = list(_ORDINARY)[rng.choice(len(_ORDINARY), p=list(_ORDINARY.values()))]
    activity(life)
    return activity


def _apart(room: Room, first_m: Array, second_m: Array) -> float:
    """How far two figures usually are from one another, across the image."""
    first, second = (
        room.camera.project(joints_m, 4, 3)[0][..., 0] for joints_m in (first_m, second_m)
    )
    return float(np.median(np.abs(first - second)))
