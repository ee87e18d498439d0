"""Going down on purpose: sitting on a seat, and lying on a bed or on the floor."""

import numpy as np

from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Timeline

_HEELS_TO_SEAT_M = 0.2


def sit(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    timeline = _at_seat(cue, mirror=bool(rng.random() < 0.5))
    duration_s = rng.uniform(0.95, 1.35)
    seated_s = _lower(
        timeline, cue, timeline.approach(cue.onset_s(rng, duration_s + 1.6)), duration_s
    )
    timeline.key(
        seated_s + 0.5,
        tilt=(0, rng.uniform(-14, 4), 0, 0),
        spine=(rng.uniform(6, 22), 0, rng.uniform(-6, 6)),
        head=(0, 0, rng.uniform(-20, 20)),
        reach=(-0.17, 0.14, _seat_m(cue) + 0.2),
    )
    if rng.random() < 0.5:
        timeline.step("l", seated_s + 0.1, seated_s + 0.5, (rng.uniform(0.1, 0.25), 0.16, 12))
    return [timeline.actor(rng)]


def lie_on_bed(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Sit on the edge, lean on an arm towards the pillow, and swing the legs up."""
    timeline = _at_seat(cue, mirror=cue.seat.pillow_side < 0)
    pace, bed_m = rng.uniform(0.95, 1.1), _seat_m(cue)
    arrival_s = timeline.approach(cue.onset_s(rng, 3.4), step_s=0.3)
    seated_s = _lower(timeline, cue, arrival_s, 0.85 * pace)
    timeline.hold(seated_s + 0.1, "foot", "loose", "toes")
    timeline.key(
        seated_s + 0.6 * pace,
        pelvis=(-0.48, 0, bed_m + 0.13),
        tilt=(0, 0, -42, -8),
        spine=(12, 5, 0),
        head=(5, 12, 0),
        foot_l=(-0.02, -0.32, bed_m - 0.2),
        foot_r=(-0.02, -0.45, bed_m - 0.08),
        loose=1,
        reach_l=(-0.36, 0.52, bed_m + 0.04),
        reach_r=(-0.22, 0.1, bed_m + 0.2),
    )
    timeline.key(
        seated_s + 0.95 * pace,
        foot_l=(-0.2, -0.58, bed_m + 0.03),
        foot_r=(-0.25, -0.62, bed_m + 0.15),
    )
    on_back = rng.uniform(0, 1)
    timeline.key(
        seated_s + 1.45 * pace,
        pelvis=(-0.6, 0, bed_m + 0.13),
        tilt=(0, 0, -84, -85 * on_back),
        spine=(8, 0, 0),
        head=(10, 0, 0),
        foot_l=(-0.5, -0.72, bed_m - 0.02),
        foot_r=(-0.56 - 0.14 * on_back, -0.76, bed_m + 0.1 * (1 - on_back)),
        reach_l=(-0.27, 0.55 - 0.5 * on_back, bed_m + 0.05),
        reach_r=(-0.35 - 0.3 * on_back, 0.18, bed_m + 0.12 + 0.16 * on_back),
    )
    return [timeline.actor(rng)]


def lie_back(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Squat, put a hand down behind, sit on the floor and recline."""
    timeline, begin_s, span_s = _on_floor(rng, cue)
    timeline.key(begin_s + 0.15 * span_s, reach=(-0.25, 0.3, 0.3), grip=0)
    timeline.key(
        begin_s + 0.3 * span_s,
        pelvis=(-0.2, 0, 0.44),
        tilt=(0, 26, 0, 0),
        spine=(24, -8, 10),
        hand=(0.36, 0.06, -0.28),
    )
    timeline.key(
        begin_s + 0.42 * span_s, reach=(-0.48, 0.3, 0), grip_l=1, grip_r=0, spine=(25, -14, 18)
    )
    timeline.key(begin_s + 0.54 * span_s, pelvis=(-0.38, 0, 0.1), tilt=(0, -24, 0, 0))
    timeline.hold(begin_s + 0.54 * span_s, "foot", "toes", "loose", "reach")
    timeline.key(
        begin_s + 0.76 * span_s,
        tilt=(0, -60, 0, 0),
        spine=(22, 0, 0),
        head=(20, 0, 0),
        foot_l=(0.3, 0.12, 0.03),
        loose_l=1,
        grip=1,
    )
    timeline.hold(begin_s + 0.7 * span_s, "foot_r", "loose_r")
    timeline.key(
        begin_s + span_s,
        tilt=(0, -90, 0, 0),
        spine=(2, 0, 0),
        head=(0, 0, rng.uniform(-25, 25)),
        foot_l=(0.45, 0.13, -0.03),
        reach=(-0.36, 0.31, 0),
        elbow=55,
    )
    if rng.random() < 0.6:
        timeline.key(begin_s + span_s, foot_r=(0.44, -0.13, -0.03), loose_r=1)
    return [timeline.actor(rng)]


def lie_on_side(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Kneel, lower one hip to the floor, and slide down along an arm."""
    timeline, begin_s, span_s = _on_floor(rng, cue)
    _kneel(timeline, begin_s, span_s)
    timeline.key(
        begin_s + 0.7 * span_s,
        pelvis=(0.1, 0.24, 0.16),
        tilt=(0, 28, -42, 0),
        spine=(14, 12, 0),
        head=(0, 10, 0),
        foot_l=(-0.02, -0.12, -0.02),
        foot_r=(-0.1, -0.24, 0),
        loose=1,
        reach_l=(0.5, 0.6, 0),
        reach_r=(0.6, 0.25, 0),
    )
    timeline.key(
        begin_s + span_s,
        pelvis=(0.1, 0.26, 0.14),
        tilt=(-18, 0, -86, rng.uniform(-10, 20)),
        spine=(14, 0, 0),
        head=(8, -18, 0),
        foot_l=(0.02, -0.4, -0.03),
        foot_r=(-0.02, -0.46, 0.05),
        reach_l=(0.62, 0.92, 0),
        reach_r=(0.62, 0.55, 0),
    )
    return [timeline.actor(rng)]


def lie_prone(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Kneel, walk the hands forward, and lower the chest."""
    timeline, begin_s, span_s = _on_floor(rng, cue)
    _kneel(timeline, begin_s, span_s)
    timeline.key(
        begin_s + 0.62 * span_s,
        pelvis=(0.42, 0, 0.47),
        tilt=(0, 76, 0, 0),
        spine=(8, 0, 0),
        head=(-25, 0, 0),
        reach=(1.0, 0.27, 0),
        loose=0,
    )
    timeline.hold(begin_s + 0.62 * span_s, "foot", "toes")
    timeline.key(begin_s + 0.84 * span_s, pelvis=(0.72, 0, 0.18), tilt=(0, 76, 0, 0))
    timeline.hold(begin_s + 0.84 * span_s, "reach", "elbow")
    timeline.key(
        begin_s + span_s,
        pelvis=(0.78, 0, 0.1),
        tilt=(0, 89, 0, 0),
        spine=(-3, 0, 0),
        head=(-10, 0, 55),
        toes=(0, 90),
        foot=(-0.26, 0.11, 0),
        loose=1,
        reach=(1.35, 0.34, 0),
        elbow=65,
    )
    return [timeline.actor(rng)]


def _seat_m(cue: Cue) -> float:
    """The seat's height at the reference size in which keys are written."""
    return cue.seat.height_m / cue.figure.scale


def _at_seat(cue: Cue, *, mirror: bool) -> Timeline:
    aside_m = np.clip(cue.start.seen_from(cue.seat.edge).y_m, -cue.seat.play_m, cue.seat.play_m)
    place = cue.seat.edge.moved(_HEELS_TO_SEAT_M, aside_m)
    return Timeline(cue.figure, cue.start, place, mirror=mirror)


def _lower(timeline: Timeline, cue: Cue, begin_s: float, duration_s: float) -> float:
    """The trunk leans forward to keep the weight over the feet until the seat takes it."""
    timeline.key(begin_s, reach=(0.08, 0.2, 0.85))
    timeline.key(
        begin_s + 0.55 * duration_s,
        pelvis=(-0.22, 0, 0.74),
        tilt=(0, 27, 0, 0),
        spine=(17, 0, 0),
        head=(-15, 0, 0),
        reach=(0.06, 0.17, 0.68),
        grip=1,
    )
    timeline.key(
        begin_s + duration_s,
        pelvis=(-0.4, 0, _seat_m(cue) + 0.09),
        tilt=(0, 14, 0, 0),
        reach=(-0.08, 0.15, _seat_m(cue) + 0.17),
    )
    return begin_s + duration_s


def _on_floor(rng: np.random.Generator, cue: Cue) -> tuple[Timeline, float, float]:
    """A timeline, when the descent begins, and how long it takes."""
    steps = rng.random() < 0.6
    timeline = cue.timeline(rng, move_m=0.4 * steps, turn_deg=70 * steps)
    span_s = rng.uniform(2.3, 2.8) + np.clip(cue.seconds - 3.5, 0, 1.5) * rng.random()
    return timeline, timeline.approach(cue.onset_s(rng, span_s + 0.6), step_s=0.3), span_s


def _kneel(timeline: Timeline, begin_s: float, span_s: float) -> None:
    timeline.key(begin_s, reach=(0.1, 0.22, 0.85))
    timeline.hold(begin_s + 0.1 * span_s, "toes")
    timeline.key(
        begin_s + 0.25 * span_s,
        pelvis=(-0.06, 0, 0.56),
        tilt=(0, 30, 0, 0),
        spine=(22, 0, 0),
        toes=(4, 25),
        reach=(0.42, 0.2, 0.45),
        grip=1,
    )
    timeline.key(
        begin_s + 0.45 * span_s,
        pelvis=(0.2, 0, 0.39),
        tilt=(0, 48, 0, 0),
        spine=(26, 0, 0),
        head=(-15, 0, 0),
        toes=(0, 72),
        reach=(0.72, 0.25, 0),
    )
    timeline.hold(begin_s + 0.45 * span_s, "foot", "loose")
