"""What every action is told before it begins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Place
from veilcam.synth.motions._timeline import Actor, Timeline
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Seat

_LATEST_ONSET_S = 10.0


@dataclass(frozen=True)
class Cue:
    figure: Figure
    start: Place  # where the figure stands at time 0
    seat: Seat  # the one that it stands near
    seconds: float

    def timeline(
        self, rng: np.random.Generator, *, move_m: float = 0.0, turn_deg: float = 0.0
    ) -> Timeline:
        """For an action on either side, up to `move_m` and `turn_deg` away from the start."""
        ahead, left, turn = rng.uniform((-0.2, -0.5, -1), (0.87, 0.5, 1))
        place = self.start.moved(ahead * move_m, left * move_m, turn * turn_deg)
        return Timeline(self.figure, self.start, place, mirror=bool(rng.random() < 0.5))

    def onset_s(self, rng: np.random.Generator, duration_s: float) -> float:
        """When to begin something this long so that it ends within the clip, if it can."""
        return rng.uniform(0.05, np.clip(self.seconds - duration_s, 0.12, _LATEST_ONSET_S))


Script = Callable[[np.random.Generator, Cue], list[Actor]]
