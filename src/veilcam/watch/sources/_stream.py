"""A camera's source as one stream of frames, with word of each time that it is lost."""

import math
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from veilcam.core.errors import InputError
from veilcam.formats.watch import STDIN, CameraSettings
from veilcam.media import Frame, StreamError, Throttle, open_feed, probe, read_frames, resize
from veilcam.watch._log import log
from veilcam.watch.detection._model import LiveModel

_QUEUE_S = 4.0
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 15.0
_POLL_S = 0.2


class Simulator(Protocol):
    """Passes clear frames through an optic. It comes from outside, since it needs torch."""

    def __call__(self, frames: Iterable[Frame], width: int, name: str) -> Iterator[Frame]: ...


class Lost(NamedTuple):
    reason: str


class Mailbox:
    """A bounded queue from the thread that reads to the one that analyses."""

    def __init__(self, size: int, stop: threading.Event) -> None:
        self._items: deque[Frame | Lost] = deque(maxlen=size)
        self._changed, self._stop = threading.Condition(), stop
        self._over = False
        self._error: Exception | None = None

    def put(self, item: Frame | Lost, *, wait: bool = False) -> None:
        """When it is full, the oldest item is dropped, unless the source can `wait`."""
        with self._changed:
            while wait and len(self._items) == self._items.maxlen and not self._stop.is_set():
                self._changed.wait(_POLL_S)
            self._items.append(item)
            self._changed.notify_all()

    def filled_by(self, read: Callable[[], None], timeout_s: float) -> Iterator[Frame | Lost]:
        # A daemon, since a read that blocks cannot be interrupted.
        reader = threading.Thread(target=self._fill, args=(read,), daemon=True)
        reader.start()
        silent_s = 0.0
        while not self._stop.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._over, _POLL_S)
                item, over = self._items.popleft() if self._items else None, self._over
                self._changed.notify_all()
            if item is None and over:
                break
            silent_s = _POLL_S + silent_s if item is None else 0
            if silent_s > timeout_s:
                item, silent_s = Lost(f"nothing for {timeout_s:g} s"), 0
            if item is not None:
                yield item
        reader.join(1)
        if self._error:
            raise self._error

    def _fill(self, read: Callable[[], None]) -> None:
        try:
            read()
        except Exception as error:
            self._error = error
        with self._changed:
            self._over = True
            self._changed.notify_all()


class Source:
    def __init__(
        self, camera: CameraSettings, model: LiveModel, simulate: Simulator | None
    ) -> None:
        self._camera, self._model, self._simulate = camera, model, simulate
        from_stdin, readings = camera.source == STDIN, model.settings.patterns
        if from_stdin and (simulate or not readings):
            raise InputError(
                f"{camera.name}: standard input takes a single-pixel camera's readings. "
                "Name a model trained for one, and simulate nothing."
            )
        if readings and not (from_stdin or simulate):
            raise InputError(
                f"{camera.name}: its model takes a single-pixel camera's readings. Send them on "
                f"standard input (the source -), or add --simulate {model.settings.optic}."
            )
        if not camera.live and probe(Path(camera.source)).still:
            raise InputError(f"{camera.source}: a still has no motion to watch. Name a video.")

    def frames(self, stop: threading.Event) -> Iterator[Frame | Lost]:
        camera = self._camera
        if not camera.live:
            return self._recording(stop)
        mailbox = Mailbox(math.ceil(_QUEUE_S * self._model.settings.max_fps), stop)
        read = self._read_stdin if camera.source == STDIN else self._read_camera
        # The connection's own timeout comes first, since it knows the reason.
        return mailbox.filled_by(lambda: read(mailbox, stop), camera.timeout_s + 2)

    def _recording(self, stop: threading.Event) -> Iterator[Frame]:
        path, settings = Path(self._camera.source), self._model.settings
        frames = read_frames(path, longest_side=settings.working_side, max_fps=settings.max_fps)
        for frame in self._through_optic(frames, probe(path).width, path.name):
            if stop.is_set():
                return
            yield frame

    def _read_camera(self, mailbox: Mailbox, stop: threading.Event) -> None:
        camera, settings, wait_s = self._camera, self._model.settings, _FIRST_WAIT_S
        while not stop.is_set():
            count = 0
            try:
                with open_feed(
                    camera.source, settings.working_side, settings.max_fps, camera.timeout_s
                ) as feed:
                    frames = self._through_optic(feed.frames, feed.width, camera.name)
                    for count, frame in enumerate(frames, 1):
                        if stop.is_set():
                            return
                        mailbox.put(frame, wait=feed.recorded)
                        wait_s = _FIRST_WAIT_S if count > settings.max_fps else wait_s
                    if feed.recorded and count > 1:
                        return
                reason = "it sends a still, and no video" if count == 1 else "the stream ended"
            except StreamError as error:
                reason = str(error)
            mailbox.put(Lost(reason))
            stop.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _read_stdin(self, mailbox: Mailbox, stop: threading.Event) -> None:
        """A line for each frame: its values, with or without its time in front."""
        camera, count = self._camera, self._model.raw_values
        throttle, good = Throttle(self._model.settings.max_fps, camera.fps), 0
        last_s, ahead_s = -math.inf, 0.0
        # A reader of its own: Python cannot exit while a thread waits on that of sys.stdin.
        with open(
            sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False
        ) as lines:
            for index, line in enumerate(filter(str.strip, lines)):
                if stop.is_set():
                    return
                values = _numbers(line)
                if len(values) not in (count, count + 1):
                    problem = f"frame {index + 1} of standard input is not {count} finite numbers"
                    if not good and index:  # the first may be a header, or cut off
                        raise InputError(f"{problem}. Send one frame a line, with a decimal point.")
                    log.warning(f"{camera.name}: {problem}, and is skipped.")
                    continue
                good += 1
                time_s = float(values[0]) if len(values) > count else index / camera.fps
                if time_s + ahead_s < last_s:  # the device has started again, and timers run on
                    ahead_s = last_s + 1 / camera.fps - time_s
                last_s = time_s + ahead_s
                if throttle.admits(last_s):
                    mailbox.put(Frame(last_s, self._model.calibrated(values[-count:])), wait=True)

    def _through_optic(self, frames: Iterator[Frame], width: int, name: str) -> Iterator[Frame]:
        return self._simulate(_of_one_size(frames), width, name) if self._simulate else frames


def _of_one_size(frames: Iterable[Frame]) -> Iterator[Frame]:
    size = None
    for time_s, pixels in frames:
        size = size or pixels.shape[:2]
        yield Frame(time_s, resize(pixels, *size))


def _numbers(line: str) -> np.ndarray:
    """None at all, unless all are sound."""
    try:
        values = np.array(line.strip("[] \r\n").replace(",", " ").split(), float)
    except ValueError:
        return np.empty(0)
    return values if (np.abs(values) < 1e30).all() else np.empty(0)
