"""What a model should say of the window that ends at each frame, from the bodies' true motion."""

from collections.abc import Sequence

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.episodes._sets import seen
from veilcam.synth.episodes._story import Story
from veilcam.synth.scene._rooms import Room
from veilcam.synth.scene._skeleton import Joint

STATES = ("still", "moving", "leaving", "fall", "fight")
_STILL, _MOVING, _LEAVING, _FALL, _FIGHT = range(len(STATES))

_FRESH_S = (0.0, 1.0)  # the ages at which a landing or an exit has to be called
_EARLY_S = 0.6  # how long before one it may be
_FIGHT_S = 1.0  # of a window
_STIRS_M = (0.02, 0.2)  # below the first nobody moves, and above the second somebody does
_UPRIGHT_M = 1.8  # the heights of pelvis and chest together
_IN_VIEW, _GONE = 0.4, 0.05  # fractions of the joints


def acceptable(
    room: Room, stories: Sequence[Story], times_s: Array, joints_m: Array, window_s: float
) -> Array:
    """(frames, states): the right answers. Where the image leaves it open, there are several."""
    sighted = seen(room, joints_m)
    fractions = sighted.mean(2)
    firsts = np.searchsorted(times_s, times_s - window_s)
    right = np.zeros((len(times_s), len(STATES)), bool)
    for last, first in enumerate(firsts):
        window = np.s_[first : last + 1]
        travel_m = np.linalg.norm(np.ptp(joints_m[window], axis=0), axis=-1)
        # Whoever is out of sight may still cast a shadow.
        right[last, _MOVING] = travel_m.max() > _STIRS_M[0]
        shown = sighted[window].mean(0) > 0.5
        right[last, _STILL] = ((travel_m > _STIRS_M[1]) & shown).sum() < 4

    def call(state: int, must: Array, may: Array, clear: bool) -> None:
        right[may, state] = True
        if clear:
            right[must] = np.arange(len(STATES)) == state

    def at(state: int, time_s: float, clear: bool) -> None:
        ages_s = times_s - time_s
        must = (ages_s > _FRESH_S[0]) & (ages_s < _FRESH_S[1])
        call(state, must, (ages_s > -_EARLY_S) & (ages_s < window_s + 0.3), clear)

    for index in np.flatnonzero(np.diff((fractions.max(1) < _GONE).astype(int)) == 1) + 1:
        who = fractions[index - 1].argmax()
        if joints_m[index, who, [Joint.PELVIS, Joint.CHEST], 2].sum() > _UPRIGHT_M:
            at(_LEAVING, times_s[index], fractions[max(0, index - 8) : index, who].max() > _IN_VIEW)
    for who, story in enumerate(stories):
        for begin_s, end_s in story.fights_s:
            lasted_s = np.minimum(times_s, end_s) - np.maximum(times_s - window_s, begin_s)
            call(_FIGHT, lasted_s > _FIGHT_S, lasted_s > -0.5, fractions.mean(0).min() > _IN_VIEW)
        for landing_s in story.landings_s:
            during = fractions[np.abs(times_s - landing_s + 0.4) < 0.6, who]
            at(_FALL, landing_s, bool(during.size) and during.mean() > _IN_VIEW)
    return right
