"""Ways to fall, and what follows. Each leaves the figure on the floor."""

import numpy as np

from veilcam.synth._geometry import Array, Place, Z, rotation
from veilcam.synth._streams import pick
from veilcam.synth.episodes import _moves as moves
from veilcam.synth.episodes._life import Life, Span
from veilcam.synth.episodes._lying import FLAT, LOW, TO_THE_FLOOR, get_up, stir, turn_on_bed
from veilcam.synth.episodes._postures import lying, seated
from veilcam.synth.episodes._ragdoll import FALL_S, ragdoll
from veilcam.synth.episodes._transitions import TRUNK, hastened, lying_place, morph, pose_at
from veilcam.synth.motions import _falls as keyed
from veilcam.synth.motions._resting import sit
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._rooms import Seat
from veilcam.synth.scene._skeleton import Joint

_LANDED_M = 0.36  # the mean height of pelvis and chest, which sitting on the floor reaches too


def lose_balance(life: Life) -> None:
    """From whatever pose and speed the figure has."""
    _tumble(life, pick(life.rng, 50, 110, 180, 180))


def trip_or_slip(life: Life) -> None:
    scripts = keyed.trip, keyed.trip, keyed.slip, keyed.topple, keyed.collapse
    land(life, *life.clear_span(*scripts), life.rng.uniform(0.5, 1.1))


def brake(life: Life, way_down: Span | None = None) -> None:
    """Break the fall with knees and hands, as an actor does."""
    motion, from_s, to_s = way_down or life.clear_span(*TO_THE_FLOOR)
    seconds = life.rng.uniform(0.9, 1.7)
    life.shift(pose_at(motion, from_s), 0.3)
    land(life, hastened(motion, from_s, to_s, seconds), 0, seconds)


def buckle(life: Life) -> None:
    """Drop onto the knees or the seat, and topple from there."""
    motion, from_s, to_s = life.clear_span(*TO_THE_FLOOR)
    middle_s, seconds = to_s - life.rng.uniform(1.2, 1.5), life.rng.uniform(0.5, 0.9)
    life.story.play(hastened(motion, from_s, middle_s, seconds), 0, seconds)
    life.rest(max(0.02, life.rng.uniform(-0.3, 0.4)), 0)
    rest_s = life.rng.uniform(0.45, 0.8)
    land(life, hastened(motion, middle_s, to_s, rest_s), 0, rest_s)


def while_stooping(life: Life) -> None:
    life.do(pick(life.rng, moves.stoop, moves.stoop, moves.squat), life.rng.uniform(0.8, 2.5))
    _tumble(life, 100)


def off_a_seat(life: Life) -> None:
    rng, seat = life.rng, life.choose_seat()
    life.sit_down(seat)
    life.rest(rng.uniform(0.5, 5))
    if rng.random() < 0.6:
        life.shift_in_seat(seat, rng.uniform(0.5, 1.5), pick(rng, "hunched", "upright"))
    if rng.random() < 0.65:
        _tumble(life, 45 if seat.play_m else 110, seat)
        return
    # Dive or roll off, hands first.
    turn_deg = rng.uniform(-1, 1) * (55 if seat.play_m else 100)
    place = life.story.place.moved(0, 0, turn_deg).moved(rng.uniform(0.7, 0.9), 0, 180)
    life.shift(lying(rng, life.figure, place, "fours"), rng.uniform(0.55, 0.9), impact=True)
    _drop(life, place.moved(-0.25, *rng.uniform((-0.3, -40), (0.3, 40))), rng.uniform(0.35, 0.7))


def while_rising(life: Life) -> None:
    seat = life.choose_seat()
    motion, _, to_s = life.sit_down(seat)
    life.shift(pose_at(motion, to_s), 1)
    life.rest(life.rng.uniform(0.5, 3))
    life.story.play(motion, to_s, to_s - life.rng.uniform(0.9, 1.6), life.rng.uniform(0.6, 1.2))
    _tumble(life, 90)


def miss_the_seat(life: Life) -> None:
    rng, seat = life.rng, life.choose_seat()
    ahead_m = rng.uniform(0.5, 1.2)
    missed = Seat(seat.edge.moved(ahead_m, rng.uniform(-0.4, 0.4)), seat.height_m, 0, 0)
    life.go_to(missed)
    motion, from_s, to_s = life.span(sit, missed)
    life.story.play(motion, from_s, to_s - 0.85, rng.uniform(0.8, 1.3))
    place = life.story.place.moved(-0.15)
    pose_m = lying(rng, life.figure, place, pick(rng, "sitting", "propped"))
    seconds = rng.uniform(0.35, 0.6)
    land(life, morph(life.story.pose, pose_m, seconds, impact=True), 0, seconds)
    if ahead_m > 0.8:
        life.shift(lying(rng, life.figure, place, pick(rng, *FLAT[:4])), rng.uniform(0.4, 0.8))


def roll_off_a_bed(life: Life) -> None:
    rng, seat = life.rng, life.choose_seat(long=True)
    if not seat.play_m:
        off_a_seat(life)
        return
    turn_deg = -90 * (seat.pillow_side or rng.choice((-1, 1)))
    life.sit_down(seat)
    turn_on_bed(life, seat, seat.edge.moved(-0.35, 0, turn_deg), 1.5, pick(rng, *FLAT))
    life.rest(rng.uniform(2, 6))
    edge = seat.edge.moved(0.02, 0, turn_deg + rng.uniform(-15, 15))
    turn_on_bed(life, seat, edge, rng.uniform(0.9, 1.8), pick(rng, "side", "side", "propped"))
    floor = seat.edge.moved(rng.uniform(0.4, 0.7), 0, turn_deg + rng.uniform(-20, 20))
    _drop(life, floor, rng.uniform(0.45, 1.0))


def slide(life: Life) -> None:
    """Slowly down a wall, or off a seat."""
    rng, seconds = life.rng, life.rng.uniform(2.5, 5)
    if rng.random() < 0.5:
        seat = life.choose_seat()
        life.sit_down(seat)
        life.rest(rng.uniform(0.5, 3))
        back = seat.edge
        halfway_m = seated(rng, life.figure, back.moved(0.08), "lounging", seat.height_m - 0.08)
    else:
        back = _free_wall(life)
        life.walk_to(back.moved(0.4))
        life.shift(life.standing(back.moved(0.2)), 1.2)
        halfway_m = seated(rng, life.figure, back.moved(0.2), "upright", 0.4)
    begin_s = life.story.end_s
    life.shift(halfway_m, 0.6 * seconds)
    life.shift(lying(rng, life.figure, back.moved(0.3), "sitting"), 0.4 * seconds)
    life.moments_s = [life.story.end_s]
    if rng.random() < 0.5:
        place = back.moved(0.45, 0, rng.choice((-1, 1)) * rng.uniform(60, 90))
        life.shift(lying(rng, life.figure, place, pick(rng, *FLAT[:4])), rng.uniform(1, 2.5))
    life.story.slides_s.append((begin_s, life.story.end_s))


def aftermath(life: Life, until_s: float) -> None:
    """Lie still, stir or get up."""
    rng, draw = life.rng, life.rng.random()
    if rng.random() < 0.4:  # the momentum carries on into a roll, or an arm props them up
        place = lying_place(life.story.pose).moved(0, *rng.uniform((-0.2, -15), (0.2, 15)))
        life.shift(lying(rng, life.figure, place, pick(rng, *LOW)), rng.uniform(0.6, 1.4))
    if draw > 0.5:
        life.rest(rng.uniform(0.3, 2.5))
        (get_up if draw > 0.83 else stir)(life)
    life.rest(max(1, until_s - life.story.end_s), max(0, rng.uniform(-1, 0.7)))


def land(life: Life, motion: Motion, from_s: float, to_s: float, pace: float = 1.0) -> None:
    """Play a fall until shortly after it lands, and note when it does."""
    times_s = np.arange(from_s, to_s + 0.05, 0.05)
    landed = motion(times_s)[:, TRUNK, 2].mean(1) < _LANDED_M * life.figure.scale
    if not landed.any():  # stuck half way, as on its knees
        stuck_s = min(to_s, from_s + 1.0)
        life.story.play(motion, from_s, stuck_s, pace)
        _drop(life, lying_place(life.story.pose), 0.5)
        return
    landing_s = times_s[landed.argmax()]
    life.note((landing_s - from_s) / pace)
    life.story.landings_s.append(life.moments_s[-1])
    life.story.play(motion, from_s, min(to_s, landing_s + 0.9), pace)


def _drop(life: Life, place: Place, seconds: float) -> None:
    life.shift(lying(life.rng, life.figure, place, pick(life.rng, *FLAT)), seconds, impact=True)
    life.note(-0.1)
    life.story.landings_s.append(life.moments_s[-1])


def _tumble(life: Life, spread_deg: float, seat: Seat | None = None) -> None:
    """As a rag doll, within `spread_deg` of straight ahead, where the floor is clearest."""
    rng, story = life.rng, life.story
    headings_deg = story.place.heading_deg + rng.uniform(-spread_deg, spread_deg, (6, 1))
    ways = rotation("z", headings_deg)[..., 0]
    start_m = story.pose[Joint.PELVIS] * (1, 1, 0) + 0.2 * Z
    probes_m = start_m + ways[:, None] * np.array([0.5, 0.9, 1.3])[:, None]
    towards = ways[life.room.obstructs(probes_m, 0.1).sum(1).argmin()]
    braced_m = lying(rng, life.figure, Place(), pick(rng, *FLAT, "side", "fours", "propped"))
    land(life, ragdoll(rng, story.pose, story.velocity, braced_m, towards, seat), 0, FALL_S)


def _free_wall(life: Life) -> Place:
    """At the foot of a wall, facing the room."""
    width_m, depth_m, _ = life.room.size_m
    x_m, y_m = life.rng.uniform(0.7, (width_m - 0.7, depth_m - 0.7))
    walls = Place(0, y_m, 0), Place(width_m, y_m, 180), Place(x_m, 0, 90), Place(x_m, depth_m, -90)
    probes_m: Array = np.stack([wall.to_world([(0.3, 0, 0.3), (0.8, 0, 0.3)]) for wall in walls])
    return walls[np.argmin(life.room.obstructs(probes_m, 0.25).sum(1) + life.rng.random(4))]
