"""Whether a camera can see, and whether it sees too well."""

import math

import numpy as np

from veilcam.media import Frame, resize, sharpness, to_grey

LOST, SLOW, FROZEN, DARK, BLOCKED, FILM_REMOVED = FAULTS = (
    "stream-lost",
    "slow",
    "frozen",
    "dark",
    "blocked",
    "film-removed",
)

_CHECK_EVERY_S = 0.39
_BLACK = 0.03
_FLAT = 0.004  # the relative deviation of a frame's brightness; twenty layers of film leave more
_BLIND_S, _SHARP_S, _MENDED_S = 5.0, 0.75, 2.0


class _Lasting:
    """A condition that counts once it has held for a while, and stops counting likewise."""

    def __init__(self, on_s: float, off_s: float) -> None:
        self.on, self._needed_s, self._since_s = False, (on_s, off_s), math.inf

    def update(self, time_s: float, holds: bool) -> None:
        self._since_s = math.inf if holds == self.on else min(self._since_s, time_s)
        if time_s - self._since_s >= self._needed_s[self.on]:
            self.on, self._since_s = holds, math.inf


class Health:
    def __init__(
        self,
        sharpest: float | None,
        frozen_s: float,
        *,
        was: frozenset[str],
        longest_gap_s: float = math.inf,
    ) -> None:
        """`was` holds the faults that were open before a restart; they need to be disproved."""
        self._sharpest, self._frozen_s = sharpest, frozen_s
        self._longest_gap_s, self._last_s = longest_gap_s, math.inf
        self._states = {
            SLOW: _Lasting(_BLIND_S, _MENDED_S),
            DARK: _Lasting(_BLIND_S, _MENDED_S),
            BLOCKED: _Lasting(_BLIND_S, _MENDED_S),
            FILM_REMOVED: _Lasting(_SHARP_S, _MENDED_S),
        }
        for name, state in self._states.items():
            state.on = name in was
        self._last: np.ndarray | None = None
        self._changed_s, self._checked_s = -math.inf, -math.inf
        self._measured = 0.0
        self.blind = False  # at this moment, however briefly: there is nothing to analyse

    def faults(self, frame: Frame) -> dict[str, str]:
        """Each with its description."""
        time_s, grey, before = frame.time, to_grey(frame.pixels), self._last
        self._states[SLOW].update(time_s, time_s - self._last_s > self._longest_gap_s)
        self._last, self._last_s = grey, time_s
        if before is None or not np.array_equal(before, grey):
            self._changed_s = time_s
        comparable = before is not None and before.shape == grey.shape
        if before is not None and comparable and time_s - self._checked_s >= _CHECK_EVERY_S:
            self._checked_s = time_s
            self._check(time_s, before, grey)
        details = {
            SLOW: f"Frames come more than {self._longest_gap_s:.1f} s apart, so events are missed.",
            DARK: "The picture is black.",
            BLOCKED: "The picture is blank. Something may cover the lens.",
            FILM_REMOVED: f"The picture is too sharp ({self._measured:.2f}, where the limit is "
            f"{self._sharpest or 0:.2f}), so people may be recognisable. Nothing is analysed "
            "until the film is back.",
        }
        found = {name: details[name] for name, state in self._states.items() if state.on}
        if time_s - self._changed_s >= self._frozen_s and not {DARK, BLOCKED} & found.keys():
            found[FROZEN] = f"The picture has been exactly the same for {self._frozen_s:g} s."
        return found

    def _check(self, time_s: float, before: np.ndarray, grey: np.ndarray) -> None:
        coarse = resize(grey, 6, 8)
        dark = bool(coarse.max() < _BLACK)
        flat = not dark and bool(coarse.std() < _FLAT * coarse.mean())
        self._states[DARK].update(time_s, dark)
        self._states[BLOCKED].update(time_s, flat)
        sharp = False
        if not (dark or flat):  # or else switching off the light would put the film back
            self._measured = sharpness(before, grey) if self._sharpest else 0.0
            sharp = self._measured > (self._sharpest or math.inf)
            self._states[FILM_REMOVED].update(time_s, sharp)
        self.blind = dark or sharp or self._states[FILM_REMOVED].on
