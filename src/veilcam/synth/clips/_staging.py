"""Staging: fit an action into a room so that all of it is seen."""

import numpy as np

from veilcam.core.errors import warn
from veilcam.synth._geometry import Array, Z, cross, unit
from veilcam.synth.motions import _falls as falls
from veilcam.synth.motions import _resting as resting
from veilcam.synth.motions._cue import Cue, Script
from veilcam.synth.motions._fight import fight
from veilcam.synth.motions._timeline import Actor
from veilcam.synth.motions._upright import bend, stand, wave
from veilcam.synth.motions._walk import walk
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._rooms import Room
from veilcam.synth.scene._skeleton import Joint

SCRIPTS: dict[str, tuple[Script, ...]] = {
    "walk": (walk,),
    "stand": (stand,),
    "sit": (resting.sit,),
    "bend": (bend,),
    "wave": (wave,),
    "lie-down": (resting.lie_on_bed, resting.lie_back, resting.lie_on_side, resting.lie_prone),
    "fall": (falls.trip, falls.slip, falls.topple, falls.collapse),
    "fight": (fight,),
    "empty": (),
}
ACTIONS = tuple(SCRIPTS)

_USES_SEAT = (resting.sit, resting.lie_on_bed)
_CHECKED_S = 25.0  # by then every script has come to rest or repeats
_MAX_STARTS = 200
_MIN_ASIDE_M = 0.45  # between two actors, across the line of sight


def draw_cue(rng: np.random.Generator, room: Room, figure: Figure, seconds: float) -> Cue:
    """Every action starts a step or two from a seat, so that standing there predicts nothing."""
    seat = room.seats[rng.integers(len(room.seats))]
    aside_m = seat.play_m + 0.3
    start = seat.edge.moved(*rng.uniform((0.35, -aside_m, -100), (0.9, aside_m, 100)))
    return Cue(figure, start, seat, seconds)


def stage(
    rng: np.random.Generator, room: Room, figure: Figure, action: str, seconds: float
) -> list[Actor]:
    """The actors of one clip, with `figure` first."""
    if not SCRIPTS[action]:
        return []
    # The action is redrawn to suit the start. Redrawing the start ties it to the label a little,
    # so that comes last.
    for _ in range(_MAX_STARTS):
        cue = draw_cue(rng, room, figure, seconds)
        if not _fits(room, stand(rng, cue), np.zeros(1), uses_seat=False):
            continue
        scripts = _shuffled(rng, SCRIPTS[action], cue)
        checked_s = min(seconds, _CHECKED_S)
        times_s = np.linspace(0, checked_s, int(checked_s * 7) + 2)
        for script in scripts:
            uses_seat = script in _USES_SEAT
            for _ in range(2 if uses_seat else 40 // len(scripts)):
                actors = script(rng, cue)
                if _fits(room, actors, times_s, uses_seat=uses_seat):
                    return actors
    warn(f"A clip of {action} is partly hidden, as its room is cramped. Another seed avoids this.")
    return SCRIPTS[action][-1](rng, cue)


def _shuffled(rng: np.random.Generator, scripts: tuple[Script, ...], cue: Cue) -> list[Script]:
    """The order to try them in. Beside a bed, lying down is usually done on it."""
    order = [scripts[index] for index in rng.permutation(len(scripts))]
    if resting.lie_on_bed in order:
        order.remove(resting.lie_on_bed)
        if cue.seat.pillow_side and rng.random() < 0.65:
            order.insert(0, resting.lie_on_bed)
    return order


def _fits(room: Room, actors: list[Actor], times_s: Array, *, uses_seat: bool) -> bool:
    pelvises_m = []
    for actor in actors:
        joints_m = actor.motion(times_s)
        pelvises_m.append(joints_m[-1, Joint.PELVIS])
        if not room.camera.frames(joints_m, 0.13):
            return False
        # A body touches its seat and sinks into it, and an armrest may cover a hand or a hip.
        margin_m, hidden_joints = (-0.04, 3) if uses_seat else (0.07, 0)
        if room.obstructs(joints_m, margin_m).any():
            return False
        if room.hides(joints_m).sum(-1).max() > hidden_joints:
            return False
    first_m, *others_m = pelvises_m
    aside = unit(cross(first_m - room.camera.position_m, Z))
    return all(abs((other_m - first_m) @ aside) > _MIN_ASIDE_M for other_m in others_m)
