"""Takes the outbox's events to one output, alarms first, however long that takes."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from veilcam.core.addresses import redacted
from veilcam.formats import Event, Scores
from veilcam.watch._log import log
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._queue import Message, MessageQueue, Priority, Refused, RetryLater, Task

__all__ = ["DeliveryWorker", "Output", "Refused", "RetryLater", "SetAside"]

_TURN_S, _IDLE_S, _STOP_S = 0.25, 0.5, 0.5


class Output(ABC):
    """Its methods raise OSError to be tried again, or its subclasses `RetryLater` and `Refused`.

    Attributes:
        concurrent: Whether its methods may run at once, so that no alarm waits for one that hangs.
        is_log: Whether it only keeps a record. It then gets events in order, not by priority.
        unconfirmed: What a test alert that it took does not prove.
        warning: A standing complaint, which is shown but holds nothing up.
    """

    concurrent = False
    is_log = False
    unconfirmed = ""
    warning = ""

    def wants(self, event: Event) -> bool:
        """Asked once in a run for each event, in order."""
        return True

    @abstractmethod
    def send(self, event: Event) -> bool | None:
        """Return once the event is safe with the receiver, or False if there was nothing to say."""

    def send_scores(self, scores: Scores) -> bool | None:
        """They are worth nothing late, so they are never sent again."""
        return False

    def idle(self) -> bool | None:
        """Called twice a second. True says that something reached the receiver.

        False says that nothing was tried, so that earlier trouble stands until a `send` works.
        """
        return None

    def close(self) -> None:
        return


class SetAside(NamedTuple):
    event: Event
    reason: str


class DeliveryWorker:
    """One thread schedules, and each attempt has its own: one for each lesser priority at most."""

    def __init__(self, name: str, output: Output, outbox: Outbox, *, idles: bool = True) -> None:
        self.name, self.output, self._outbox, self._idles = name, output, outbox, idles
        self.is_log = output.is_log
        self.scores: deque[Scores] = deque(maxlen=8)
        self._queue, self._idling, self._scoring = MessageQueue(), Task(), Task()
        self._set_aside: dict[int, SetAside] = {}
        self._running: dict[Task, Priority | None] = {}
        self._read = 0  # the number of the last event that was taken from the outbox
        self._logged, self._reached_s = "", -math.inf
        self._changed, self._wake = threading.Condition(), threading.Event()
        self._stopping = self._stopped = False
        threading.Thread(target=self._run, name=f"delivery to {name}", daemon=True).start()

    @property
    def trouble(self) -> str:
        """Why something waits, or why an alarm or a status is refused."""
        with self._changed:
            tasks = [*sorted(self._queue.heads, key=lambda head: head.priority), self._idling]
            return next(filter(None, (task.trouble for task in tasks)), "")

    @property
    def warning(self) -> str:
        return self.output.warning

    @property
    def last_success(self) -> datetime | None:
        return self._outbox.last_success(self.name)

    @property
    def set_aside(self) -> list[SetAside]:
        """What the receiver refused, the newest first."""
        with self._changed:
            return [self._set_aside[number] for number in sorted(self._set_aside, reverse=True)]

    @property
    def waiting(self) -> int:
        with self._changed:
            self._take_in()
            return sum(not message.refusal for message in self._queue)

    @property
    def busy(self) -> bool:
        """Whether a little patience may still deliver something."""
        with self._changed:
            self._take_in()
            return (
                any(not (head.refusal and head.failures) for head in self._queue.heads)
                or any(self._queue.ready(time.monotonic()))
                or any(task is not self._idling for task in self._running)
                or bool(self.scores and not self._scoring.trouble)
            )

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        with self._changed:
            self._take_in()
            self._stopping = True
            self._changed.wait_for(lambda: not self._running, _STOP_S)
            self._stopped = True
        self.wake()
        self.output.close()

    def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                with self._changed:
                    if not self._stopping:
                        self._take_in()
                        self._schedule(time.monotonic())
            except Exception as error:
                self._idling.trouble = _unexpected(error)
                self._report(self._idling.trouble)
            self._wake.wait(_TURN_S)

    def _take_in(self) -> None:
        unwanted = []
        for number, event, refusal, superseded in self._outbox.queued(self.name, self._read):
            self._read = number
            if refusal:
                self._set_aside[number] = SetAside(event, refusal)
            if superseded:
                continue
            if self._wants(event):
                now_s = time.monotonic()
                self._queue.add(Message(number=number, event=event, refusal=refusal, due_s=now_s))
            else:
                unwanted.append(number)
        if unwanted:
            self._outbox.dequeue(self.name, unwanted)

    def _wants(self, event: Event) -> bool:
        try:
            return self.output.wants(event)
        except Exception as error:
            self._report(_unexpected(error))
            return True

    def _schedule(self, now_s: float) -> None:
        def turn(ready: tuple[Priority, Message]) -> tuple[float, ...]:
            priority, message = ready
            return (message.number,) if self.is_log else (priority, message.due_s, message.number)

        for priority, message in sorted(self._queue.ready(now_s), key=turn):
            if self._has_room(priority):
                self._begin(message, priority, partial(self.output.send, message.event))
        due = max(self._scoring.due_s, self._queue.quiet_s) <= now_s
        if self.scores and due and self._has_room(Priority.ACTIVITY):
            send = partial(self.output.send_scores, self.scores.popleft())
            self._begin(self._scoring, Priority.ACTIVITY, send)
        if self._idles and self._idling.due_s <= now_s and self._has_room(None):
            self._begin(self._idling, None, self.output.idle)

    def _has_room(self, priority: Priority | None) -> bool:
        if not self.output.concurrent:
            return not self._running
        return priority == Priority.ALARM or priority not in self._running.values()

    def _begin(self, task: Task, priority: Priority | None, call: Callable[[], object]) -> None:
        threading.Thread(target=self._attempt, args=(task, call), daemon=True).start()
        task.began_s, self._running[task] = time.monotonic(), priority

    def _attempt(self, task: Task, call: Callable[[], object]) -> None:
        result, failure = None, None
        try:
            result = call()
        except OSError as error:
            failure = _redacted(error)
        except Exception as error:
            failure = OSError(_unexpected(error))
        with self._changed:
            task.began_s = None
            del self._running[task]
            self._changed.notify_all()
            self.wake()
            if self._stopped:
                return
            if isinstance(task, Message):
                self._settle(task, failure, reached=result is not False)
            else:
                self._settle_chore(task, failure, result)

    def _settle(self, message: Message, failure: OSError | None, *, reached: bool) -> None:
        if failure:
            refusal = message.refusal
            self._queue.failed(message, failure, time.monotonic())
            if message.refusal != refusal:
                self._outbox.set_refusal(self.name, message.number, message.refusal)
            self._set_aside.pop(message.number, None)
            if message.refusal:
                self._set_aside[message.number] = SetAside(message.event, message.refusal)
            fate = "The message is set aside" if message.refusal else "Events wait until it works"
            self._report(f"{failure}. {fate}")
        else:
            self._set_aside.pop(message.number, None)
            superseded = self._queue.taken(message)
            done = [] if message.went_ahead else [message.number]
            self._outbox.dequeue(self.name, done, superseded)
            if reached:
                self._reached_s = time.monotonic()
                self._outbox.succeeded(self.name)
                self._report_recovery()

    def _settle_chore(self, task: Task, failure: OSError | None, result: object) -> None:
        if failure:
            task.fail(failure, time.monotonic())
            self._report(str(failure))
            return
        task.due_s = time.monotonic() + _IDLE_S * (task is self._idling)
        if result is True:
            self._outbox.succeeded(self.name)
        if task.trouble and (result is not False or self._reached_s > task.failed_s):
            task.trouble, task.failures = "", 0
            self._report_recovery()

    def _report(self, trouble: str) -> None:
        if trouble != self._logged and self._idles:
            log.warning(f"{self.name}: {trouble}.")
        self._logged = trouble

    def _report_recovery(self) -> None:
        if self._logged and not self.trouble:
            self._logged = ""
            log.info(f"{self.name}: works again.")


def _redacted(error: OSError) -> OSError:
    text = redacted(str(error)) or type(error).__name__
    if isinstance(error, RetryLater):
        return RetryLater(text, error.seconds)
    return Refused(text) if isinstance(error, Refused) else OSError(text)


def _unexpected(error: Exception) -> str:
    return redacted(f"a fault in veilcam ({type(error).__name__}: {error})")
