"""What happens in an episode: who does what, and the moment that it is about."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth._streams import pick
from veilcam.synth.episodes import _falling as falling
from veilcam.synth.episodes import _lying as lie
from veilcam.synth.episodes._captured import (
    UPRIGHT_M,
    Library,
    draw_moment,
    perform,
    placed,
    seats_under,
)
from veilcam.synth.episodes._life import Life, outside
from veilcam.synth.episodes._moves import resting
from veilcam.synth.episodes._postures import Seated, lying, seated
from veilcam.synth.episodes._sets import Placed, cleared, draw_adult, draw_set, furnished, mattress
from veilcam.synth.episodes._story import Story
from veilcam.synth.episodes._transitions import TRUNK, lying_place, pose_at
from veilcam.synth.scene._rooms import Room
from veilcam.synth.scene._skeleton import Joint

SECONDS = 8.0
MEETINGS = ("fight", "assault", "greeting")
Activity = Callable[[Life], None]

# What goes down towards the floor is far commoner here than in life, as it is what is mistaken.
_KINDS = {
    "fall": 0.27,
    "slide": 0.025,
    "captured": 0.23,
    "bed": 0.14,
    "floor": 0.045,
    "ordinary": 0.11,
    "lens": 0.015,
    "still": 0.065,
    "nobody": 0.04,
    "fight": 0.015,
    "assault": 0.025,
    "greeting": 0.02,
}
ORDINARY: dict[Activity, float] = {
    Life.wander: 0.05,
    Life.go_out: 0.2,
    Life.potter: 0.12,
    Life.reach_down: 0.2,
    Life.sit: 0.3,
    lie.kneel: 0.13,
}
_FALLS_FROM_STANDING: dict[Activity, float] = {
    falling.lose_balance: 0.36,
    falling.trip_or_slip: 0.27,
    falling.brake: 0.17,
    falling.buckle: 0.13,
    falling.while_stooping: 0.07,
}
_FALLS_BY_A_SEAT: dict[Activity, float] = {
    falling.off_a_seat: 0.52,
    falling.while_rising: 0.16,
    falling.miss_the_seat: 0.14,
    falling.roll_off_a_bed: 0.18,
}


@dataclass(frozen=True, eq=False)
class Plot:
    kind: str
    room: Room
    stories: list[Story]
    moment_s: float


def draw_plot(rng: np.random.Generator, library: Library) -> Plot:
    room, kind = draw_set(rng), str(rng.choice(list(_KINDS), p=list(_KINDS.values())))
    if kind == "nobody":
        return Plot(kind, room, [], 0)
    if kind == "captured" and not library.daily:
        kind = "ordinary"
    enters = kind not in ("still", "captured", "lens") and rng.random() < 0.15
    life = Life(rng, room, draw_adult(rng), outside(rng, room) if enters else None)
    stories, props = [life.story], list[Placed]()
    if kind == "captured":
        props = _captured(life, library)
    elif kind == "still":
        _still(life)
    elif kind in MEETINGS:
        life.head_for_the_middle()
        stories.append(life.meet(draw_adult(rng), kind))
    else:
        life.rest(max(0.01, rng.uniform(-2, 3)), 0.2)
        _act(life, kind, library)
    moment_s = pick(rng, *life.moments_s)
    if kind in ("fall", "slide"):
        falling.aftermath(life, moment_s + SECONDS)
    elif kind in ("bed", "floor", "ordinary", "lens"):
        if life.story.end_s < moment_s + SECONDS - 1:
            life.wander()
        life.shift(life.standing(life.story.place), 0.4)
    if kind in ("fall", "floor") and not life.seats and rng.random() < 0.2:
        props.append(_mattress_under(life, moment_s + 0.6))
    if kind not in MEETINGS and rng.random() < 0.12:
        stories.append(_bystander(life, moment_s + SECONDS))
    path_m = life.story(moment_s + np.linspace(-3, 3, 13))[:, [*TRUNK, Joint.HEAD, Joint.KNEE]]
    room = cleared(room, path_m, life.seats)
    return Plot(kind, furnished(room, room.pieces + props), stories, moment_s)


def do_one_of(life: Life, activities: dict[Activity, float]) -> None:
    weights = np.array(list(activities.values()))
    list(activities)[life.rng.choice(len(weights), p=weights / weights.sum())](life)


def _act(life: Life, kind: str, library: Library) -> None:
    rng = life.rng
    if kind == "fall":
        _fall(life, library)
    elif kind == "slide":
        falling.slide(life)
    elif kind == "bed":
        lie.lie_on_bed(life)
    elif kind == "lens":
        life.walk_to(life.free_place())
        life.note()
        do_one_of(life, {Life.potter: 1, Life.reach_down: 1, Life.wander: 1})
        del life.moments_s[1:]
    else:
        life.walk_to(life.free_place(0.9))
        if kind == "floor":
            lie.lie_on_floor(life, library.way_down(life) if rng.random() < 0.55 else None)
        else:
            do_one_of(life, ORDINARY)


def _fall(life: Life, library: Library) -> None:
    rng, draw = life.rng, life.rng.random()
    if draw < 0.35:
        do_one_of(life, _FALLS_BY_A_SEAT)
    elif draw < 0.45 and library.standing:
        take, at_s = draw_moment(rng, library.standing)
        life.walk_to(life.free_place(0.9))
        perform(life, take, max(0, at_s - 3), max(1, at_s), rng.uniform(0.8, 1.2))
        falling.lose_balance(life)
    else:
        if rng.random() < 0.3:
            life.wander()
        life.walk_to(life.free_place(0.9))
        if rng.random() < 0.35:
            life.shift(life.standing(life.story.place), 0.5)
            life.rest(rng.uniform(0.2, 4), rng.uniform(0, 0.5))
        if draw < 0.47 and library.falls:
            take = pick(rng, *library.falls)
            motion = placed(life, take, 0, take.seconds)
            life.shift(pose_at(motion, 0), 0.5)
            falling.land(life, motion, 0, take.seconds, rng.uniform(0.7, 1.1))
        elif draw < 0.54:
            falling.brake(life, library.way_down(life))
        else:
            do_one_of(life, _FALLS_FROM_STANDING)
    life.moments_s = life.story.landings_s[:1]


def _captured(life: Life, library: Library) -> list[Placed]:
    rng = life.rng
    (take, at_s), pace = draw_moment(rng, library.daily), np.exp(rng.uniform(-0.22, 0.22))
    from_s, to_s = max(0, at_s - 6 * pace), min(take.seconds, at_s + 7.5 * pace)
    motion = perform(life, take, from_s, to_s, pace)
    life.moments_s = [(at_s - from_s) / pace]
    if to_s == take.seconds and life.story.pose[TRUNK, 2].mean() > UPRIGHT_M * life.figure.scale:
        if rng.random() < 0.6:
            life.walk_to(life.free_place())
        life.shift(life.standing(life.story.place), 0.5)
    return seats_under(life, take, motion, to_s - from_s)


def _still(life: Life) -> None:
    """Lying, seated or standing, from the first frame to the last."""
    rng, figure, draw = life.rng, life.figure, life.rng.random()
    pose_m: Array = life.story.pose
    if draw < 0.42:
        place = life.free_place(0.7)
        if rng.random() < 0.35:  # beside a bed or sofa, where it is hardest to tell
            edge = life.choose_seat(long=True).edge
            place = edge.moved(rng.uniform(0.4, 0.9), rng.uniform(-0.5, 0.5), pick(rng, -90, 90))
        pose_m = lying(rng, figure, place, pick(rng, *lie.LOW))
    elif draw < 0.76:
        seat = life.choose_seat(long=True)
        pose_m = lying(rng, figure, lie.place_on(life, seat), pick(rng, *lie.LOW), seat.height_m)
    elif draw < 0.93:
        seat = life.choose_seat()
        posture: Seated = pick(rng, "upright", "lounging", "hunched")
        pose_m = seated(rng, figure, seat.edge.moved(-0.22), posture, seat.height_m)
    life.story.open_with(resting(rng, pose_m, max(0, rng.uniform(-0.8, 0.5))))
    life.note()


def _mattress_under(life: Life, time_s: float) -> Placed:
    middle = lying_place(pose_at(life.story, time_s))
    placed, life.story.mattress = mattress(
        life.rng, middle.moved(*life.rng.normal(0, (0.2, 0.1, 8)))
    )
    return placed


def _bystander(life: Life, until_s: float) -> Story:
    other = Life(life.rng, life.room, draw_adult(life.rng))
    other.story.end_s = max(0, until_s - 2 * SECONDS + 2)
    other.rest_s = (1, 6)
    while other.story.end_s < until_s - 2:
        do_one_of(other, {Life.wander: 2, Life.potter: 1, Life.sit: 2, Life.reach_down: 0.5})
    other.shift(other.standing(other.story.place), 0.4)
    life.seats += other.seats
    return other.story
