"""One camera's frames through a streaming model, with what it remembers of the room."""

import math

import numpy as np

from veilcam.watch.detection._empty_room import EmptyRoom
from veilcam.watch.detection._floor import Floor
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.detection._motion import Region
from veilcam.watch.detection._triggers import calibrated

_LONGEST_FILLED_S = 1.1  # after a longer gap, the network starts afresh
_LATE = 0.65  # of a step: a frame that comes later than this has missed one


class Streaming:
    """The empty room and the belief about the floor outlast gaps in the stream and darkness."""

    def __init__(self, model: LiveModel) -> None:
        self._model, self._step_s = model, model.settings.step_s
        self._last: tuple[float, np.ndarray] | None = None
        self._memory: np.ndarray | None = None
        self._room: EmptyRoom | None = None
        self._floor: Floor | None = None

    def __call__(self, time_s: float, frame: np.ndarray) -> tuple[np.ndarray, tuple[Region, ...]]:
        """Return the labels' probabilities at this grey frame, and where someone is down."""
        room = self._room = self._room or EmptyRoom(frame)
        last_s, last = self._last or (-math.inf, frame)
        self._last, passed_s = (time_s, frame), time_s - last_s
        if not 0 < passed_s <= _LONGEST_FILLED_S:
            self._memory, passed_s = None, self._step_s
        room.see(frame)
        # The network judges speed by frames, so those that a slow camera skips are filled in.
        steps = max(1, math.ceil(passed_s / self._step_s - _LATE))
        for fraction in np.linspace(1 / steps, 1, steps, dtype=np.float32):
            blend = last + fraction * (frame - last)
            probabilities, maps, self._memory = self._model.step(blend, room.picture, self._memory)
        (person, down, moving), settings = maps, self._model.settings
        floor = self._floor = self._floor or Floor(down.shape)
        fall = float(calibrated(settings.events["fall"], settings.labels, probabilities))
        floor.update(passed_s, down, moving, room.difference(down.shape), fall)
        room.learn(passed_s, person, floor.belief)
        return probabilities, floor.places
