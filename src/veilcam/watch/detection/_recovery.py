"""Whether someone whose fall alarm is open has been seen up and moving again."""

import math
from collections.abc import Sequence

from veilcam.watch.detection._motion import Region
from veilcam.watch.detection._person_down import PersonDown

# For someone who was never seen on the floor. Struggling on one spot must not pass for walking.
_WALKING_S, _WALKING_SPAN = 5.0, 0.25  # the second as a fraction of the frame's width


class Recovery:
    def __init__(self) -> None:
        self.up, self._moving_s, self._left, self._right = False, 0.0, math.inf, -math.inf

    def update(self, down: PersonDown, moving_s: float, moved: Sequence[Region]) -> None:
        """Take the next window, in which a person was seen to move for `moving_s`."""
        if down.got_up and not down.open:  # a latched alarm still says that someone is down
            self.up = True
        elif down.anyone:
            self.reset()
        elif moving_s and moved and down.belief < down.rule.threshold * down.rule.release:
            x = max(moved, key=lambda region: region.strength).x
            self._left, self._right = min(self._left, x), max(self._right, x)
            self._moving_s += moving_s
            self.up |= self._moving_s >= _WALKING_S and self._right - self._left >= _WALKING_SPAN

    def reset(self) -> None:
        self.up, self._moving_s, self._left, self._right = False, 0.0, math.inf, -math.inf
