"""Things that move or have been moved: curtains, doors, bags, coats, cushions and blankets."""

from dataclasses import replace

import numpy as np

from veilcam.synth._colours import draw_colour
from veilcam.synth._geometry import Array, Place, X, Z, rotation
from veilcam.synth._streams import pick
from veilcam.synth.episodes.distractors._setting import (
    Prop,
    Setting,
    capsules,
    interpolated,
    placed,
)
from veilcam.synth.motions._timeline import wander
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._furniture import Part, Piece
from veilcam.synth.scene._rooms import Room
from veilcam.synth.scene._skeleton import Joint

_GRAVITY_M_S2 = 9.8
# The half length, radius and flatness of the capsules of a heap.
_BAG, _CUSHION, _COAT, _BLANKET = (
    (0.1, 0.14, 1.0),
    (0.08, 0.2, 0.4),
    (0.28, 0.17, 0.4),
    (0.45, 0.28, 0.25),
)


def draw_cloth(rng: np.random.Generator) -> Array:
    return draw_colour(rng, value=(0.08, 0.95), saturation=(0, 0.5))


def curtain(setting: Setting) -> tuple[tuple[Place, Piece], Prop]:
    """A bright window, and a curtain that sways before it."""
    rng, wall = setting.rng, setting.on_wall()
    half_m, hem_m, swing_m = rng.uniform((0.35, 0.2, 0.05), (0.7, 0.9, 0.4))
    sky = np.full(3, np.exp(rng.uniform(0, 1.6)))
    window = Piece([Part((0, 0.07), (-half_m, half_m), (0.85, 2.1), sky, glows=True)])
    folds_m = pick(rng, -1, 1) * (half_m - 0.22 * np.arange(rng.integers(2, 5)))
    hanging_m = np.array([((0.13, y_m, 2.1), (0.13, y_m, hem_m)) for y_m in folds_m])
    colours = draw_cloth(rng) * rng.uniform(0.7, 1, (len(folds_m), 1))
    breeze = wander(rng, 2 + len(folds_m), (0.1, 0.7))
    outwards = wall.axes @ X

    def at(times_s: Array) -> Body:
        gusts_m, local_m = swing_m * breeze(times_s), np.tile(hanging_m, (len(times_s), 1, 1, 1))
        local_m[:, :, 1, 0] += swing_m + gusts_m[:, :1]
        local_m[:, :, 1, 1] += gusts_m[:, 1:2] + 0.4 * gusts_m[:, 2:]
        return capsules(wall.to_world(local_m), 0.16, colours, outwards, 0.25)

    return (wall, window), at


def door(setting: Setting) -> tuple[tuple[Place, Piece], Prop]:
    """A doorway to a darker or brighter room, and a door that opens and shuts."""
    rng, wall, side = setting.rng, setting.on_wall(), pick(setting.rng, -1, 1)
    beyond = np.full(3, np.exp(rng.uniform(-4.5, 0.3)))
    doorway = Piece([Part((0, 0.07), (-0.38, 0.38), (0, 1.97), beyond, glows=True)])
    starts_s = setting.moments_s((3, max(8, min(90, setting.end_s - setting.begin_s))))
    keys_s = np.column_stack([starts_s, starts_s + rng.uniform(0.6, 2.5, len(starts_s))]).ravel()
    is_open = (np.arange(len(starts_s) + 1) + rng.integers(2)) % 2
    angles_deg = np.repeat(is_open * rng.uniform(30, 100, len(is_open)), 2)[1:-1]
    boards_m = np.array(
        [((0, y_m, 0.05), (0, y_m, 1.9)) for y_m in side * np.linspace(0.14, 0.66, 4)]
    )
    hinge_m, paint = wall.to_world([(0.1, -0.4 * side, 0)]), draw_cloth(rng)

    def at(times_s: Array) -> Body:
        headings_deg = wall.heading_deg - side * np.interp(times_s, keys_s, angles_deg)
        turns = rotation("z", headings_deg[:, None])
        return capsules(placed(boards_m, hinge_m, turns), 0.15, paint, (turns @ X)[:, None], 0.1)

    return (wall, doorway), at


def left_lying(setting: Setting) -> Prop:
    """Something on the floor, a seat or a bed."""
    heap = _heap(setting.rng, pick(setting.rng, _BAG, _CUSHION, _COAT, _BLANKET))
    at_m = setting.on_floor(1)[0]
    if setting.rng.random() < 0.35:
        edge, height_m = setting.on_seat()
        at_m = edge.to_world((-0.3, 0, height_m))
    return lambda times_s: _carried(heap, np.tile(at_m, (len(times_s), 1)), np.zeros(len(times_s)))


def dropped(setting: Setting) -> Prop:
    """Something that falls from a hand, or slides off a seat, and stays on the floor."""
    rng = setting.rng
    heap = _heap(rng, pick(rng, _BAG, _CUSHION, _COAT))
    drop_s = setting.begin_s + rng.uniform(0.1, 0.8) * (setting.end_s - setting.begin_s)
    if carried := bool(setting.stories) and rng.random() < 0.7:
        held_m = setting.joints_m[:, Joint.FINGERS] - 0.25 * Z
        held_m[:, 2] = held_m[:, 2].clip(0)
        throw_m_s = rng.normal(0, 0.8, 3) * (1, 1, 0)
    else:
        edge, height_m = setting.on_seat()
        held_m = np.tile(edge.to_world((-0.1, 0, height_m)), (len(setting.times_s), 1))
        throw_m_s = edge.axes @ X * rng.uniform(1, 2)
    from_m = interpolated(np.array([drop_s]), setting.times_s, held_m)[0]
    fall_s = np.sqrt(2 * from_m[2] / _GRAVITY_M_S2) + 1e-6

    def at(times_s: Array) -> Body:
        falling_s = (times_s - drop_s).clip(0, fall_s)[:, None]
        at_m = interpolated(np.minimum(times_s, drop_s), setting.times_s, held_m)
        at_m += throw_m_s * falling_s - _GRAVITY_M_S2 / 2 * falling_s**2 * Z
        return _carried(heap, at_m, 80 * carried * (1 - falling_s[:, 0] / fall_s))

    return at


def rearranged(setting: Setting, room: Room) -> Room:
    """With one of its smaller pieces somewhere else."""
    rng, pieces = setting.rng, list(room.pieces)
    small = [
        index
        for index, (_, piece) in enumerate(pieces)
        if 0.2 < piece.depth_m < 0.9 and piece.half_width_m < 0.5
    ]
    if small:
        index = pick(rng, *small)
        place, piece = pieces[index]
        nudged = place.moved(*rng.uniform((0, -0.4, -40), (0.5, 0.4, 40)))
        elsewhere = setting.anywhere()
        pieces[index] = pick(rng, nudged, elsewhere), piece
    return replace(room, pieces=pieces)


def _heap(rng: np.random.Generator, shape: tuple[float, float, float]) -> Body:
    """At one instant, on the floor at the origin."""
    half_m, radius_m, flatness = np.array(shape) * rng.uniform(0.75, 1.3, 3)
    ends_m = np.array([(-half_m, 0, 0), (half_m, 0, 0)]) + rng.normal(0, 0.3 * half_m, (1, 2, 2, 3))
    ends_m[..., 2] = 0.7 * radius_m * flatness
    colours = draw_cloth(rng) * rng.uniform(0.7, 1, (2, 1))
    ends_m = Place(0, 0, rng.uniform(-180, 180)).to_world(ends_m)
    return capsules(ends_m, radius_m * rng.uniform(0.75, 1.1, (2, 2)), colours, Z, flatness)


def _carried(heap: Body, at_m: Array, tilts_deg: Array) -> Body:
    turns = rotation("y", tilts_deg[:, None])
    across = np.repeat((turns @ Z)[:, None], len(heap.stretch), 1)
    return replace(heap, ends_m=placed(heap.ends_m, at_m, turns), across=across)
