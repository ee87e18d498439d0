"""One figure's moves in a row, each taking over from wherever the last one left it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from veilcam.synth._geometry import Array, Place, Z, smoothstep
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import RIGHT, Joint

_BLEND_S = 0.3
_JOINTS = Joint.HIP + 2 * RIGHT


class _Part(NamedTuple):
    begin_s: float
    motion: Motion
    from_s: float  # in the motion's own time
    pace: float  # below 0 it plays backwards

    def __call__(self, times_s: Array) -> Array:
        return self.motion(np.maximum(self.from_s + self.pace * (times_s - self.begin_s), 0))


class Story:
    """A `Motion`. After its end, the last move goes on."""

    def __init__(self, figure: Figure, standing: Motion) -> None:
        self.figure = figure
        self.end_s = 0.0
        self.landings_s: list[float] = []  # of falls
        self.slides_s: list[tuple[float, float]] = []  # descents that may be called falls, or not
        self.mattress: Callable[[Array], Array] | None = None  # its height under each point
        self.fights_s: list[tuple[float, float]] = []
        self._parts = [_Part(-_BLEND_S, standing, 0, 1)]
        self._ending: tuple[float, Array] | None = None

    def open_with(self, motion: Motion) -> None:
        """Begin in this motion's first pose, rather than standing."""
        self._parts, self._ending = [_Part(-_BLEND_S, motion, -_BLEND_S, 1)], None

    def play(self, motion: Motion, from_s: float, to_s: float, pace: float = 1.0) -> None:
        """Played backwards, lying down is getting up."""
        self._parts.append(_Part(self.end_s, motion, from_s, np.copysign(pace, to_s - from_s)))
        self.end_s += abs(to_s - from_s) / pace

    @property
    def pose(self) -> Array:
        """At the end."""
        if self._ending is None or self._ending[0] != self.end_s:
            self._ending = self.end_s, self._parts[-1](np.array([self.end_s]))[0]
        return self._ending[1]

    @property
    def place(self) -> Place:
        x_m, y_m, _ = self.pose[Joint.PELVIS]
        return Place(x_m, y_m, heading_deg(self.pose))

    @property
    def velocity(self) -> Array:
        """Of each joint, at the end."""
        return np.asarray((self.pose - self._parts[-1](np.array([self.end_s - 0.1]))[0]) / 0.1)

    def __call__(self, times_s: Array) -> Array:
        joints_m = self.on_bare_floor(times_s)
        return joints_m + Z * self.mattress(joints_m)[..., None] if self.mattress else joints_m

    def on_bare_floor(self, times_s: Array) -> Array:
        times_s = np.maximum(times_s, 0)
        joints_m = np.zeros((len(times_s), _JOINTS, 3))
        ends_s = [*(part.begin_s + _BLEND_S for part in self._parts[1:]), np.inf]
        earliest_s, latest_s = times_s.min(), times_s.max()
        for part, end_s in zip(self._parts, ends_s, strict=True):
            if part.begin_s > latest_s or end_s < earliest_s:
                continue
            if (during := (times_s >= part.begin_s) & (times_s <= end_s)).any():
                fraction = smoothstep((times_s[during] - part.begin_s) / _BLEND_S)[:, None, None]
                joints_m[during] += fraction * (part(times_s[during]) - joints_m[during])
        return joints_m


def poses(stories: Sequence[Story], times_s: Array) -> Array:
    """Joints (instants, people, joints, 3), of no people too."""
    joints_m = np.zeros((len(times_s), len(stories), _JOINTS, 3))
    for who, story in enumerate(stories):
        joints_m[:, who] = story(times_s)
    return joints_m


def heading_deg(pose_m: Array) -> float:
    left_x, left_y, _ = pose_m[Joint.HIP] - pose_m[Joint.HIP + RIGHT]
    return float(np.degrees(np.arctan2(-left_x, left_y)))
