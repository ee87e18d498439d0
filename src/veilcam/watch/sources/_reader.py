"""A thread that reads frames, and the bounded queue to the thread that analyses them."""

import threading
import time
from collections import deque
from collections.abc import Callable

from veilcam.media import Frame

QUEUE_S = 4.0
POLL_S = 0.1


class Reader:
    """Reads one connection. It can be abandoned, since a read that blocks cannot be interrupted.

    Attributes:
        closed: Set to tell it that nobody listens any more.
        heard_s: When it last had a frame, or else when it began.
        count: The frames that it has had.
        width: Of the camera's pictures, before they were shrunk.
        over: Whether it has ended, and all its frames have been taken.
        error: What ended it.
    """

    def __init__(
        self, read: Callable[["Reader"], None], size: int, clock: Callable[[], float]
    ) -> None:
        self._size, self._clock = size, clock
        self._queue, self._changed = deque[tuple[float, Frame]](), threading.Condition()
        self._ended = self.over = False
        self.closed, self.heard_s, self.count = threading.Event(), clock(), 0
        self.error: Exception | None = None
        self.width = 0
        self.thread = threading.Thread(target=self._run, args=(read,), daemon=True)
        self.thread.start()

    def put(self, frame: Frame, *, can_wait: bool = False) -> None:
        """A burst waits for room. Frames that analysis has left too long give way instead."""
        with self._changed:
            while len(self._queue) >= self._size and not self.closed.is_set():
                if not can_wait and time.monotonic() - self._queue[0][0] > QUEUE_S:
                    self._queue.popleft()
                else:
                    self._changed.wait(POLL_S)
            self._queue.append((time.monotonic(), frame))
            self.heard_s, self.count = self._clock(), self.count + 1
            self._changed.notify_all()

    def take(self) -> Frame | None:
        """The next frame, if one comes soon."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._ended, POLL_S)
            self._changed.notify_all()
            if self._queue:
                return self._queue.popleft()[1]
            self.over = self._ended
            return None

    def _run(self, read: Callable[["Reader"], None]) -> None:
        try:
            read(self)
        except Exception as error:
            self.error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()
