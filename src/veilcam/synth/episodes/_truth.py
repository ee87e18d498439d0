"""What a model should say at each frame, from the bodies' true motion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.episodes._story import Story, poses
from veilcam.synth.episodes._transitions import TRUNK
from veilcam.synth.episodes._viewpoints import seen
from veilcam.synth.scene._rooms import Room
from veilcam.synth.scene._skeleton import RIGHT, Joint

STATES = ("still", "moving", "leaving", "fall", "fight")
_STILL, _MOVING, _LEAVING, _FALL, _FIGHT = range(len(STATES))

_WINDOW_S = 2.15  # over which movement counts
# The ages at which a landing and an exit must be called, and may be.
_LANDING_S, _EXIT_S = ((0.2, 1.2), (-0.6, 3.0)), ((0.0, 1.0), (-0.6, _WINDOW_S + 0.3))
_SEEN_BEFORE_S = 0.6  # a landing sooner than this after the first frame has lost its drop
_FIGHT_S = 1.0  # of a window
_STIRS_M = (0.02, 0.2)  # below the first nobody moves, and above the second somebody does
_UPRIGHT_M = 0.9  # the mean height of pelvis and chest
_IN_VIEW, _GLIMPSED, _GONE = 0.35, 0.12, 0.05  # fractions of the joints
_INSTANTS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Truth:
    """The labels of each frame. All but the first are float32 (frames, people).

    Attributes:
        acceptable: (frames, states), the right answers. Where the footage so far leaves it open,
            there are several.
        down: 1 for lying, sitting or crawling on the floor; 0 for standing, stooping, squatting, or
            being on a seat or bed; NaN in between, as in kneeling, and when nearly out of sight.
        height_m: The mean of the pelvis's and the chest's.
        speed_m_s: The mean over the joints.
    """

    acceptable: Array
    down: Array
    height_m: Array
    speed_m_s: Array


def truth_of(room: Room, stories: Sequence[Story], times_s: Array) -> Truth:
    joints_m = poses(stories, times_s)
    batches = np.array_split(joints_m, 1 + len(times_s) // _INSTANTS_AT_ONCE)
    sighted = np.concatenate([seen(room, batch) for batch in batches])
    down, speed_m_s = np.zeros((2, *joints_m.shape[:2]), np.float32)
    for who, story in enumerate(stories):
        now_m, before_m = story.on_bare_floor(times_s), story.on_bare_floor(times_s - 0.1)
        down[:, who] = on_the_floor(now_m / story.figure.scale)
        speed_m_s[:, who] = np.linalg.norm(now_m - before_m, axis=2).mean(1) / 0.1
    down[sighted.mean(2) < _GLIMPSED] = np.nan
    height_m = joints_m[:, :, TRUNK, 2].mean(2).astype(np.float32)
    right = _still_or_moving(times_s, joints_m, sighted)
    if stories:
        _mark_events(right, stories, times_s, sighted.mean(2), height_m)
    return Truth(right, down, height_m, speed_m_s)


def on_the_floor(joints_m: Array) -> Array:
    """`Truth.down` of poses at the reference size. Any seat or bed keeps the knees higher."""
    pelvis_m, chest_m = joints_m[:, TRUNK, 2].T
    knee_m = joints_m[:, [Joint.KNEE, Joint.KNEE + RIGHT], 2].min(1)
    crawling = (chest_m < 0.62) & (pelvis_m < 0.62) & (knee_m < 0.24)
    off = (pelvis_m > 0.28) & (knee_m > 0.24)
    return np.select([(pelvis_m < 0.21) | crawling, off], [1, 0], np.nan)


def _still_or_moving(times_s: Array, joints_m: Array, sighted: Array) -> Array:
    right = np.zeros((len(times_s), len(STATES)), bool)
    for last, first in enumerate(np.searchsorted(times_s, times_s - _WINDOW_S)):
        window = np.s_[first : last + 1]
        travel_m = np.linalg.norm(np.ptp(joints_m[window], axis=0), axis=-1)
        # Whoever is out of sight may still cast a shadow.
        right[last, _MOVING] = travel_m.max(initial=0) > _STIRS_M[0]
        shown = 2 * sighted[window].sum(0) > last + 1 - first
        right[last, _STILL] = ((travel_m > _STIRS_M[1]) & shown).sum() < 4
    return right


def _mark_events(
    right: Array, stories: Sequence[Story], times_s: Array, fractions: Array, height_m: Array
) -> None:
    def between(begin_s: float, end_s: float) -> Array:
        return np.asarray((times_s >= begin_s) & (times_s <= end_s))

    def call(state: int, must: Array, may: Array, clear: bool) -> None:
        right[may, state] = True
        if clear:
            right[must] = np.arange(len(STATES)) == state

    for index in np.flatnonzero(np.diff((fractions.max(1) < _GONE).astype(int)) == 1) + 1:
        who, time_s = fractions[index - 1].argmax(), times_s[index]
        if height_m[index, who] > _UPRIGHT_M:
            must, may = (between(*time_s + np.array(ages_s)) for ages_s in _EXIT_S)
            call(
                _LEAVING, must, may, fractions[between(time_s - 1.1, time_s), who].max() > _IN_VIEW
            )
    for who, story in enumerate(stories):
        for begin_s, end_s in story.fights_s:
            since_s = np.maximum(times_s - _WINDOW_S, max(begin_s, times_s[0]))
            lasted_s = np.minimum(times_s, end_s) - since_s
            call(_FIGHT, lasted_s > _FIGHT_S, lasted_s > -0.5, fractions.mean(0).min() > _IN_VIEW)
        for begin_s, end_s in story.slides_s:
            right[between(begin_s, end_s + _LANDING_S[1][1]), _FALL] = True
        for landing_s in story.landings_s:
            during = fractions[between(landing_s - 1, landing_s + 0.2), who]
            filmed = landing_s > times_s[0] + _SEEN_BEFORE_S and bool(during.size)
            must, may = (between(*landing_s + np.array(ages_s)) for ages_s in _LANDING_S)
            call(_FALL, must, may, filmed and during.mean() > _IN_VIEW)
