"""An episode: who does what in which room, and the part of it that a camera records."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from veilcam.media import Frame
from veilcam.synth._geometry import Array
from veilcam.synth._streams import stream
from veilcam.synth.capture import Take
from veilcam.synth.episodes._captured import Library, draw_moment, perform, seats_under
from veilcam.synth.episodes._footage import Footage, Scene
from veilcam.synth.episodes._life import Life
from veilcam.synth.episodes._lighting import Look, draw_looks
from veilcam.synth.episodes._lying import kneel, lie_on_bed, lie_on_floor
from veilcam.synth.episodes._plots import MEETINGS, ORDINARY, SECONDS, Plot, do_one_of, draw_plot
from veilcam.synth.episodes._sets import cleared, draw_adult, draw_set, furnished, in_other_clothes
from veilcam.synth.episodes._story import Story, poses
from veilcam.synth.episodes._truth import Truth, truth_of
from veilcam.synth.episodes._viewpoints import half_hidden, with_camera, with_camera_beside
from veilcam.synth.scene._rooms import Room, draw_light

_VIEWS = 2  # of one plot, under consecutive numbers
_MOMENT_S = (0.7, SECONDS - 1)
_AROUND_A_MOMENT_S = np.array([-1.2, -0.6, 0, 0.6])
_CHANGE_EVERY_S = 45.0
_DAILY = ORDINARY | {Life.wander: 0.15, kneel: 0.06, lie_on_bed: 0.13, lie_on_floor: 0.08}


@dataclass(frozen=True, eq=False)
class Episode:
    kind: str
    room: Room
    stories: list[Story]
    looks: list[Look]
    begin_s: float  # in the stories' time
    seconds: float
    seed: int

    @property
    def landings_s(self) -> list[float]:
        return [time_s - self.begin_s for story in self.stories for time_s in story.landings_s]

    def frames(self, fps: float, size: tuple[int, int]) -> Iterator[Frame]:
        """Clear RGB frames of this height and width, made as they are asked for."""
        times_s = np.arange(round(self.seconds * fps)) / fps
        joints_m = poses(self.stories, self.begin_s + times_s)
        images = self._scene.frames(self.begin_s + times_s, joints_m, size)
        return map(Frame, times_s.tolist(), images)

    def footage(self, times_s: Array, size: tuple[int, int]) -> Footage:
        """Clear grey frames of this height and width, with masks, at increasing times from 0."""
        times_s = self.begin_s + np.asarray(times_s, float)
        return self._scene.footage(times_s, poses(self.stories, times_s), size)

    def truth(self, times_s: Array) -> Truth:
        """What there is to know at each of these increasing times from 0."""
        return truth_of(self.room, self.stories, self.begin_s + np.asarray(times_s, float))

    @cached_property
    def _scene(self) -> Scene:
        return Scene(self.room, self.looks, self.stories, self.begin_s, self.seconds, self.seed)


def draw_episode(seed: int, number: int, takes: Sequence[Take] = ()) -> Episode:
    """Eight seconds around a fall, a fight or something ordinary.

    Args:
        seed: Chooses the series.
        number: Within the series. An even number and the next show the same motion, from another
            viewpoint, at another time, and in other clothes and light.
        takes: Motion capture, for about three episodes in ten.
    """
    plot, rng = _plot(seed, number // _VIEWS, tuple(takes)), stream(seed, "episode", number)
    latest_s = min(_MOMENT_S[1], max(_MOMENT_S[0], plot.moment_s))
    if plot.kind == "captured":  # which is cut from its take no earlier
        latest_s = min(latest_s, 6)
    begin_s = max(0, plot.moment_s - rng.uniform(_MOMENT_S[0], latest_s))
    stories = [copy(story) for story in plot.stories]
    for story in stories:
        story.figure = in_other_clothes(rng, story.figure)
    room = replace(_viewed(rng, plot), light=draw_light(rng, plot.room.size_m))
    looks = draw_looks(rng, room, [begin_s + rng.uniform(0, SECONDS)] * (rng.random() < 0.15))
    return Episode(plot.kind, room, stories, looks, begin_s, SECONDS, int(rng.integers(2**32)))


def draw_day(seed: int, seconds: float, takes: Sequence[Take] = ()) -> Episode:
    """One person's ordinary life in one room, under light that changes about once a minute.

    Args:
        seed: Chooses the room, the person and what they do.
        seconds: How long it lasts. Nobody falls, fights, or is on the floor for over 15 s.
        takes: Motion capture, of which those that stay on their feet are mixed in.
    """
    rng, library = stream(seed, "day"), _library(tuple(takes))
    room = draw_set(rng)
    life = Life(rng, room, draw_adult(rng))
    life.rest_s = (1, 30)
    while life.story.end_s < seconds:
        life.walk_to(life.free_place(0.9))
        if library.standing and rng.random() < 0.35:
            take, _ = draw_moment(rng, library.standing)
            perform(life, take, 0, take.seconds, rng.uniform(0.85, 1.15))
        else:
            do_one_of(life, _DAILY)
    # It cannot be expected to see every instant, as the person goes out at times.
    spread_m = life.story(np.linspace(0, seconds, 200)).reshape(1, -1, 3)
    room = with_camera(rng, room, spread_m, 0.7)
    changes_s = np.cumsum(rng.uniform(3, 2 * _CHANGE_EVERY_S, int(seconds / 3) + 1))
    looks = draw_looks(rng, room, changes_s[changes_s < seconds].tolist())
    return Episode("ordinary", room, [life.story], looks, 0, seconds, int(rng.integers(2**32)))


def draw_performance(seed: int, take: Take) -> Episode:
    """One whole take at its own pace, in view, in steady light.

    Args:
        seed: With the take's name, chooses the room, the figure and the camera.
        take: What is performed.
    """
    rng = stream(seed, f"performance {take.name}")
    life = Life(rng, draw_set(rng), draw_adult(rng))
    motion = perform(life, take, 0, take.seconds, 1)
    path_m = life.story(np.linspace(0, take.seconds, 24))
    room = cleared(life.room, path_m, [])
    room = furnished(room, room.pieces + seats_under(life, take, motion, take.seconds))
    room = with_camera(rng, room, path_m.reshape(1, -1, 3), 0.9)
    looks, seed = draw_looks(rng, room, []), int(rng.integers(2**32))
    return Episode("captured", room, [life.story], looks, 0, take.seconds, seed)


_library = lru_cache(2)(Library)


@lru_cache(1)
def _plot(seed: int, number: int, takes: tuple[Take, ...]) -> Plot:
    return draw_plot(stream(seed, "plot", number), _library(takes))


def _viewed(rng: np.random.Generator, plot: Plot) -> Room:
    room, times_s = plot.room, plot.moment_s + _AROUND_A_MOMENT_S
    if not plot.stories:
        spots_m = rng.uniform((1, 1, 0.2), (*room.size_m[:2] - 1, 1.4), (1, 3, 3))
        return with_camera(rng, room, spots_m, 0.6)
    if plot.kind == "lens":
        return with_camera_beside(rng, room, plot.stories[0](np.linspace(0, plot.moment_s, 4)))
    if plot.kind in MEETINGS:  # of whom one would often hide the other
        pair_m = [story(times_s) for story in plot.stories[:2]]
        views = [with_camera(rng, room, np.concatenate(pair_m), 0.7) for _ in range(3)]
        return max(views, key=lambda view: _apart(view, *pair_m))
    joints_m = plot.stories[0](times_s)
    room = with_camera(rng, room, joints_m, rng.uniform(0.45, 0.9))
    if rng.random() < 0.2:
        path_m = plot.stories[0](plot.moment_s + np.linspace(-3, 3, 7))
        room = half_hidden(rng, room, joints_m, path_m)
    return room


def _apart(room: Room, first_m: Array, second_m: Array) -> float:
    """How far two figures usually are from one another, across the image."""
    first, second = (
        room.camera.project(joints_m, 4, 3)[0][..., 0] for joints_m in (first_m, second_m)
    )
    return float(np.median(np.abs(first - second)))
