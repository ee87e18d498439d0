"""A recording to the moments at which its brightness jumps."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from veilcam.core.memmap import to_memmap
from veilcam.media import Frame
from veilcam.replay._code import mean_light

EDGE = np.dtype(
    [
        ("time", float),
        ("doubt", float),  # seconds either way, where frames are missing at the edge
        ("size", float),  # positive towards bright
        ("last_before", int),  # the nearest frames that hold nothing of the other side
        ("first_after", int),
    ]
)

_BLOCK_FRAMES = 4096
_BLACK = 0.02  # keeps the noise of a dark frame small in the logarithm
_SMALLEST_STEP = 0.003
_NEARBY_BEATS = 3.5
_FRACTION_OF_NEARBY = 0.15
_FRACTION_FADING = 0.1  # compression moves a still frame by a few hundredths of an edge
_REPEAT_STEP = 3e-4


def measure_brightness(frames: Iterable[Frame]) -> tuple[np.ndarray, np.ndarray]:
    """Times and levels, on disk. In the logarithm, a step's size does not depend on exposure."""
    pairs = ((time, math.log(mean_light(pixels) + _BLACK)) for time, pixels in frames)
    trace = to_memmap(map(np.array, iter(lambda: list(islice(pairs, _BLOCK_FRAMES)), [])))
    times, levels = np.asarray(trace).T
    return times, levels


def frame_period(times: np.ndarray) -> float:
    """The usual time from frame to frame, from a sample of bounded size."""
    if len(times) < 2:
        return math.inf
    sample = np.arange(0, len(times) - 1, 1 + len(times) // _BLOCK_FRAMES)
    return float(np.median(times[sample + 1] - times[sample]))


def find_edges(times: np.ndarray, levels: np.ndarray, beat_s: float) -> np.ndarray:
    """Records of `EDGE`, on disk. A step is judged against its neighbours, as contrast varies."""
    blocks = _blocks(times, levels, beat_s)
    first = next((block for block in blocks if len(block)), None)
    return np.empty(0, EDGE) if first is None else to_memmap(chain([first], blocks))


def _blocks(times: np.ndarray, levels: np.ndarray, beat_s: float) -> Iterator[np.ndarray]:
    period = frame_period(times)
    reach = max(1, round(_NEARBY_BEATS * beat_s / period))
    # Edges of one sign are two beats apart; closer peaks are one edge, spread by a slow screen.
    apart = max(1, round(beat_s / 3 / period))
    for first in range(0, len(times) - 1, _BLOCK_FRAMES):
        low = max(0, first - 3 * reach)
        steps = np.diff(levels[low : first + _BLOCK_FRAMES + 3 * reach])
        edges = []
        for peak in _peaks(steps, apart, reach):
            if first <= (at := low + peak) < first + _BLOCK_FRAMES:
                before = at - _fade(steps[:peak][::-1][:reach], steps[peak], apart)
                after = at + 1 + _fade(steps[peak + 1 :][:reach], steps[peak], apart)
                doubt = max(0, times[at + 1] - times[at] - period) / 2
                edges.append((_moment(times, levels, at), doubt, steps[peak], before, after))
        yield np.array(edges, EDGE)


def _peaks(steps: np.ndarray, apart: int, reach: int) -> list[int]:
    sizes = np.abs(steps)
    is_peak = (steps == maximum_filter1d(steps, 2 * apart + 1)) & (steps > 0)
    is_peak |= (steps == minimum_filter1d(steps, 2 * apart + 1)) & (steps < 0)
    floor = np.maximum(_FRACTION_OF_NEARBY * maximum_filter1d(sizes, 2 * reach + 1), _SMALLEST_STEP)
    peaks = np.flatnonzero(is_peak & (sizes >= floor))
    # Auto-exposure answers an edge with a weaker drift, towards the next edge and of its sign.
    ratio = steps[peaks[1:]] / steps[peaks[:-1]]
    alike = (ratio > 0) & (np.diff(peaks) <= reach)
    drift = np.zeros(len(peaks), bool)
    drift[:-1] |= alike & (ratio > 2)
    drift[1:] |= alike & (ratio < 0.5)
    return list(map(int, peaks[~drift]))


def _moment(times: np.ndarray, levels: np.ndarray, step: int) -> float:
    """Finer than a frame: one that was exposed across the edge shows how much fell on each side."""
    around = slice(max(0, step - 1), step + 3)
    changes = np.diff(np.exp(levels[around])) * np.sign(levels[step + 1] - levels[step])
    midpoints = (times[around][1:] + times[around][:-1]) / 2
    return float(np.average(midpoints, weights=changes.clip(0)))


def _fade(steps: np.ndarray, peak: float, slowest: int) -> int:
    """How many frames may be lit by both sides, given the steps that lead away from an edge."""
    fading = sum(1 for _ in takewhile(lambda step: step / peak > _FRACTION_FADING, steps[:slowest]))
    # A recorder that fills gaps may have repeated the one frame that was exposed across the edge.
    repeats = sum(1 for _ in takewhile(lambda step: abs(step) < _REPEAT_STEP, steps))
    if 0 < repeats < len(steps) and steps[repeats] / peak > _FRACTION_FADING:
        return repeats + 1
    return max(1, fading)  # a little of the other side would not show
