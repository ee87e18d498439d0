"""Takes the outbox's events to one output, in order, however long that takes."""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections import deque

from veilcam.core.addresses import redacted
from veilcam.formats import Event, Scores
from veilcam.watch._log import log
from veilcam.watch.outputs._outbox import Outbox

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 15.0
_IDLE_S = 0.5


class Output(ABC):
    """Its methods raise OSError when they fail."""

    @abstractmethod
    def send(self, event: Event) -> None:
        """Returns only once the event is safe with the receiver."""

    @abstractmethod
    def send_scores(self, scores: Scores) -> None:
        """They are worth nothing late, so they are never sent again."""

    @abstractmethod
    def idle(self) -> None:
        """Called a few times a second while no event waits."""

    @abstractmethod
    def close(self) -> None: ...


class DeliveryWorker:
    def __init__(self, name: str, output: Output, outbox: Outbox) -> None:
        self.name, self.output, self._outbox = name, output, outbox
        self.trouble = ""
        self.scores: deque[Scores] = deque(maxlen=8)
        self._wake, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._outbox.waiting(self.name)

    @property
    def busy(self) -> bool:
        return bool(self.waiting or (self.scores and not self.trouble))

    def wake(self) -> None:
        """A new event also cuts a wait short: the receiver may be back."""
        self._wake.set()

    def stop(self) -> None:
        self._stop.set()
        self.wake()
        self._thread.join(0.5)
        self.output.close()

    def _run(self) -> None:
        wait_s = _FIRST_WAIT_S
        while not self._stop.is_set():
            self._wake.clear()
            try:
                busy = self._deliver()
            except (OSError, sqlite3.Error) as error:
                if self._stop.is_set():
                    return
                if (trouble := redacted(str(error))) != self.trouble:
                    log.warning(f"{self.name}: {trouble}. Events wait until it works again.")
                self.trouble = trouble
                self._wake.wait(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
                continue
            if self.trouble:
                log.info(f"{self.name}: works again.")
            self.trouble, wait_s = "", _FIRST_WAIT_S
            if not busy:
                self._wake.wait(_IDLE_S)

    def _deliver(self) -> bool:
        """Whether there was anything to send."""
        if found := self._outbox.next_for(self.name):
            self.output.send(found[1])
            self._outbox.delivered(self.name, found[0])
        elif self.scores:
            self.output.send_scores(self.scores.popleft())
        else:
            self.output.idle()
            return False
        return True
