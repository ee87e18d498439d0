"""Cut a stream into windows of time, and pick the frames that IFNS compares within one."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np

# Timestamps are rounded by containers; a tie must not fall differently from file to file.
_SLACK_S = 1e-3


class Clip(NamedTuple):
    times: np.ndarray  # (frames,) seconds, increasing
    pixels: np.ndarray  # (frames, height, width), and for colour (..., 3)


class Sample(NamedTuple):
    """What a model sees of one window: arrays whose first axis is the sampled frames."""

    current: np.ndarray
    previous: np.ndarray
    subsequent: np.ndarray
    mean: np.ndarray  # of every frame in the window; its first axis has length 1
    before: np.ndarray  # seconds back to `previous`
    after: np.ndarray  # seconds on to `subsequent`


def first_window_s(window_s: float) -> float:
    """How long a live stream runs before it is first scored."""
    return 0.6 * window_s


class Windower:
    """Takes a stream frame by frame, and gives its last `window_s` seconds every `hop_s`."""

    def __init__(self, window_s: float, hop_s: float, first_s: float) -> None:
        self._window_s, self._hop_s, self._first_s = window_s, hop_s, first_s
        self._held: deque[tuple[float, np.ndarray]] = deque()
        self._due_s: float | None = None
        self._pending = False

    def add(self, time_s: float, pixels: np.ndarray) -> Clip | None:
        held = self._held
        held.append((time_s, pixels))
        # Two frames are kept however far apart, or sparse footage would show no motion at all.
        while len(held) > 2 and time_s - held[0][0] > self._window_s + _SLACK_S:
            held.popleft()
        if self._due_s is None:
            self._due_s = time_s + self._first_s
        self._pending = time_s < self._due_s - _SLACK_S
        if self._pending:
            return None
        self._due_s = time_s + self._hop_s
        return _clip(held)

    def rest(self) -> Clip | None:
        """At the end of the stream: a last window, if any frame has been in none."""
        return _clip(self._held) if self._pending else None


def windows(
    frames: Iterable[tuple[float, np.ndarray]], window_s: float, hop_s: float
) -> Iterator[Clip]:
    """The last `window_s` seconds, every `hop_s` and at the end. A shorter stream is one window."""
    windower = Windower(window_s, hop_s, window_s)
    yield from filter(None, starmap(windower.add, frames))
    if last := windower.rest():
        yield last


def sample(window: Clip, phases: np.ndarray, step_s: float) -> Sample:
    """Split the window into as many equal parts as `phases`; take each part's frame at its phase.

    A frame's neighbours lie `step_s` away, as nearly as the frame rate and the window allow.
    """
    times, pixels = window
    positions = (np.arange(len(phases)) + phases) / len(phases)
    now = nearest(times, times[0] + positions * (times[-1] - times[0]))
    previous = np.minimum(nearest(times, times[now] - step_s), now - 1).clip(min=0)
    subsequent = np.maximum(nearest(times, times[now] + step_s), now + 1).clip(max=len(times) - 1)
    # Each frame counts for the time it was on show, in case the frame rate varies.
    shown_s = np.gradient(times) if len(times) > 1 else np.ones(1)
    mean = np.einsum("t,t...->...", (shown_s / shown_s.sum()).astype(np.float32), pixels)
    return Sample(
        pixels[now],
        pixels[previous],
        pixels[subsequent],
        mean[None],
        (times[now] - times[previous]).astype(np.float32),
        (times[subsequent] - times[now]).astype(np.float32),
    )


def nearest(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Indices of the frames nearest to the wanted times; of two equally near, the earlier."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, wanted - _SLACK_S)


def _clip(held: deque[tuple[float, np.ndarray]]) -> Clip:
    times, pixels = zip(*held, strict=True)
    return Clip(np.array(times), np.stack(pixels))
