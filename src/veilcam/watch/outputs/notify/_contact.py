"""One person's address as an output."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from pydantic import ValidationError

from veilcam.core.keys import key
from veilcam.formats import Event
from veilcam.formats.watch import CameraSettings, WatchSettings, is_loopback
from veilcam.watch.outputs._delivery import Output, Refused, RetryLater
from veilcam.watch.outputs._site import MONITOR, Site
from veilcam.watch.outputs.notify import _messages
from veilcam.watch.outputs.notify._alarms import Alarms
from veilcam.watch.outputs.notify._memory import Clock, Memory, Problems, SteadyClock
from veilcam.watch.outputs.notify._messages import Message
from veilcam.watch.outputs.notify._problems import CameraProblems


def notifiers(settings: WatchSettings, site: Site, clock: Clock | None = None) -> list[Output]:
    """Return an output for each address in `notify`, and then for each in `second_contact`."""
    clock = clock or Clock()
    firsts = [
        Contact(url, f"notify {place}", settings, site, clock, ())
        for place, url in enumerate(settings.notify, 1)
    ]
    seconds = [
        Contact(url, f"second contact {place}", settings, site, clock, firsts)
        for place, url in enumerate(settings.second_contact, 1)
    ]
    return [*firsts, *seconds]


class _Attempt(threading.local):
    delivered = False
    refusal: Refused | None = None
    new_alarm = False


class Contact(Output):
    concurrent = True
    unconfirmed = (
        "Look at the phone: some services, ntfy among them, also take a message for a mistyped "
        "address, and none says whether it made a sound."
    )

    def __init__(
        self,
        url: str,
        name: str,
        settings: WatchSettings,
        site: Site,
        clock: Clock,
        firsts: Sequence["Contact"],
    ) -> None:
        """A second contact has `firsts`, and is told what they do not answer or do not get."""
        from veilcam.watch.outputs.notify._service import Service

        self._service, self._site = Service(url, name), site
        self._key = f"notify/{key(url, bool(firsts))}"
        recordings = {camera.name for camera in settings.camera if not camera.live}
        self._memory = memory = self._recalled(recordings)
        self._clock = SteadyClock(clock, memory)
        self.alarms: Alarms = Alarms(
            memory.alarms, self._clock, self._tell, [one.alarms for one in firsts], recordings
        )
        stands_in = (lambda: all(first.failing for first in firsts)) if firsts else None
        cameras: dict[str, CameraSettings | None] = {MONITOR: None}
        cameras |= {camera.name: camera for camera in settings.camera}
        memory.problems = {room: memory.problems.get(room, Problems()) for room in cameras}
        self._problems = {
            room: CameraProblems(camera, memory.problems[room], self._clock, self._tell, stands_in)
            for room, camera in cameras.items()
        }
        self.failing: bool = False
        self._not_before_s = -math.inf
        self._attempt = _Attempt()
        # For each alarm by its id, so that a second fall waits for no message about the first.
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        self._room_locks = {room: threading.Lock() for room in cameras}
        self._saving, self._saved = threading.Lock(), self._content()

    def wants(self, event: Event) -> bool:
        # That a camera works again is told once it has lasted, which `idle` sees.
        return event.kind in ("alarm", "test") or (event.kind, event.type) == ("health", "start")

    def send(self, event: Event) -> bool:
        outbox = self._site.outbox
        new_alarm = (event.kind, event.type) == ("alarm", "start")
        with self._attempting(new_alarm=new_alarm):
            if event.kind == "test":
                self._tell(_messages.test(event, self._clock.now()))
            elif new_alarm:
                with self._locks[event.id]:
                    self.alarms.start(event, outbox.open_events(event.camera))
            elif event.kind == "alarm":
                with self._locks[event.refers_to or event.id]:
                    self.alarms.end(event, outbox.open_events(event.camera))
            elif problems := self._problems.get(event.camera):
                with self._room_locks[event.camera]:
                    problems.start(event, self._open_problems(event.camera))
        if self._attempt.refusal:
            raise self._attempt.refusal
        return self._attempt.delivered

    def idle(self) -> bool:
        with self._attempting():
            for event in self._site.outbox.open_events():
                if event.kind == "alarm":
                    with self._locks[event.id]:
                        self.alarms.follow_up(event, self._site.outbox.open_events(event.camera))
            for room, problems in self._problems.items():
                if self._attempt.delivered:  # the next round begins with the alarms again
                    break
                with self._room_locks[room]:
                    started = room == MONITOR or self._site.analysed_s(room) is not None
                    problems.follow_up(self._open_problems(room), started=started)
        if self._attempt.refusal:  # as `Refused`, it would put off the next reminder for minutes
            raise OSError(str(self._attempt.refusal))
        return self._attempt.delivered

    def _open_problems(self, camera: str) -> list[Event]:
        return [one for one in self._site.outbox.open_events(camera) if one.kind == "health"]

    @contextmanager
    def _attempting(self, *, new_alarm: bool = False) -> Iterator[None]:
        """A refusal is only noted, so that it holds nothing else up."""
        self._attempt.delivered, self._attempt.refusal = False, None
        self._attempt.new_alarm = new_alarm
        try:
            yield
        finally:
            self._save()

    def _tell(self, message: Message) -> bool:
        # The queue holds a new alarm for a pause that it was given itself, and for no other.
        if (left_s := self._not_before_s - self._clock.now_s) > 0 and not self._attempt.new_alarm:
            raise RetryLater("it asks for a pause", left_s)
        link = self._site.link
        if link and is_loopback(urlsplit(link).hostname or ""):
            link = None
        try:
            self._service.tell(message, self._site.name, link)
        except OSError as error:
            self.failing = True
            if isinstance(error, RetryLater):
                self._not_before_s = self._clock.now_s + error.seconds
            if not isinstance(error, Refused):
                raise
            self._attempt.refusal = error
            return False
        self.failing, self._attempt.delivered = False, True
        return True

    def _recalled(self, recordings: set[str]) -> Memory:
        """A recording starts afresh. What is damaged is forgotten, and at worst told again."""
        memory = Memory()
        with suppress(ValidationError):
            memory = Memory.model_validate(self._site.outbox.recall(self._key, {}))
        for camera in recordings:
            memory.alarms.pop(camera, None)
            memory.problems.pop(camera, None)
        return memory

    def _content(self) -> dict[str, object]:
        return self._memory.model_dump(mode="json", exclude={"steady_s", "wall_s"})

    def _save(self) -> None:
        with self._saving:
            if (content := self._content()) != self._saved:
                times = {"steady_s": self._clock.now_s, "wall_s": self._clock.now().timestamp()}
                self._site.outbox.remember(self._key, content | times)
                self._saved = content
