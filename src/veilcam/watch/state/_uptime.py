"""Records the periods in which nothing was watched because `watch` itself did not run."""

import sys
import time
from datetime import UTC, datetime

from veilcam.watch.outputs._outbox import Gap, GapReason, Outbox

_STAMP_EVERY_S = 15.0  # a gap after a crash is dated at most so much too early
_PAUSE_S = 5.0
_ALIVE = "uptime/alive"


def elapsed_s() -> float:
    """A monotonic clock that goes on while the machine is suspended."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Uptime:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._began_s = self._ticked_s = elapsed_s()
        self._before = outbox.recall(_ALIVE)
        self._record_downtime(time.time())
        self._stamp("crashed")

    def tick(self) -> None:
        """Call it about once a second."""
        now_s, wall = elapsed_s(), time.time()
        passed_s, self._ticked_s = now_s - self._ticked_s, now_s
        if passed_s > _PAUSE_S:
            self._add(wall - passed_s, wall, "paused")
        # A machine without a clock of its own learns only now for how long it was off.
        if abs((began := wall - (now_s - self._began_s)) - self._began) > _PAUSE_S:
            self._record_downtime(began)
        if now_s - self._stamped_s >= _STAMP_EVERY_S:
            self._stamp("crashed")

    def stop(self) -> None:
        self.tick()
        self._stamp("stopped")

    def _record_downtime(self, began: float) -> None:
        self._began = began
        if self._before:
            stamped, reason = self._before
            self._add(stamped, max(stamped, began), reason)

    def _stamp(self, reason: GapReason) -> None:
        """`reason` explains the gap if this stamp turns out to be the last."""
        self._stamped_s = elapsed_s()
        self._outbox.remember(_ALIVE, [time.time(), reason])

    def _add(self, start: float, end: float, reason: GapReason) -> None:
        times = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)
        self._outbox.add_gap(Gap(*times, reason))
