"""Where and when distractors appear, and the shapes that they are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from veilcam.synth._colours import Range
from veilcam.synth._geometry import Array, Place, Z
from veilcam.synth.episodes._story import Story
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._rooms import Room

Prop = Callable[[Array], Body]  # from times to a moving body

_SAMPLE_S = 0.2


@dataclass(frozen=True, eq=False)
class Setting:
    rng: np.random.Generator
    room: Room
    stories: Sequence[Story]
    begin_s: float
    end_s: float

    @cached_property
    def times_s(self) -> Array:
        return np.arange(self.begin_s, self.end_s + _SAMPLE_S, _SAMPLE_S)

    @cached_property
    def joints_m(self) -> Array:
        """Of the first person, at `times_s`."""
        return self.stories[0](self.times_s)

    def moments_s(self, gaps_s: Range) -> Array:
        """Times with such gaps, from before the beginning until after the end."""
        count = int((self.end_s - self.begin_s + gaps_s[1]) / gaps_s[0]) + 2
        moments_s = np.cumsum(np.append(0, self.rng.uniform(*gaps_s, count)))
        return moments_s + self.begin_s - self.rng.random() * moments_s[1]

    def on_floor(self, count: int) -> Array:
        """Points (count, 3): clear of furniture and in view, as far as there are such."""
        tries_m = self.rng.uniform(0.3, self.room.size_m - 0.3, (2 * count + 20, 3))
        tries_m[:, 2] = 0.15
        faults = 2 * self.room.obstructs(tries_m, 0.15) + ~self._in_view(tries_m)
        faults += 2 * (np.linalg.norm(tries_m - self.room.camera.position_m, axis=1) < 1.2)
        return np.asarray(tries_m[np.argsort(faults, kind="stable")[:count]] * (1, 1, 0))

    def anywhere(self) -> Place:
        """On the floor, facing any way."""
        x_m, y_m, _ = self.on_floor(1)[0]
        return Place(x_m, y_m, self.rng.uniform(-180, 180))

    def on_seat(self) -> tuple[Place, float]:
        """The front edge of a seat or bed, and its height."""
        if not self.room.seats:
            return Place(*self.on_floor(1)[0]), 0.0
        seat = self.room.seats[self.rng.integers(len(self.room.seats))]
        return seat.edge.moved(0, seat.play_m * self.rng.uniform(-1, 1)), seat.height_m

    def on_wall(self) -> Place:
        """The foot of a wall, facing the room: in view, if any of a few tries is."""
        size_m, walls = self.room.size_m[:2], self.rng.integers(4, size=24)
        inwards = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[walls]
        tries_m = np.where(
            inwards, (inwards < 0) * size_m, self.rng.uniform(0.6, size_m - 0.6, (24, 2))
        )
        probes_m = np.column_stack([tries_m + 0.1 * inwards, np.ones(24)])
        far = np.linalg.norm(probes_m - self.room.camera.position_m, axis=1) > 1.5
        best = (2 * far + self._in_view(probes_m)).argmax()
        return Place(tries_m[best, 0], tries_m[best, 1], 90.0 * walls[best])

    def _in_view(self, points_m: Array) -> Array:
        pixels, depth_m = self.room.camera.project(points_m, 4, 3)
        framed = ((pixels > 0) & (pixels < (4, 3))).all(-1) & (depth_m > 0)
        return np.asarray(framed & ~self.room.hides(points_m))


def capsules(
    ends_m: Array, radii_m: ArrayLike, colours: Array, across: Array = Z, stretch: float = 1.0
) -> Body:
    """A moving body with ends (instants, capsules, 2, 3). The rest is broadcast to fit."""
    instants, count = ends_m.shape[:2]
    return Body(
        ends_m,
        np.broadcast_to(radii_m, (count, 2)),
        np.broadcast_to(across, (instants, count, 3)),
        np.full(count, stretch),
        np.broadcast_to(colours, (count, 3)),
    )


def interpolated(times_s: Array, keys_s: ArrayLike, values: ArrayLike) -> Array:
    """As `np.interp`, for values of any shape (keys, ...)."""
    rows = np.asarray(values)
    position = np.interp(times_s, np.asarray(keys_s), np.arange(len(rows)))
    before = np.minimum(position.astype(int), len(rows) - 2)
    fraction = (position - before).reshape(-1, *[1] * (rows.ndim - 1))
    return np.asarray(rows[before] + fraction * (rows[before + 1] - rows[before]))


def placed(local_m: Array, origins_m: Array, turns: Array) -> Array:
    """Capsules' ends in the world, given an origin and a rotation matrix for each instant."""
    return np.asarray(local_m @ turns.swapaxes(-1, -2)[:, None] + origins_m[:, None, None])
