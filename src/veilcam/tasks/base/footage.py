"""A row of data as a camera records it: the start of a pipeline, kept in the frame cache."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from veilcam.core.keys import key
from veilcam.data import (
    CachedClip,
    Dataset,
    Row,
    StreamedClip,
    Tier,
    cached,
    copy_bytes,
    decoded,
    decoded_name,
    media_key,
    read_stills,
    streamed,
    streamed_name,
)
from veilcam.media import Frame, aligned, nearest, probe, resize, steadied, to_grey
from veilcam.nn import settings_digests
from veilcam.optics import Optic
from veilcam.solvers import linear_estimator
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.costs import CacheEntry
from veilcam.tasks.base.detector import follow_person
from veilcam.tasks.base.edits import SceneEdit

_READINGS_PER_BATCH = 64
_INDEX_BYTES = 4096  # one block of the disk
_EXCERPT_FRAMES, _EXCERPT_FPS = 48, 15.5  # at most; enough for two strides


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
    edit: SceneEdit | None = field(default=None, kw_only=True)  # of the scene, before the optic
    audited: bool = field(default=True, kw_only=True)  # whether its stills will be asked for

    @cached_property
    def key(self) -> str:
        """Changes with whatever the sensor records."""
        sampling = self.sampling
        shapes = (sampling.frames, sampling.working_size, sampling.max_fps)
        edited = self._edit and self._edit.key_of(self.row)
        return key(media_key(self.row), edited, self.optic.key, self.seed, shapes)

    @cached_property
    def camera(self) -> Optic:
        return camera_for(self.row, self.optic)

    @cached_property
    def input_key(self) -> str:
        """Changes with whatever the model is given."""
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
        return cached(self.input_key, self._record_input, tier=Tier.RECORDINGS)

    @cached_property
    def streamed(self) -> StreamedClip:
        """The frames before the optic. What a real optic left is too faint for a compact copy."""
        side, exact = max(self.sampling.working_size), self.optic.captured
        return streamed(self.row, side, self.sampling.max_fps, exact=exact)

    def streamed_entry(self, dataset: Dataset, frames: int) -> CacheEntry:
        """What `streamed` caches, for a row of so many frames."""
        side, exact = max(self.sampling.working_size), self.optic.captured
        info = dataset.media.get(self.row.path) if self.row.path and not exact else None
        size = _INDEX_BYTES + (copy_bytes(info, side, frames) if info else 0)
        name = streamed_name(self.row, side, self.sampling.max_fps, exact)
        return CacheEntry(name, size, certain=False, is_scene=True, reread=False, lasting=True)

    def detections(self) -> np.ndarray:
        """For each frame that the detector was shown: 1 if it found a person."""

        def again() -> list[Frame]:
            detected: list[bool] = []
            deque(to_input(self.record(), self.sampling, self.optic, detected), 0)
            return [Frame(0, np.array(detected))]

        [(_, found)] = self._cached_detections(again)  # making `input` stores them too
        return found

    def sensor_stills(self) -> np.ndarray:
        """Colour frames spread from the first to the last: (frames, height, width, 3).

        For a single pixel, readings: (frames, patterns).
        """
        stills = self._cached_stills(lambda: self._stills(self._record_and_keep()))
        return stacked_at(stills, self.sampling.working_size)

    def excerpt(self) -> np.ndarray:
        """Evenly spaced frames or readings from the clip's middle, close enough to show a gait."""
        frames = self._cached_excerpt(lambda: self._excerpt(self._record_and_keep()))
        return stacked_at(frames, self.sampling.working_size)

    def sensor_entries(self, frames: int, frame_bytes: int, fps: float) -> Iterator[CacheEntry]:
        """What `sensor_stills` caches, for a scene of so many frames of that size and rate."""
        sampling = self.sampling
        scene = decoded_name(self.row, max(sampling.working_size), sampling.max_fps)
        yield CacheEntry(scene, frames * frame_bytes, is_scene=True, reread=False)
        if not self.audited and sampling.frames > 1:
            return
        step = 1 if self.optic.motion_only else max(1, math.ceil(fps / _EXCERPT_FPS))
        excerpt = min(_EXCERPT_FRAMES, math.ceil(frames / step)) * (sampling.frames > 1)
        size = frame_bytes * self.optic.imaging
        yield CacheEntry(f"{self.key}-stills", sampling.frames * size, certain=False)
        if excerpt:
            yield CacheEntry(f"{self.key}-excerpt", excerpt * size, certain=False, reread=False)

    def input_entry(self, frames: int) -> CacheEntry:
        """What `input` caches beside those."""
        values = frames * math.prod(self.sampling.input_size) * (3 if self.sampling.colour else 1)
        return CacheEntry(self.input_key, 2 * values, certain=False)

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
        if self._edit:
            return self._edit.clip(self.row)
        return decoded(self.row, max(self.sampling.working_size), self.sampling.max_fps)

    @property
    def _edit(self) -> SceneEdit | None:
        return self.edit if self.edit and self.edit.changes(self.row) else None

    @property
    def _times(self) -> np.ndarray:
        return self.scene.times

    @cached_property
    def _still_times(self) -> list[float]:
        times = self._times
        wanted = np.linspace(times[0], times[-1], self.sampling.frames)
        return list(times[nearest(times, wanted)])

    @cached_property
    def _excerpt_times(self) -> set[float]:
        times = self._times
        rate = (len(times) - 1) / max(times[-1] - times[0], 1e-6)
        if not self.optic.motion_only:  # an attacker sums changes, and so needs every one
            times = times[:: max(1, min(math.ceil(rate / _EXCERPT_FPS), len(times)))]
        first = max(0, (len(times) - _EXCERPT_FRAMES) // 2)
        return set(times[first : first + _EXCERPT_FRAMES].tolist())

    def _record_input(self) -> Iterator[Frame]:
        """Also stores the detections, so that the detector runs once."""
        detected: list[bool] = []
        frames = self._record_and_keep() if self.audited else self.record()
        yield from to_input(frames, self.sampling, self.optic, detected)
        if detected:
            self._cached_detections(lambda: [Frame(0, np.array(detected))])

    def _record_and_keep(self) -> Iterator[Frame]:
        """Also stores a clip's stills and excerpt, so that the optic runs once."""
        kept: list[Frame] = []
        for frame in self.record():
            if frame.time in self._still_times or frame.time in self._excerpt_times:
                kept.append(frame)
            yield frame
        if self.sampling.frames > 1:
            self._cached_stills(lambda: self._stills(kept))
            self._cached_excerpt(lambda: self._excerpt(kept))

    def _cached_stills(self, make: Callable[[], Iterable[Frame]]) -> CachedClip:
        return cached(f"{self.key}-stills", make, tier=Tier.RECORDINGS)

    def _cached_excerpt(self, make: Callable[[], Iterable[Frame]]) -> CachedClip:
        return cached(f"{self.key}-excerpt", make, tier=Tier.EXCERPTS)

    def _cached_detections(self, make: Callable[[], Iterable[Frame]]) -> CachedClip:
        return cached(f"{self.input_key}-detections", make)

    def _excerpt(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return (frame for frame in frames if frame.time in self._excerpt_times)

    def _stills(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        # A clip with few frames repeats them.
        return (frame for frame in frames for _ in range(self._still_times.count(frame.time)))
