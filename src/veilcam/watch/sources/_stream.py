"""A camera's source as one stream of frames, with word of each time that it is lost."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from veilcam.core.addresses import NETWORK, redacted, split_login
from veilcam.core.errors import InputError
from veilcam.formats.watch import STDIN, CameraSettings
from veilcam.media import (
    Connection,
    Frame,
    StreamError,
    Throttle,
    open_feed,
    probe,
    read_certificates,
    read_frames,
    resize,
)
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.sources._reader import QUEUE_S, Reader
from veilcam.watch.sources._readings import readings

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 15.0
_FIRST_FRAME_TIMEOUTS = 3  # a new connection has to wait for a key frame
_MOST_HUNG = 4
# FFmpeg gives out a buffered frame when its own timeout ends, which would pass for a sign of life.
_READ_MARGIN_S = 1.0


class Simulator(Protocol):
    """Passes clear frames through an optic. It comes from outside, since it needs torch."""

    def __call__(self, frames: Iterable[Frame], width: int, name: str) -> Iterator[Frame]: ...


class Lost(NamedTuple):
    reason: str


class Source:
    """A live camera's frames have rising times on `clock`, and none lies in the future.

    Attributes:
        clock: The monotonic clock.
        alone: Whether it is the only camera, so that the end of its readings ends `watch`.
    """

    def __init__(
        self,
        camera: CameraSettings,
        model: LiveModel,
        simulate: Simulator | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._camera, self._model, self._simulate = camera, model, simulate
        self.clock, self.alone = clock, True
        from_stdin, coded = camera.source == STDIN, model.settings.patterns
        if from_stdin and (simulate or not coded):
            raise InputError(
                f"{camera.name}: standard input takes a single-pixel camera's readings. "
                "Name a model trained for one, and simulate nothing."
            )
        if coded and not (from_stdin or simulate):
            raise InputError(
                f"{camera.name}: its model takes a single-pixel camera's readings. Send them on "
                f"standard input (the source -), or add --simulate {model.settings.optic}."
            )
        if not camera.live and probe(Path(camera.source)).still:
            raise InputError(f"{camera.source}: a still has no motion to watch. Name a video.")
        if NETWORK.match(camera.source):
            try:
                split_login(camera.source)
            except ValueError as error:
                raise InputError(f"{camera.name}: {error}") from None
            if camera.ca_file:
                read_certificates(camera.ca_file)

    def frames(self, stop: threading.Event) -> Iterator[Frame | Lost]:
        if not self._camera.live:
            return self._recording(stop)
        return self._piped(stop) if self._camera.source == STDIN else self._reconnecting(stop)

    def _recording(self, stop: threading.Event) -> Iterator[Frame]:
        path, settings = Path(self._camera.source), self._model.settings
        frames = read_frames(path, longest_side=settings.working_side, max_fps=settings.max_fps)
        for frame in self._through_optic(frames, probe(path).width, path.name):
            if stop.is_set():
                return
            yield frame

    def _reconnecting(self, stop: threading.Event) -> Iterator[Frame | Lost]:
        wait_s, last_s, threads = _FIRST_WAIT_S, -math.inf, list[threading.Thread]()
        while not stop.is_set():
            threads = [thread for thread in threads if thread.is_alive()]
            if len(threads) >= _MOST_HUNG:
                yield Lost("every attempt to read it hangs: plug it in again, or restart watch")
            else:
                reader = self._reader(self._read_camera)
                threads.append(reader.thread)
                for item in self._filmed(reader, stop):
                    if isinstance(item, Lost):
                        yield item
                    elif item.time > last_s:  # a new connection may repeat what the last one sent
                        last_s = item.time
                        yield item
                if reader.over and not reader.error:
                    return
                if reader.over and reader.error and not stop.is_set():
                    yield Lost(_reason(reader.error))
                wait_s = _FIRST_WAIT_S if reader.count > self._model.settings.max_fps else wait_s
            stop.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _filmed(self, reader: Reader, stop: threading.Event) -> Iterator[Frame | Lost]:
        """The optic runs here, since in the reader it would delay the times of arrival."""
        with closing(self._heard_from(reader, stop, patient=False)) as items:
            for lost, run in groupby(items, lambda item: isinstance(item, Lost)):
                if lost:
                    yield from run
                else:
                    frames = cast(Iterator[Frame], run)
                    yield from self._through_optic(frames, reader.width, self._camera.name)

    def _piped(self, stop: threading.Event) -> Iterator[Frame | Lost]:
        reader = self._reader(self._read_stdin)
        yield from self._heard_from(reader, stop, patient=True)
        if self.alone and reader.error:
            raise reader.error
        if not self.alone and not stop.is_set():
            yield Lost(_reason(reader.error) if reader.error else "its readings have ended")

    def _reader(self, read: Callable[[Reader], None]) -> Reader:
        return Reader(read, math.ceil(QUEUE_S * self._model.settings.max_fps), self.clock)

    def _heard_from(
        self, reader: Reader, stop: threading.Event, patient: bool
    ) -> Generator[Frame | Lost, None, None]:
        """Until the reader is over or, unless one is `patient`, has been silent for too long."""
        timeout_s, told = self._camera.timeout_s, False
        try:
            while not stop.is_set() and not reader.over:
                if (frame := reader.take()) is not None:
                    told = False
                    yield frame
                elif not reader.over and (silent_s := self.clock() - reader.heard_s) >= timeout_s:
                    hopeless = reader.count or silent_s >= _FIRST_FRAME_TIMEOUTS * timeout_s
                    if hopeless and not patient:
                        reader.closed.set()
                    if not told:
                        told = True
                        yield Lost(f"no picture for {timeout_s:g} s")
                    if reader.closed.is_set():
                        return
        finally:
            reader.closed.set()
            if stop.is_set():  # so that the camera is told, and is free for the next program
                reader.thread.join(1)

    def _read_camera(self, reader: Reader) -> None:
        """Returns only at the end of a recording, or when nobody listens."""
        camera, settings = self._camera, self._model.settings
        timeout_s = camera.timeout_s + _READ_MARGIN_S
        connection = Connection(camera.source, timeout_s, camera.ca_file, self.clock, reader.closed)
        with open_feed(connection, settings.working_side, settings.max_fps) as feed:
            reader.width = feed.width
            for frame in feed.frames:
                if reader.closed.is_set():
                    return
                reader.put(frame, can_wait=feed.recorded)
        if not (feed.recorded and reader.count > 1):
            raise StreamError("the stream ended")

    def _read_stdin(self, reader: Reader) -> None:
        throttle = Throttle(self._model.settings.max_fps, self._camera.fps)
        for time_s, values in readings(self._camera, self._model.raw_values, self.clock):
            if reader.closed.is_set():
                return
            if throttle.admits(time_s):
                reader.put(Frame(time_s, self._model.calibrated(values)), can_wait=True)

    def _through_optic(self, frames: Iterator[Frame], width: int, name: str) -> Iterator[Frame]:
        return self._simulate(_of_one_size(frames), width, name) if self._simulate else frames


def _of_one_size(frames: Iterable[Frame]) -> Iterator[Frame]:
    size = None
    for time_s, pixels in frames:
        size = size or pixels.shape[:2]
        yield Frame(time_s, resize(pixels, *size))


def _reason(error: Exception) -> str:
    """An error that was not foreseen may quote part of the address, so only its kind is told."""
    if isinstance(error, StreamError | InputError):
        return redacted(str(error))
    return f"reading it failed with {type(error).__name__}"
