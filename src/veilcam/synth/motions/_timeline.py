"""Key poses in time, and the smooth motion through them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from veilcam.synth._geometry import Array, Place, smoothstep
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import SIDES, STANDING_PELVIS_M, Controls, mirrored, solve

# Times in seconds (instants,) -> joints in the room (instants, joints, 3). It keeps no state.
Motion = Callable[[Array], Array]
Overlay = Callable[[Array, Controls], None]


@dataclass(frozen=True)
class Actor:
    """A figure and its motion."""

    figure: Figure
    motion: Motion


class Timeline:
    """Keys for the controls of `_skeleton`, measured from the place where the action happens.

    The figure begins by standing at `start`. Actions are written for the left side, and `mirror`
    plays them on the right. A limb's control without `_l` or `_r` sets both sides symmetrically.
    """

    def __init__(self, figure: Figure, start: Place, place: Place, *, mirror: bool) -> None:
        self.figure, self._place, self._mirror = figure, place, mirror
        offset, sign = start.seen_from(place), -1 if mirror else 1
        self._start = Place(
            offset.x_m / figure.scale, sign * offset.y_m / figure.scale, sign * offset.heading_deg
        )
        self._keys: dict[str, list[tuple[float, Array, bool]]] = {}
        self.hanging_hand_m = (0.04, 0.02 + 0.12 * (figure.girth - 0.7), -0.545)
        self.key(
            0,
            pelvis=(self._start.x_m, self._start.y_m, STANDING_PELVIS_M),
            tilt=(self._start.heading_deg, 0, 0, 0),
            spine=(figure.gait.stoop_deg, 0, 0),
            head=(0, 0, 0),
            loose=0,
            hand=self.hanging_hand_m,
            reach=(0, 0.2, 0.8),
            grip=0,
            elbow=20,
        )
        for side, _ in SIDES:
            x_m, y_m, yaw_deg = self.footprint(side, self._start)
            self._add(f"foot_{side}", 0, (x_m, y_m, 0))
            self._add(f"toes_{side}", 0, (yaw_deg, 0))

    def key(self, time_s: float, *, impact: bool = False, **controls: ArrayLike) -> None:
        """Pass through these values. At an impact they arrive at speed instead of easing in."""
        for name, value in self._both_sides(controls):
            self._add(name, time_s, value, impact)

    def key_limb(self, side: str, time_s: float, **controls: ArrayLike) -> None:
        for name, value in controls.items():
            self._add(f"{name}_{side}", time_s, value)

    def hold(self, time_s: float, *names: str) -> None:
        """Keep the named controls, or all of them, at their last values until this time."""
        for name, keys in self._keys.items():
            wanted = not names or name in names or name[:-2] in names
            if wanted and keys[-1][0] < time_s:
                self._add(name, time_s, keys[-1][1])

    def footprint(self, side: str, place: Place) -> tuple[float, float, float]:
        """Where a foot is (x, y, yaw) when the figure stands at `place`."""
        sign, gait = dict(SIDES)[side], self.figure.gait
        foot = place.moved(0, sign * gait.half_stance_m, sign * gait.toe_out_deg)
        return foot.x_m, foot.y_m, foot.heading_deg

    def step(self, side: str, lift_s: float, land_s: float, to: tuple[float, float, float]) -> None:
        """Carry one foot through the air to (x, y, yaw)."""
        foot, toes, middle_s = f"foot_{side}", f"toes_{side}", (lift_s + land_s) / 2
        self.hold(lift_s, foot, toes)
        from_m, from_deg = self._keys[foot][-1][1], self._keys[toes][-1][1][0]
        length_m = float(np.hypot(to[0] - from_m[0], to[1] - from_m[1]))
        midway_m = ((from_m[0] + to[0]) / 2, (from_m[1] + to[1]) / 2, 0.035 + 0.04 * length_m)
        self._add(foot, middle_s, midway_m)
        self._add(toes, middle_s, ((from_deg + to[2]) / 2, 6 + 20 * length_m))
        self._add(foot, land_s, (to[0], to[1], 0))
        self._add(toes, land_s, (to[2], 0))

    def approach(self, begin_s: float, step_s: float = 0.36) -> float:
        """Step from the start to the place of the action, and return the time of arrival."""
        start = self._start
        effort = max(np.hypot(start.x_m, start.y_m) / 0.45, abs(start.heading_deg) / 70)
        self.hold(begin_s)
        if effort < 1e-6:
            return begin_s
        strides = int(np.ceil(effort))
        # The foot on the side that the figure turns or moves to leads, so the legs do not cross.
        leftward = Place().seen_from(start)
        first = 0 if leftward.y_m / 0.3 + leftward.heading_deg / 70 > 0 else 1
        for index in range(strides + 1):
            side, left = SIDES[(first + index) % 2][0], max(1 - (index + 1) / strides, 0)
            place = Place(start.x_m * left, start.y_m * left, start.heading_deg * left)
            lift_s = begin_s + index * step_s
            self.step(side, lift_s, lift_s + 0.95 * step_s, self.footprint(side, place))
        end_s = begin_s + (strides + 1) * step_s
        midway_m = (start.x_m / 2, start.y_m / 2, STANDING_PELVIS_M - 0.025)
        self.key((begin_s + end_s) / 2, pelvis=midway_m)
        self.key(end_s, pelvis=(0, 0, STANDING_PELVIS_M), tilt=(0, 0, 0, 0))
        # The action sets in while the last foot closes, as people do not halt in between.
        arrival_s = end_s - 0.4 * step_s
        self.hold(arrival_s, "spine", "head", "hand", "reach", "grip", "elbow")
        self.hold(end_s, "foot", "toes", "loose")
        return arrival_s

    def actor(
        self,
        rng: np.random.Generator,
        overlay: Overlay | None = None,
        loop_s: tuple[float, float] | None = None,
    ) -> Actor:
        """The finished motion: the keys, repeated over `loop_s`, plus `overlay` and idle sway."""
        curves = {name: _Curve(keys) for name, keys in self._keys.items()}
        sway = wander(rng, 8, (0.12, 0.4))

        def motion(times_s: Array) -> Array:
            keyed_s = times_s
            if loop_s:
                begin_s, end_s = loop_s
                keyed_s = np.minimum(times_s, begin_s + (times_s - begin_s) % (end_s - begin_s))
            controls = {name: curve(keyed_s) for name, curve in curves.items()}
            if overlay:
                overlay(times_s, controls)
            upright = smoothstep((controls["pelvis"][:, 2:] - 0.65) / 0.25)
            drift = sway(times_s) * upright
            controls["pelvis"][:, :2] += 0.012 * drift[:, :2]
            controls["spine"] += drift[:, 2:5] * (1.5, 1.5, 3)
            controls["head"] += drift[:, 5:] * (4, 2, 10)
            joints_m = solve(self.figure, controls)
            return self._place.to_world(mirrored(joints_m) if self._mirror else joints_m)

        return Actor(self.figure, motion)

    def _add(self, name: str, time_s: float, value: ArrayLike, impact: bool = False) -> None:
        keys = self._keys.setdefault(name, [])
        while keys and keys[-1][0] > time_s - 1e-6:  # a new key overrules what it overlaps
            keys.pop()
        keys.append((time_s, np.array(value, dtype=float, ndmin=1), impact))

    @staticmethod
    def _both_sides(controls: dict[str, ArrayLike]) -> Iterator[tuple[str, ArrayLike]]:
        flips = {"foot": (1, -1, 1), "reach": (1, -1, 1), "toes": (-1, 1)}
        for name, value in controls.items():
            if name in ("hand", "grip", "elbow", "loose", *flips):
                yield f"{name}_l", value
                yield f"{name}_r", np.multiply(value, flips.get(name, 1))
            else:
                yield name, value


def wander(rng: np.random.Generator, count: int, band_hz: tuple[float, float]) -> Motion:
    """`count` smooth signals in -1..1 that do not repeat."""
    rates_hz, phases = rng.uniform(*band_hz, (2, count)), rng.random((2, count))
    return lambda times_s: np.sin(2 * np.pi * (times_s[:, None, None] * rates_hz + phases)).mean(1)


class _Curve:
    """A cubic through keys that never overshoots them, so a held foot is exactly still."""

    def __init__(self, keys: list[tuple[float, Array, bool]]) -> None:
        keys = [*keys, (keys[-1][0] + 1, keys[-1][1], False)]
        self._times_s, self._values, impacts = (np.array(part) for part in zip(*keys, strict=True))
        secants = np.diff(self._values, axis=0) / np.diff(self._times_s)[:, None]
        before, after = secants[:-1], secants[1:]
        self._leaving = np.zeros_like(self._values)
        np.divide(
            2 * before * after, before + after, out=self._leaving[1:-1], where=before * after > 0
        )
        self._arriving = np.where(impacts[1:, None], 1.25 * secants, self._leaving[1:])

    def __call__(self, times_s: Array) -> Array:
        index = np.searchsorted(self._times_s[1:-1], times_s, side="right")
        span_s = (self._times_s[index + 1] - self._times_s[index])[:, None]
        phase = np.clip((times_s - self._times_s[index])[:, None] / span_s, 0, 1)
        change = self._values[index + 1] - self._values[index]
        slopes = (1 - phase) * self._leaving[index] - phase * self._arriving[index]
        return (
            self._values[index] + change * smoothstep(phase) + span_s * phase * (1 - phase) * slopes
        )
