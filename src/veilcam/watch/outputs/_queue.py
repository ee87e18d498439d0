"""Which of an output's messages may go when. It has no threads and reads no clock.

Events of one camera and label form a stream, which keeps its order. Streams never wait for each
other, and a new `start` may pass older messages of its stream that fail or hang.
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
        self._newest: dict[tuple[str, str], Message] = {}  # that the receiver took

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
            head = stream[0]
            start = next((late for late in reversed(stream) if late.event.type == "start"), head)
            passes = start is not head and start.priority < Priority.ACTIVITY
            if passes and self._is_due(start, now_s):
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
        """Return the numbers of the older messages, which would now overwrite a newer state."""
        stream = self._streams[message.stream]
        stream.remove(message)
        self._newest[message.stream] = message
        stale = [old for old in stream if old.number < message.number]
        for old in stale:
            if old.began_s is None:
                stream.remove(old)
        return [old.number for old in stale] + self._parked.pop(message.stream, [])

    def failed(self, message: Message, error: OSError, now_s: float) -> None:
        message.fail(error, now_s)
        message.refusal = str(error) if isinstance(error, Refused) else ""
        self.quiet_s = max(self.quiet_s, message.held_s)
        self._park(self._streams[message.stream])

    def was_passed(self, message: Message) -> bool:
        return self._newest.get(message.stream, message).number > message.number

    def drop_passed(self, message: Message) -> Message | None:
        """A hanging `end` may have landed last. Return the `start` that is therefore requeued."""
        stream, newest = self._streams[message.stream], self._newest[message.stream]
        stream.remove(message)
        if message.event.type == "start" or any(late.number == newest.number for late in stream):
            return None
        again = Message(number=newest.number, event=newest.event)
        stream.append(again)
        stream.sort(key=lambda queued: queued.number)
        return again

    def _is_due(self, message: Message, now_s: float) -> bool:
        limit_s = self.quiet_s - now_s
        exempt = message.priority == Priority.ALARM and limit_s > _SHORT_LIMIT_S
        return message.began_s is None and message.due_s <= now_s and (limit_s <= 0 or exempt)

    def _park(self, stream: list[Message]) -> None:
        """A refused alarm is offered again, and so is a refused status while it is the latest."""
        while stream and (head := stream[0]).refusal and head.failures and head.began_s is None:
            if head.priority == Priority.ALARM or (head.priority, len(stream)) == (
                Priority.STATUS,
                1,
            ):
                return
            self._parked.setdefault(head.stream, []).append(stream.pop(0).number)
