"""When a contact hears that a camera cannot see, and that it can again.

Only the all-clear and a repeat of the same news are ever put off. So while a camera is blind, the
last word on it is never that it works.
"""

import math
from collections.abc import Callable, Sequence

from veilcam.formats import Event
from veilcam.formats.watch import CameraSettings
from veilcam.watch.outputs.notify import _messages
from veilcam.watch.outputs.notify._memory import Problems, SteadyClock
from veilcam.watch.outputs.notify._messages import Message

_LOST, _UNSTABLE, _DARK = "stream-lost", "unstable", "dark"
_RECONNECT_S = 10.0  # a shorter drop needs nobody
_FURTHER_S = 10.0  # how long a problem lasts before it is added to an earlier one
_FALL_BACK_S = 15.0
_AFTER_REFUSAL_S = 300.0
_SETTLE_S, _SETTLE_GROWS, _LONGEST_SETTLE_S = 30.0, 3, 4 * 3600.0
_DAY_S = 86_400.0


class CameraProblems:
    def __init__(
        self,
        camera: CameraSettings | None,
        record: Problems,
        clock: SteadyClock,
        tell: Callable[[Message], bool],
        stands_in: Callable[[], bool] | None,
    ) -> None:
        """`camera` is None for the monitor's own faults, and `tell` returns False for a refusal.

        Only a second contact has `stands_in`.
        """
        self._camera, self._record, self._clock = camera, record, clock
        self._tell, self._stands_in = tell, stands_in
        self._seen_s: dict[str, float] = {}
        self._troubled_s, self._refused_s = clock.now_s, -math.inf

    def start(self, event: Event, still_open: Sequence[Event]) -> None:
        """Tell the first problem at once, even if it is over. `follow_up` tells the others."""
        now, is_open = self._clock.now(), event in still_open
        if self._expected(event, is_open=is_open):
            return
        self._troubled_s = self._clock.now_s
        brief = event.label == _LOST and (now - event.at).total_seconds() < _RECONNECT_S
        outdated = still_open and not is_open
        if not (self._record.last or self._stands_in or brief or outdated):
            self._say(event, is_open=is_open)

    def follow_up(self, still_open: Sequence[Event], *, started: bool) -> None:
        """Say what is due. A camera has `started` once it has analysed something in this run."""
        record, now_s = self._record, self._clock.now_s
        self._seen_s = {one.id: self._seen_s.get(one.id, now_s) for one in still_open}
        told = [one for one in still_open if one.id in record.told_ids]
        untold = [one for one in still_open if not (one in told or self._expected(one))]
        if told or untold:
            self._troubled_s = now_s
            if due := next((one for one in untold if self._is_due(one, told)), None):
                self._say(due, is_open=True)
        elif not (started or still_open):
            self._troubled_s = now_s
        elif record.last and now_s - self._troubled_s >= self._settle_s:
            if not record.ended:
                dark = bool(still_open)
                self._tell(_messages.recovery(record.last, self._clock.now(), dark=dark))
            record.last, record.told_s, record.told_ids = None, {}, []

    def _is_due(self, event: Event, told: Sequence[Event]) -> bool:
        record, now_s = self._record, self._clock.now_s
        if event.label == _UNSTABLE and told:  # it would sound like an improvement
            return False
        wait_s = _FURTHER_S if record.last else _RECONNECT_S * (event.label == _LOST)
        if self._stands_in:
            wait_s = _FALL_BACK_S if self._stands_in() else math.inf
        return (
            now_s - self._seen_s[event.id] >= wait_s
            and now_s - record.told_s.get(_sort(event), -math.inf) >= self._settle_s
            and now_s - self._refused_s >= _AFTER_REFUSAL_S
        )

    def _say(self, event: Event, *, is_open: bool) -> None:
        record, now_s = self._record, self._clock.now_s
        if not self._tell(_messages.problem(event, self._clock.now(), is_open=is_open)):
            self._refused_s = now_s
            return
        if event.label == _UNSTABLE:  # if it then stays down, that is news
            record.told_s = {}
        if is_open:
            record.told_s[_sort(event)] = now_s
        record.last, record.ended = event, not is_open
        record.told_ids = [*(one for one in record.told_ids if one in self._seen_s), event.id]
        record.notices_s = [*(one for one in record.notices_s if now_s - one < _DAY_S), now_s]

    def _expected(self, event: Event, *, is_open: bool = True) -> bool:
        """Darkness in its hours, unless it caught someone in a room with no place to sleep."""
        camera = self._camera
        return (
            event.label == _DARK
            and camera is not None
            and camera.expects_darkness(self._clock.now() if is_open else event.at)
            and (bool(camera.ignore) or not event.occupied)
        )

    @property
    def _settle_s(self) -> float:
        """The more often a camera has failed today, the longer it has to work before it counts."""
        relapses = min(len(self._record.notices_s) - 1, 10)
        return min(_SETTLE_S * float(_SETTLE_GROWS**relapses), _LONGEST_SETTLE_S)


def _sort(event: Event) -> str:
    return event.label + " with someone there" * event.occupied
