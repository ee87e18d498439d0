"""Whether a usable window was analysed lately, and if not, why."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from veilcam.watch.detection._coverage import Coverage, Stability
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.detection._quality import Quality

# Events come in this order, so a fault starts before the one that it takes over from ends.
UNSTABLE, LOST, SLOW, FROZEN, DARK, NOISY, BLOCKED, FILM_REMOVED, NOT_WATCHING = FAULTS = (
    "unstable",
    "stream-lost",
    "slow",
    "frozen",
    "dark",
    "noisy",
    "blocked",
    "film-removed",
    "not-watching",
)

_BLIND_S, _SHARP_S, _MENDED_S = 5.0, 0.75, 2.0
_RELAPSES_WITHIN_S, _MENDED_AGAIN_S = 300.0, 60.0
_STAYS_DOWN_S = 30.0  # before an unstable camera is called lost as well
_STALE_S = 10.0  # without a frame, after which the last one's faults explain nothing
_RATE_OVER_S = 3.0  # at most, or a long window would be slow while it fills
_LONGEST_GAP_S = 0.45  # in a usable window
_MOST_POOR = 0.5  # of a usable window's frames, that are dim or noisy


class _Lasting:
    """A condition that counts once it has held for a while, and stops counting likewise."""

    def __init__(self, on_s: float, *, on: bool, damped: bool = True) -> None:
        """One that is `damped` takes longer to stop if it keeps coming back."""
        self.on, self._needed_s, self._since_s = on, (on_s, _MENDED_S), math.inf
        self._damped, self._ended_s = damped, deque([-math.inf] * 2, maxlen=2)
        self.holds = False  # at this moment

    def update(self, time_s: float, holds: bool) -> None:
        self.holds = holds
        self._since_s = math.inf if holds == self.on else min(self._since_s, time_s)
        if time_s - self._since_s < self._needed_s[self.on]:
            return
        self.on, self._since_s = holds, math.inf
        if holds:
            relapsing = self._damped and time_s - self._ended_s[0] < _RELAPSES_WITHIN_S
            self._needed_s = self._needed_s[0], _MENDED_AGAIN_S if relapsing else _MENDED_S
        else:
            self._ended_s.append(time_s)


class Health:
    """Its timers count the time between frames, so a stamp that jumps back holds none of them up.

    For each frame, call `see` and then `analysed`.
    """

    def __init__(self, model: LiveModel, sharpest: float | None, *, was: frozenset[str]) -> None:
        """`was` holds the faults that were open before a restart; they need to be disproved."""
        settings = model.settings
        self._window_s, self._min_fps, self.sharpest = settings.window_s, model.min_fps, sharpest
        self._causes = {
            name: _Lasting(_BLIND_S, on=name in was) for name in (SLOW, DARK, NOISY, BLOCKED)
        }
        self._causes[FROZEN] = _Lasting(0, on=FROZEN in was)
        self._causes[FILM_REMOVED] = _Lasting(_SHARP_S, on=FILM_REMOVED in was, damped=False)
        self._lost = _Lasting(0, on=LOST in was, damped=False)
        self._coverage = Coverage(settings.window_s, settings.hop_s, lacking=NOT_WATCHING in was)
        self._stability = Stability(unstable=UNSTABLE in was)
        self._now_s, self._frame_s, self._silent_s = 0.0, math.inf, 0.0
        self._recent: deque[tuple[float, Quality]] = deque()  # the last window's frames
        self._sharpness, self._reason = 0.0, "it has not come back since the restart"
        self._lost_told, self._overdue = LOST in was, False
        self.blind = False  # at this moment, however briefly: there is nothing to analyse

    def see(self, time_s: float, quality: Quality) -> None:
        self._now_s += max(0, time_s - self._frame_s)
        self._frame_s, now_s, causes, recent = time_s, self._now_s, self._causes, self._recent
        recent.append((now_s, quality))
        while now_s - recent[0][0] > self._window_s:
            recent.popleft()
        self._silent_s = 0.0
        self._lost.update(now_s, False)
        self._lost_told &= self._lost.on
        span_s = min(self._window_s, _RATE_OVER_S)
        count = sum(1 for seen_s, _ in recent if now_s - seen_s <= span_s)
        causes[SLOW].update(now_s, not self._lost.on and count < self._min_fps * span_s)
        dark = quality.black or quality.dim
        causes[DARK].update(now_s, dark)
        causes[BLOCKED].update(now_s, quality.blank)
        causes[NOISY].update(now_s, quality.noisy and not causes[DARK].on)
        causes[FROZEN].update(now_s, quality.frozen and not (dark or quality.blank))
        sharp = False
        if quality.sharpness is not None:  # or else switching off the light would put the film back
            sharp = quality.sharpness > (self.sharpest or math.inf)
            self._sharpness = quality.sharpness if sharp else self._sharpness
            causes[FILM_REMOVED].update(now_s, sharp)
        elif self.sharpest is None:
            causes[FILM_REMOVED].update(now_s, False)
        self.blind = quality.black or quality.blank or sharp or causes[FILM_REMOVED].on

    @property
    def poor(self) -> list[Quality]:
        """The last window's frames that were analysed though they are dim or noisy."""
        seen = (one for _, one in self._recent if not (one.black or one.blank))
        return [one for one in seen if one.dim or one.noisy]

    @property
    def explained(self) -> bool:
        """Whether a fault that names its cause is open, and is still borne out."""
        named = self._lost_told or any(cause.on for cause in self._causes.values())
        return self._lost.holds or (named and self._silent_s < _STALE_S)

    def analysed(self, times: np.ndarray | None, *, harmless: bool = False) -> bool:
        """Take the times of the window that ends at this frame, if any. Was it usable?

        `harmless` says that windows were absent only for a change of light in a still room.
        """
        now_s, quality, coverage = self._now_s, self._recent[-1][1], self._coverage
        usable = not (
            times is None
            or len(times) < self._min_fps * self._window_s
            or max(later - earlier for earlier, later in pairwise(times))
            > max(_LONGEST_GAP_S, 2 / self._min_fps)
            or len(self.poor) > _MOST_POOR * len(times)
            or quality.frozen
        )
        self._overdue &= not (usable or self.explained)
        if self.explained or self._lost.on:
            coverage.excuse(now_s)
        else:
            lacked = coverage.lacking
            coverage.update(now_s, usable=usable, skipped_s=quality.skipped_s, harmless=harmless)
            if coverage.lacking and not lacked:
                self._stability.outage(now_s)
        self._stability.update(now_s, troubled=self._lost.on or coverage.lacking)
        return usable

    def lose(self, reason: str, silent_s: float) -> None:
        """The connection has failed, `silent_s` after the last frame. It may be told again."""
        if dropped := not self._lost.holds:
            self._stability.outage(self._now_s)
        self._lost.update(self._now_s, True)
        self._lost_told = not self._stability.unstable or (self._lost_told and not dropped)
        self._reason, self._overdue = reason, False
        self.wait(silent_s)

    def wait(self, silent_s: float) -> None:
        """No frame has come for so long."""
        self._silent_s = silent_s
        self._lost_told |= self._lost.holds and silent_s >= _STAYS_DOWN_S

    def overdue(self) -> None:
        """By a clock outside the stream, a usable window is long overdue."""
        self._overdue = True

    @property
    def faults(self) -> dict[str, str]:
        """Each with its description."""
        details = {
            SLOW: f"Fewer than {self._min_fps:.2g} frames a second arrive, so events are missed.",
            FROZEN: "The picture has stopped changing: the same one comes again and again.",
            DARK: "The picture is too dark to see what happens.",
            NOISY: "The picture is so noisy that events are missed. More light may help.",
            BLOCKED: "The picture is blank. Something may cover the lens.",
            FILM_REMOVED: f"The picture is too sharp ({self._sharpness:.2f}, where the limit is "
            f"{self.sharpest or 0:.2f}), so people may be recognisable. Nothing is analysed "
            "until the film is back. For thinner film on purpose, set `sharpest`.",
        }
        found = {name: details[name] for name, cause in self._causes.items() if cause.on}
        if DARK in found:
            found.pop(NOISY, None)
        if self._lost_told:
            found[LOST] = f"The camera is down: {self._reason}."
        unstable = self._stability.unstable
        if self._overdue or (self._coverage.lacking and not (found or unstable)):
            found[NOT_WATCHING] = "Too little of what happened lately could be analysed."
        if unstable:
            found[UNSTABLE] = "The picture keeps breaking off, so events may be missed."
        return found
