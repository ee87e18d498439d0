"""The abnormal activities, each at its key moment."""

from numpy.random import Generator

from veilcam.synth._streams import pick
from veilcam.synth.stills import _props as props
from veilcam.synth.stills._places import (
    before,
    beside,
    face_to_face,
    on_open_floor,
    station,
    turned,
)
from veilcam.synth.stills._roles import Act, Pose, Role, both_hands, stride
from veilcam.synth.stills._washrooms import Washroom

_GUARD = both_hands((0.24, -0.05, 0.05), 20)
_KICK: Pose = {"tilt": (0, -22, 0, 0), "foot_l": (-0.08, 0.08, 0), "foot_r": (0.75, -0.08, 0.75)}
_KICK |= {"loose_r": 1, "hand_l": (0.25, 0.25, -0.05), "hand_r": (-0.1, 0.35, -0.25)}
_LUNGE: Pose = stride(0.36, 0.15) | {"pelvis": (0.05, 0, 0.84), "tilt": (0, 15, 0, 0)}
_RECOIL: Pose = stride(0.28, 0.16) | {"tilt": (0, -14, 0, 0), "spine": (-16, 0, 0)}
_CROUCH: Pose = {"pelvis": (-0.15, 0, 0.36), "tilt": (0, 30, 0, 0), "spine": (30, 0, 0)}
_CROUCH |= stride(0.05, 0.17)
_LIMP: Pose = {"loose_l": 1, "loose_r": 1}


def damage(rng: Generator, washroom: Washroom) -> Act:
    front = station(rng, washroom, "breakable")
    swing = _LUNGE | both_hands((0.08, -0.06, 0.42), 40) | {"tilt": (0, -4, 0, 0)}
    place = beside(rng, washroom, front, rng.uniform(0.8, 0.95))
    if rng.random() < 0.5:
        return Act([Role(place, _KICK)], [props.breakage(rng, front, 0.9)])
    return Act([Role(place, swing, (props.bar,))], [props.breakage(rng, front, 1.3)])


def collapse(rng: Generator, washroom: Washroom) -> Act:
    def arm() -> tuple[float, float, float]:
        return pick(rng, (0, 0.2, -0.48), (0, 0.48, -0.15), (0.02, 0.3, 0.32))

    def legs(sign: int) -> Pose:
        left_m, right_m = rng.uniform((0.6, 0.08), (0.84, 0.3), (2, 2))
        return {
            "foot_l": (sign * left_m[0], left_m[1], 0),
            "foot_r": (sign * right_m[0], -right_m[1], 0),
        }

    lying: Pose = _LIMP | {"pelvis": (0, 0, 0.1), "hand_l": arm(), "hand_r": arm()}
    on_back = lying | legs(1) | {"tilt": (0, -90, 0, 0), "head": (0, 0, 35)}
    on_front = lying | legs(-1) | {"tilt": (0, 90, 0, 0), "head": (0, 0, 60)}
    on_side = lying | both_hands((0.32, -0.08, -0.15)) | {"tilt": (0, 90, 0, 85)}
    on_side |= {"spine": (25, 0, 0), "foot_l": (-0.6, 0.1, 0.1), "foot_r": (-0.7, 0.15, 0)}
    return Act([Role(on_open_floor(rng, washroom, 90, 50), pick(rng, on_back, on_front, on_side))])


def take_drugs(rng: Generator, washroom: Washroom) -> Act:
    """Hunched over one arm, squatting or on the floor, with packets lying about."""
    place = on_open_floor(rng, washroom, 0, 70)
    sitting: Pose = {"pelvis": (-0.15, 0, 0.12), "spine": (28, 0, 0)}
    sitting |= {"foot_l": (0.5, 0.2, 0), "foot_r": (0.35, -0.2, 0)}
    arms: Pose = {"hand_l": (0.45, 0, -0.22), "hand_r": (0.24, -0.22, -0.14), "elbow_r": 50}
    pose = pick(rng, _CROUCH | {"tilt": (0, 10, 0, 0)}, sitting) | arms | {"head": (30, 0, 15)}
    role = Role(place, pose, (props.syringe, props.packet))
    return Act([role], [props.litter(rng, place.moved(0.35), 4, 0.09)])


def photograph(rng: Generator, washroom: Washroom) -> Act:
    """Over or under the door of a shut cubicle. Nobody inside is drawn or counted."""
    front = station(rng, washroom, "partition")
    over: Pose = {"pelvis": (0, 0, 1.0), "toes_l": (0, 35), "toes_r": (0, 35), "head": (-30, 0, 0)}
    over |= {"hand_r": (0.2, 0, 0.52), "hand_l": pick(rng, (0.22, 0.15, 0.05), (0.2, -0.08, 0.48))}
    under: Pose = _CROUCH | {"tilt": (0, 42, 0, 0), "grip_r": 1, "reach_r": (0.62, -0.1, 0.1)}
    under |= {"grip_l": 1, "reach_l": (0.3, 0.3, 0.05)}
    if rng.random() < 0.6:
        return Act([Role(before(rng, front, 0.3), over, (props.phone,))])
    return Act([Role(beside(rng, washroom, front, 0.8), under, (props.phone,))])


def fight(rng: Generator, washroom: Washroom) -> Act:
    punch = _LUNGE | _GUARD | {"hand_r": (0.55, -0.05, 0.14), "spine": (8, 0, 20)}
    shove = _LUNGE | both_hands((0.52, 0, 0.12))
    reeling = _RECOIL | both_hands((0.22, 0.32, 0.1), 40)
    doubled = stride(0.2, 0.16) | _GUARD | {"pelvis": (-0.15, 0, 0.82), "spine": (40, 0, 0)}
    blow = pick(rng, punch, shove, _KICK)
    answer = pick(rng, reeling, _RECOIL | _GUARD, doubled, _LUNGE | _GUARD)
    attacker, other = face_to_face(rng, washroom, rng.uniform(0.95, 1.15))
    return Act([Role(attacker, blow), Role(other, answer)])


def shoplift(rng: Generator, washroom: Washroom) -> Act:
    """Stuffing a garment into a bag beside the rack, while looking round."""
    rack = station(rng, washroom, "rack")
    place = turned(rng, washroom, rack.moved(*rng.uniform((0.35, -0.3), (0.6, 0.3))), 35, 35)
    stooping: Pose = {"pelvis": (-0.08, 0, 0.8), "tilt": (0, 18, 0, 0), "spine": (18, 0, 0)}
    pose = pick(rng, stooping | stride(0.15, 0.16), _CROUCH | {"tilt": (0, 5, 0, 0)})
    pose |= {"hand_l": (0.36, 0, -0.18), "hand_r": (0.3, 0.05, 0.12), "elbow_r": 60}
    return Act([Role(place, pose | {"head": (-15, 0, -60)}, (props.bag, props.loot))])


def harass(rng: Generator, washroom: Washroom) -> Act:
    """One looms over another or bars their way, without touching. The other shrinks back."""
    looming: Pose = stride(0.12, 0.24) | {"tilt": (0, 6, 0, 0), "spine": (14, 0, 0)}
    barring = looming | both_hands((0.14, 0.47, 0.02))
    menacing = looming | both_hands((0, 0.05, -0.38), 70) | {"hand_r": (0.12, 0.22, 0.26)}
    shielding: Pose = both_hands((0.17, -0.1, 0.14), 15) | {"head": (30, 0, 30)}
    leaning_away = shielding | {"pelvis": (-0.03, 0, 0.88), "spine": (-14, 0, 25)}
    turning_away = shielding | {"pelvis": (0, 0, 0.86), "tilt": (55, 0, 0, 0), "spine": (22, 0, 25)}
    gap_m = rng.uniform(0.75, 0.9)
    if rng.random() < 0.5:
        cornered = station(rng, washroom, "wall").moved(0.42, 0, rng.uniform(-70, 70))
        harasser = cornered.moved(gap_m, 0, 180)
    else:
        harasser, cornered = face_to_face(rng, washroom, gap_m)
    poses = pick(rng, barring, menacing), pick(rng, leaning_away, turning_away)
    return Act([Role(harasser, poses[0]), Role(cornered, poses[1])])
