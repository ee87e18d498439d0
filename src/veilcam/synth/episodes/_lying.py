"""Lying down on purpose, on the floor or on a bed or sofa; stirring there; and getting up."""

from veilcam.synth._geometry import Place, rotation
from veilcam.synth._streams import pick
from veilcam.synth.episodes._life import Life, Span
from veilcam.synth.episodes._moves import crawling
from veilcam.synth.episodes._postures import Posture, lying, seated
from veilcam.synth.episodes._sets import piece_of
from veilcam.synth.episodes._transitions import lying_place, moved, pose_at, trunk_axes
from veilcam.synth.motions import _resting as rest
from veilcam.synth.scene._rooms import Seat

TO_THE_FLOOR = (rest.lie_back, rest.lie_on_side, rest.lie_prone)
FLAT: tuple[Posture, ...] = ("back", "back", "side", "curled", "front")
LOW: tuple[Posture, ...] = (*FLAT, "propped", "sitting")
_DELIBERATE_S = (2.6, 5.0)  # from standing to lying


def lie_on_floor(life: Life, way_down: Span | None = None) -> None:
    """Briefly: to rest, to exercise, or to reach under something."""
    rng = life.rng
    motion, from_s, to_s = way_down or life.clear_span(*TO_THE_FLOOR)
    life.shift(pose_at(motion, from_s), 0.3)
    life.story.play(motion, from_s, to_s, abs(to_s - from_s) / rng.uniform(*_DELIBERATE_S))
    life.note(-0.3)
    if rng.random() < 0.25:
        _exercise(life)
    else:
        life.rest(min(3, rng.uniform(*life.rest_s)) + 0.5)
        if rng.random() < 0.5:
            stir(life)
    get_up(life)


def kneel(life: Life) -> None:
    """Part of the way down: onto the knees, onto hands and knees, or to sit on the floor."""
    motion, from_s, to_s = life.clear_span(*TO_THE_FLOOR)
    to_s -= life.rng.uniform(0.8, 1.5)
    life.story.play(motion, from_s, to_s, life.rng.uniform(0.6, 1.05))
    life.note()
    life.rest(min(6, life.rng.uniform(*life.rest_s)) + 0.3)
    life.story.play(motion, to_s, from_s, life.rng.uniform(0.7, 1.25))


def stir(life: Life) -> None:
    """On the floor: roll over, curl up, sit up, writhe or crawl."""
    rng, place, draw = life.rng, lying_place(life.story.pose), life.rng.random()
    if draw < 0.15:
        life.shift(lying(rng, life.figure, place, "fours"), rng.uniform(1.2, 2.2))
        ahead = -rotation("z", [place.heading_deg])[:, 0]
        life.story.play(crawling(rng, life.story.pose, ahead), 0, rng.uniform(1, 3))
    elif draw < 0.35:
        life.rest(rng.uniform(1.5, 3), rng.uniform(0.8, 1.6))
    else:
        place = place.moved(0, *rng.uniform((-0.2, -20), (0.2, 20)))
        life.shift(lying(rng, life.figure, place, pick(rng, *LOW)), rng.uniform(1, 2.5))


def get_up(life: Life) -> None:
    """From the floor."""
    pose_m = life.story.pose
    face_up = trunk_axes(pose_m)[2, 0]
    motion, from_s, to_s = life.span(TO_THE_FLOOR[int(face_up < 0.5) + int(face_up < -0.5)])
    motion = moved(motion, lying_place(pose_at(motion, to_s)), lying_place(pose_m))
    to_s -= 0.5
    life.shift(pose_at(motion, to_s), life.rng.uniform(0.7, 1.4))
    life.story.play(motion, to_s, from_s, life.rng.uniform(0.6, 1.4))


def lie_on_bed(life: Life) -> None:
    """Or on a sofa: by way of sitting on it, by climbing on, or by flopping straight down."""
    rng, seat = life.rng, life.choose_seat(long=True)
    if not seat.play_m:
        life.sit()
        return
    place, draw = place_on(life, seat), rng.random()
    if draw < 0.15:
        life.go_to(seat)
        life.story.play(*life.span(rest.lie_on_bed, seat), rng.uniform(0.7, 1.6))
    elif draw < 0.7:
        life.sit_down(seat)
        life.rest(rng.uniform(0.05, 1.5))
        if rng.random() < 0.5:
            turn_on_bed(life, seat, place, rng.uniform(0.8, 1.6), "propped")
        turn_on_bed(life, seat, place, rng.uniform(0.6, 2.2), pick(rng, *FLAT[:4]))
    else:
        life.go_to(seat)
        if rng.random() < 0.5:
            turn_on_bed(life, seat, place, rng.uniform(0.9, 1.8), "fours")
        turn_on_bed(life, seat, place, rng.uniform(0.7, 1.4), pick(rng, *FLAT, "front"))
    life.moments_s[-1:] = [life.story.end_s] * 2
    for _ in range(rng.integers(1, 3)):
        life.rest(1 + 1.5 * rng.uniform(*life.rest_s))
        turn_on_bed(life, seat, place, rng.uniform(0.9, 2.2), pick(rng, *LOW))
    life.note()
    _leave_bed(life, seat)


def place_on(life: Life, seat: Seat) -> Place:
    """Where to lie: along a bed or sofa, mostly with the head on the pillow, or across a bed."""
    rng, depth_m = life.rng, piece_of(life.room, seat).depth_m
    if depth_m > 1.2 and rng.random() < 0.25:
        return seat.edge.moved(-rng.uniform(0.3, 0.5), rng.uniform(-0.4, 0.4), rng.uniform(-35, 35))
    side = seat.pillow_side if seat.pillow_side and rng.random() < 0.85 else rng.choice((-1, 1))
    back_m = rng.uniform(0.25, max(0.3, depth_m - 0.45))
    skew_deg = rng.uniform(-14, 14) * (depth_m - 0.5)
    return seat.edge.moved(-back_m, rng.uniform(-0.1, 0.1), skew_deg - 90 * side)


def turn_on_bed(life: Life, seat: Seat, place: Place, seconds: float, posture: Posture) -> None:
    pose_m = lying(life.rng, life.figure, place, posture, seat.height_m - 0.02)
    life.shift(pose_m, seconds, impact=seconds < 0.9)


def _leave_bed(life: Life, seat: Seat) -> None:
    rng, edge = life.rng, seat.edge.moved(-0.15)
    life.shift(seated(rng, life.figure, edge, "upright", seat.height_m), rng.uniform(1.1, 2.5))
    life.note()
    life.rest(rng.uniform(0.1, 1.5))
    life.shift_in_seat(seat, 0.5, "hunched")
    life.shift(life.standing(seat.edge.moved(0.25)), rng.uniform(0.7, 1.4))


def _exercise(life: Life) -> None:
    """Push-ups or sit-ups."""
    rng, place = life.rng, lying_place(life.story.pose)
    face_down = trunk_axes(life.story.pose)[2, 0] < 0
    low_m = lying(rng, life.figure, place, "front" if face_down else "back")
    high_m = lying(rng, life.figure, place, "plank" if face_down else "sitting")
    beat_s = rng.uniform(0.6, 1.1)
    for pose_m in (high_m, low_m) * 3:
        life.shift(pose_m, beat_s)
    life.note(-3 * beat_s)
