"""Motion capture in episodes: which stretches are worth showing, and how they join a story."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from veilcam.synth._geometry import Array, Place
from veilcam.synth._streams import stream
from veilcam.synth.capture import Take
from veilcam.synth.episodes._life import Life, Span
from veilcam.synth.episodes._sets import Placed, stool
from veilcam.synth.episodes._story import heading_deg
from veilcam.synth.episodes._transitions import TRUNK, moved, pose_at, tabulated
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._skeleton import RIGHT, Joint, mirrored

_STEP_S = 0.2
UPRIGHT_M, _LYING_M = 1.0, 0.27  # the mean height of pelvis and chest, at the reference size
_CLIMBS = re.compile(r"climb|stair|ladder|playground|swim", re.IGNORECASE)
_SITS = re.compile(r"sit|chair|stool|seat", re.IGNORECASE)
_LONGEST_FALL_S = 8.0  # a longer take holds other things too
_HASTY_S, _LINGERING_S = 2.0, 8.0  # from upright to lying


@dataclass(frozen=True, eq=False)
class Surveyed:
    """A take, with the trunk's height and how telling the motion is, every `_STEP_S`."""

    take: Take
    heights_m: Array
    interest: Array

    @property
    def descents_s(self) -> list[tuple[float, float]]:
        """When it is upright and when next lying. A way up is a way down, played backwards."""
        known = np.flatnonzero((self.heights_m > UPRIGHT_M) | (self.heights_m < _LYING_M))
        upright = self.heights_m[known] > UPRIGHT_M
        pairs = [known[[at, at + 1]] * _STEP_S for at in np.flatnonzero(np.diff(upright))]
        ups = upright[np.flatnonzero(np.diff(upright))]
        return [(a, b) if up else (b, a) for (a, b), up in zip(pairs, ups, strict=True)]


class Library:
    """Takes, sorted by what episodes use them for."""

    def __init__(self, takes: tuple[Take, ...]) -> None:
        level = [take for take in takes if not _CLIMBS.search(take.description)]
        level = [take for take in level if _SITS.search(take.description) or not take.leaves_floor]
        self.daily = [survey(take) for take in level if not take.falls]
        self.falls = [take for take in level if take.falls and take.seconds < _LONGEST_FALL_S]
        spans = [(one.take, span) for one in self.daily for span in one.descents_s]
        self.descents = [pair for pair in spans if _HASTY_S < np.ptp(pair[1]) < _LINGERING_S]
        self.standing = [one for one in self.daily if _stays_up(one)]

    def way_down(self, life: Life) -> Span | None:
        """From standing, at the figure's place, to lying on the floor."""
        if not self.descents:
            return None
        take, (up_s, down_s) = self.descents[life.rng.integers(len(self.descents))]
        up_s, down_s = np.array([up_s, down_s]) + np.sign(down_s - up_s) * np.array([-0.4, 0.4])
        motion = placed(life, take, max(0, up_s), max(0, down_s))
        return motion, 0, abs(max(0, down_s) - max(0, up_s))


@cache
def survey(take: Take) -> Surveyed:
    figure = draw_figure(stream(0, "survey"))
    times_s = np.arange(0, take.seconds + _STEP_S, _STEP_S)
    joints_m = take.motion(figure, Place())(times_s) / figure.scale
    heights_m = joints_m[:, TRUNK, 2].mean(1)
    gestures_m = np.gradient(joints_m - joints_m[:, :1], _STEP_S, axis=0)
    briskness = np.linalg.norm(gestures_m, axis=2).mean(1).clip(0, 1.5)
    sinking = np.abs(np.gradient(heights_m, _STEP_S)).clip(0, 0.8)
    return Surveyed(take, heights_m, 0.1 + 0.3 * briskness**2 + 4 * sinking + (heights_m < 0.85))


def draw_moment(rng: np.random.Generator, among: list[Surveyed]) -> tuple[Take, float]:
    """Rarely of plain walking, and no take so often that it is learnt by heart."""
    weights = np.array([one.interest.sum() for one in among]) ** 0.8
    one = among[rng.choice(len(among), p=weights / weights.sum())]
    return one.take, _STEP_S * rng.choice(len(one.interest), p=one.interest / one.interest.sum())


def placed(life: Life, take: Take, from_s: float, to_s: float, *, centred: bool = False) -> Motion:
    """A stretch, mirrored at random, and turned so that it keeps clear of walls and furniture.

    It begins where the figure is, unless it is to be `centred` on a free place.
    """
    rng, seconds, sign = life.rng, abs(to_s - from_s), np.sign(to_s - from_s)
    recorded, flip = take.motion(life.figure, Place()), rng.random() < 0.5

    def stretch(times_s: Array) -> Array:
        joints_m = recorded(from_s + sign * times_s)
        return mirrored(joints_m) if flip else joints_m

    motion = tabulated(stretch, seconds + 0.3)
    path_m = motion(np.linspace(0, seconds, 12))[:, [Joint.PELVIS, Joint.HEAD]] * (1, 1, 0)
    x_m, y_m, _ = path_m.mean((0, 1)) if centred else path_m[0, 0]
    source = Place(x_m, y_m, heading_deg(pose_at(motion, 0)))
    turns_deg = rng.uniform(-1, 1, 6) * np.linspace(10, 180, 6)
    targets = [
        life.free_place() if centred else life.story.place.moved(0, 0, turn) for turn in turns_deg
    ]
    tried_m = np.stack([target.to_world(source.to_local(path_m)) for target in targets])
    crowded = life.room.obstructs(tried_m + np.array([0, 0, 0.3]), 0.15).sum((1, 2))
    return moved(motion, source, targets[crowded.argmin()])


def perform(life: Life, take: Take, from_s: float, to_s: float, pace: float) -> Motion:
    """Play a stretch. One that opens a story may begin anywhere, and in any pose."""
    story = life.story
    motion = placed(life, take, from_s, to_s, centred=not story.end_s)
    if story.end_s:
        life.shift(pose_at(motion, 0), 0.7)
    else:
        story.open_with(motion)
    for up_s, down_s in survey(take).descents_s:
        if from_s < down_s < to_s and 0 < down_s - up_s < _HASTY_S * pace:
            begin_s, end_s = story.end_s + (np.array([up_s, down_s]) - from_s) / pace
            story.slides_s.append((begin_s, end_s))
    story.play(motion, 0, to_s - from_s, pace)
    return motion


def seats_under(life: Life, take: Take, motion: Motion, seconds: float) -> list[Placed]:
    """One for each place where the figure sits still in the air."""
    if not _SITS.search(take.description):
        return []
    joints_m = motion(np.arange(0, seconds + _STEP_S, _STEP_S))
    pelvis_m = joints_m[:, Joint.PELVIS]
    knees_m = joints_m[:, [Joint.KNEE, Joint.KNEE + RIGHT]].mean(1) - pelvis_m
    calm = np.linalg.norm(np.gradient(pelvis_m, _STEP_S, axis=0), axis=1) < 0.12
    seats: list[Placed] = []
    for index in np.flatnonzero(calm & (knees_m[:, 2] > -0.28) & (pelvis_m[:, 2] > 0.3)):
        x_m, y_m, z_m = pelvis_m[index]
        if all(np.hypot(place.x_m - x_m, place.y_m - y_m) > 0.6 for place, _ in seats):
            back = Place(x_m, y_m, heading_deg(joints_m[index])).moved(-0.25)
            seats.append((back, stool(life.rng, z_m - 0.1)))
    return seats


def _stays_up(one: Surveyed) -> bool:
    ends_upright = one.heights_m[[0, -1]].min() > UPRIGHT_M
    return ends_upright and one.heights_m.min() > 0.45 and not _SITS.search(one.take.description)
