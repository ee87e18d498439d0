"""A row of data as a camera records it: the start of a pipeline, kept in the frame cache."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from veilcam.core.keys import key
from veilcam.data import CachedClip, Row, cached, decoded, media_key, read_stills
from veilcam.media import Frame, aligned, nearest, probe, resize, steadied, to_grey
from veilcam.nn import settings_digests
from veilcam.optics import Optic
from veilcam.solvers import linear_estimator
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.detector import follow_person

_READINGS_PER_BATCH = 64


def to_input(
    frames: Iterable[Frame], sampling: Sampling, optic: Optic, detected: list[bool]
) -> Iterator[Frame]:
    """What `optic` recorded, as the model takes it. `detected` gets the detector's outcomes."""
    if not optic.imaging:
        frames = _estimates(frames, sampling.input_size, optic)
    elif not sampling.colour:
        frames = (Frame(time, to_grey(pixels)) for time, pixels in frames)
    if sampling.colour and not optic.imaging:
        frames = (Frame(time, np.stack([pixels] * 3, -1)) for time, pixels in frames)
    if sampling.detector:
        frames = follow_person(frames, sampling.detector, detected)
    frames = (Frame(time, resize(pixels, *sampling.input_size)) for time, pixels in frames)
    frames = aligned(frames) if sampling.align else frames
    return steadied(frames) if sampling.steady else frames


def _estimates(frames: Iterable[Frame], size: tuple[int, int], optic: Optic) -> Iterator[Frame]:
    """Turn a single pixel's readings into images, with a fixed linear layer."""
    estimate, stream = linear_estimator(optic, size), iter(frames)
    while batch := list(islice(stream, _READINGS_PER_BATCH)):
        times, readings = zip(*batch, strict=True)
        yield from map(Frame, times, estimate(np.stack(readings)))


def stacked_at(frames: Iterable[Frame], size: tuple[int, int]) -> np.ndarray:
    """Stack images at one size. A single pixel's readings stay as they are."""
    return np.stack([row if row.ndim == 1 else resize(row, *size) for _, row in frames])


def source_width(row: Row) -> int:
    """The width of the row's frames before they are shrunk."""
    assert row.path is not None
    return probe(row.path).width if row.sample is None else next(read_stills([row])).shape[1]


def camera_for(row: Row, optic: Optic) -> Optic:
    """The optic that does to the row's shrunk frames what `optic` does to its file."""
    return optic.at_source_width(source_width(row)) if optic.needs_source_width else optic


@dataclass(frozen=True)
class Footage:
    """One row behind one optic. Its frames are made when they are first asked for."""

    row: Row
    optic: Optic
    sampling: Sampling
    seed: int

    @cached_property
    def key(self) -> str:
        """Changes with whatever the sensor records."""
        sampling = self.sampling
        shapes = (sampling.frames, sampling.working_size, sampling.max_fps)
        return key(media_key(self.row), self.optic.key, self.seed, shapes)

    @cached_property
    def camera(self) -> Optic:
        return camera_for(self.row, self.optic)

    @cached_property
    def _input_key(self) -> str:
        sampling = self.sampling
        detector = sampling.detector and (sampling.detector, settings_digests(sampling.detector[0]))
        return key(
            self.key,
            sampling.input_size,
            sampling.colour,
            sampling.align,
            sampling.steady,
            detector,
        )

    @cached_property
    def input(self) -> CachedClip:
        """Every frame, as the model takes it."""
        return cached(self._input_key, self._record_input)

    def detections(self) -> np.ndarray:
        """For each frame that the detector was shown: 1 if it found a person."""

        def again() -> list[Frame]:
            detected: list[bool] = []
            deque(to_input(self.record(), self.sampling, self.optic, detected), 0)
            return [Frame(0, np.array(detected))]

        # Making `input` stores them too.
        [(_, found)] = cached(f"{self.input.file.stem}-detections", again)
        return found

    def sensor_stills(self) -> np.ndarray:
        """Colour frames spread from the first to the last: (frames, height, width, 3).

        For a single pixel, readings: (frames, patterns).
        """
        stills = cached(f"{self.key}-stills", lambda: self._stills(self.record()))
        return stacked_at(stills, self.sampling.working_size)

    def record(self) -> Iterator[Frame]:
        """Every frame in colour, simulated afresh."""
        return self.camera.record(self.scene, seed=self.seed, clip=self.name)

    @property
    def name(self) -> str:
        """The file's name, which gives each clip its own noise."""
        assert self.row.path is not None
        return self.row.path.name

    @cached_property
    def scene(self) -> CachedClip:
        return decoded(self.row, max(self.sampling.working_size), self.sampling.max_fps)

    @property
    def _times(self) -> np.ndarray:
        return self.scene.times

    @cached_property
    def _still_times(self) -> list[float]:
        times = self._times
        wanted = np.linspace(times[0], times[-1], self.sampling.frames)
        return list(times[nearest(times, wanted)])

    def _record_input(self) -> Iterator[Frame]:
        """Also stores the stills and detections, so that the optic and the detector run once."""
        kept: list[Frame] = []
        detected: list[bool] = []

        def keeping() -> Iterator[Frame]:
            for frame in self.record():
                if frame.time in self._still_times:
                    kept.append(frame)
                yield frame

        yield from to_input(keeping(), self.sampling, self.optic, detected)
        if detected:
            cached(f"{self._input_key}-detections", lambda: [Frame(0, np.array(detected))])
        cached(f"{self.key}-stills", lambda: self._stills(kept))

    def _stills(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        # A clip with few frames repeats them.
        return (frame for frame in frames for _ in range(self._still_times.count(frame.time)))
