"""Which of an output's messages may go when. It has no threads and reads no clock.

Events of one camera and label form a stream, which keeps its order. Streams never wait for each
other, and a `start` may pass older messages of its stream that fail or hang. Those still follow.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from veilcam.formats import Event

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 15.0
_FIRST_REFUSED_WAIT_S, _LONGEST_REFUSED_WAIT_S = 30.0, 300.0
_LONGEST_RETRY_AFTER_S = 3600.0
_HANGING_S = 1.0
# A rate limit that ends so soon would only refuse an alarm too.
_SHORT_LIMIT_S = 5.0


class RetryLater(OSError):
    """The receiver asks for a pause, as with HTTP's Retry-After."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = min(seconds, _LONGEST_RETRY_AFTER_S)


class Refused(OSError):
    """The receiver will not take this message unless someone changes something."""


class Priority(IntEnum):
    ALARM = 0
    STATUS = 1  # health, and an alarm's end
    ACTIVITY = 2


@dataclass(eq=False, kw_only=True)
class Task:
    """Something that is tried until it works, with exponential back-off."""

    due_s: float = -math.inf
    held_s: float = -math.inf  # until when the receiver asked for a pause
    began_s: float | None = None  # of the attempt under way
    failed_s: float = -math.inf
    failures: int = 0
    trouble: str = ""

    def fail(self, error: OSError, now_s: float) -> None:
        first_s, longest_s = _FIRST_WAIT_S, _LONGEST_WAIT_S
        if isinstance(error, Refused):
            first_s, longest_s = _FIRST_REFUSED_WAIT_S, _LONGEST_REFUSED_WAIT_S
        if isinstance(error, RetryLater):
            self.held_s = now_s + error.seconds
        wait_s = min(first_s * 2 ** min(self.failures, 10), longest_s)
        self.due_s, self.failed_s = max(now_s + wait_s, self.held_s), now_s
        self.failures, self.trouble = self.failures + 1, str(error)


@dataclass(eq=False, kw_only=True)
class Message(Task):
    number: int
    event: Event
    refusal: str = ""
    went_ahead: bool = False  # it has arrived, and is repeated in its turn

    @property
    def stream(self) -> tuple[str, str]:
        return self.event.camera, self.event.label

    @property
    def priority(self) -> Priority:
        if self.event.kind == "activity":
            return Priority.ACTIVITY
        urgent = self.event.type == "start" and self.event.kind != "health"
        return Priority.ALARM if urgent else Priority.STATUS


class MessageQueue:
    def __init__(self) -> None:
        self.quiet_s = -math.inf  # until when the receiver asked for a pause
        self._streams: dict[tuple[str, str], list[Message]] = {}
        self._parked: dict[tuple[str, str], list[int]] = {}  # refused, and left for the next run

    def __iter__(self) -> Iterator[Message]:
        return (message for stream in self._streams.values() for message in stream)

    @property
    def heads(self) -> list[Message]:
        return [stream[0] for stream in self._streams.values() if stream]

    def add(self, message: Message) -> None:
        stream = self._streams.setdefault(message.stream, [])
        stream.append(message)
        self._park(stream)

    def ready(self, now_s: float) -> Iterator[tuple[Priority, Message]]:
        """At most one message of each stream, with the priority of what it holds up."""
        for stream in filter(None, self._streams.values()):
            head, start = stream[0], _urgent_start(stream)
            if start and self._is_due(start, now_s):
                if head.began_s is not None:
                    if now_s - head.began_s >= _HANGING_S:
                        yield start.priority, start
                elif head.failed_s >= start.due_s or head.held_s > now_s:
                    yield start.priority, start
                else:  # one more chance to keep the order
                    yield start.priority, head
            elif self._is_due(head, now_s) and all(other.began_s is None for other in stream):
                yield head.priority, head

    def taken(self, message: Message) -> list[int]:
        """Return the numbers of the older messages that were refused, and now stay set aside."""
        stream = self._streams[message.stream]
        older = stream[: stream.index(message)]
        refused = [old for old in older if old.refusal and old.failures and old.began_s is None]
        # An `end` that arrives late must not be the receiver's last word on an open alarm.
        message.went_ahead = any(old.event.type == "end" for old in older if old not in refused)
        message.refusal, message.trouble, message.failures = "", "", 0
        for done in refused if message.went_ahead else [*refused, message]:
            stream.remove(done)
        return [old.number for old in refused] + self._parked.pop(message.stream, [])

    def failed(self, message: Message, error: OSError, now_s: float) -> None:
        message.fail(error, now_s)
        message.refusal = str(error) if isinstance(error, Refused) else ""
        self.quiet_s = max(self.quiet_s, message.held_s)
        self._park(self._streams[message.stream])

    def _is_due(self, message: Message, now_s: float) -> bool:
        limit_s = self.quiet_s - now_s
        exempt = message.priority == Priority.ALARM and limit_s > _SHORT_LIMIT_S
        return message.began_s is None and message.due_s <= now_s and (limit_s <= 0 or exempt)

    def _park(self, stream: list[Message]) -> None:
        """A refused alarm is offered again, and so is a refused status while it is the latest."""
        while stream and (head := stream[0]).refusal and head.failures and head.began_s is None:
            latest_status = head.priority == Priority.STATUS and len(stream) == 1
            if head.priority == Priority.ALARM or latest_status:
                return
            self._parked.setdefault(head.stream, []).append(stream.pop(0).number)


def _urgent_start(stream: list[Message]) -> Message | None:
    """The one that may pass the head: any alarm, the newest first, or the latest health problem."""
    starts = [late for late in reversed(stream[1:]) if late.event.type == "start"]
    for start in starts:
        if start.priority == Priority.ALARM and not start.went_ahead:
            return start
    if starts and starts[0].priority == Priority.STATUS and not starts[0].went_ahead:
        return starts[0]
    return None
