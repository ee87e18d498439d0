"""The normal activities, and what bystanders do."""

from numpy.random import Generator

from veilcam.synth._geometry import Place
from veilcam.synth._streams import pick
from veilcam.synth.stills import _props as props
from veilcam.synth.stills._places import before, face_to_face, on_open_floor, station, turned
from veilcam.synth.stills._roles import Act, Pose, Role, both_hands, stride
from veilcam.synth.stills._washrooms import SHOWER, Washroom

_SEATED: Pose = {"pelvis": (0, 0, 0.55), "foot_l": (0.42, 0.15, 0), "foot_r": (0.42, -0.15, 0)}
_ARMS_FOLDED = both_hands((0.19, -0.22, -0.2), 45)
_WALKING: Pose = stride(0.22) | {"hand_l": (-0.15, 0.05, -0.5), "hand_r": (0.2, 0.03, -0.48)}
_READING: Pose = {"hand_r": (0.27, -0.1, -0.24), "head": (30, 0, 0)}
_GESTURING: Pose = {"hand_r": (0.3, 0.12, -0.2)}


def stand_by(rng: Generator, washroom: Washroom, place: Place) -> Role:
    """Waiting or passing through: none of the labelled activities.

    Some have a phone or a bag, so that neither marks an image as abnormal.
    """
    poses: list[Pose] = [{}, _ARMS_FOLDED, _WALKING, both_hands((-0.14, -0.08, -0.48), 30)]
    roles = [Role(place, pose) for pose in poses]
    carrying = stride(0.1) | {"hand_l": (0.02, 0.13, -0.53)}
    if washroom.scene == SHOWER:
        return pick(rng, *roles, Role(place, carrying, (props.hanging_towel,)))
    reading = Role(place, _READING, (props.phone,))
    return pick(rng, *roles, reading, Role(place, carrying, (props.bag,)))


def use_stall(rng: Generator, washroom: Washroom) -> Act:
    seat = station(rng, washroom, "toilet").moved(-0.1, 0, rng.uniform(-8, 8))
    pose = _SEATED | both_hands((0.3, -0.04, -0.36)) | {"spine": (rng.uniform(5, 35), 0, 0)}
    return Act([Role(seat, pose)])


def wash_hands(rng: Generator, washroom: Washroom) -> Act:
    pose: Pose = {"pelvis": (-0.06, 0, 0.92), "tilt": (0, rng.uniform(12, 22), 0, 0)}
    pose |= {"spine": (20, 0, 0), "head": (15, 0, 0), "grip_l": 1, "grip_r": 1}
    pose |= {"reach_l": (0.43, 0.06, 0.98), "reach_r": (0.43, -0.06, 0.98)}
    return Act([Role(before(rng, station(rng, washroom, "sink"), 0.3), pose)])


def tidy_clothes(rng: Generator, washroom: Washroom) -> Act:
    collar = both_hands((0.13, -0.06, 0.02), 75)
    hem = both_hands((0.1, 0.0, -0.38), 70)
    collar_and_hem = hem | {"hand_r": (0.13, -0.08, 0.02)}
    pose = pick(rng, collar, hem, collar_and_hem) | {"head": (35, 0, 0), "spine": (8, 0, 0)}
    return Act([Role(on_open_floor(rng, washroom, 0, 55), pose)])


def apply_makeup(rng: Generator, washroom: Washroom) -> Act:
    pose: Pose = {"hand_r": (0.2, -0.03, 0.08), "elbow_r": 60, "hand_l": (0.3, -0.03, -0.1)}
    pose |= {"spine": (rng.uniform(0, 10), 0, 0), "head": (-8, 0, 0)}
    return Act([Role(before(rng, station(rng, washroom, "sink"), 0.25), pose, (props.makeup,))])


def stand_at_entrance(rng: Generator, washroom: Washroom) -> Act:
    door = station(rng, washroom, "entrance")
    place = door.moved(*rng.uniform((0.25, -0.2, -60), (0.5, 0.2, 60)))
    return Act([stand_by(rng, washroom, place)])


def change_clothes(rng: Generator, washroom: Washroom) -> Act:
    """Only ever an outer layer, over the figure's own clothes."""
    spot = station(rng, washroom, "bench").moved(*rng.uniform((0.25, -0.3), (0.8, 0.3)))
    place = turned(rng, washroom, spot, 0, 40)
    overhead = Role(place, both_hands((0.06, 0.08, 0.4), 50), (props.pullover,))
    one_arm_in: Pose = {"hand_r": (0.05, 0.52, 0.05), "hand_l": (0.18, -0.25, -0.03), "elbow_l": 40}
    return Act([pick(rng, overhead, Role(place, one_arm_in, (props.jacket,)))])


def try_on(rng: Generator, washroom: Washroom) -> Act:
    pose = both_hands((rng.uniform(0.2, 0.4), 0.08, rng.uniform(-0.15, 0)), 40) | {
        "head": (20, 0, 0)
    }
    return Act([Role(on_open_floor(rng, washroom, 0, 55), pose, (props.garment,))])


def look_in_mirror(rng: Generator, washroom: Washroom) -> Act:
    on_hips = both_hands((0.0, 0.04, -0.38), 70)
    at_hair = on_hips | {"hand_r": (0.1, 0.02, 0.2)}
    place = before(rng, station(rng, washroom, "mirror"), rng.uniform(0.5, 0.7))
    return Act([Role(place, pick(rng, on_hips, at_hair))])


def converse(rng: Generator, washroom: Washroom) -> Act:
    speaker, listener = face_to_face(rng, washroom, rng.uniform(0.85, 1.1))
    speaking = pick(rng, _GESTURING, both_hands((0.28, 0.12, -0.25)))
    listening: Pose = pick(rng, {}, _ARMS_FOLDED, _GESTURING)
    return Act([Role(speaker, speaking), Role(listener, listening)])


def shower(rng: Generator, washroom: Washroom) -> Act:
    pose = both_hands((0.1, 0.0, 0.24), 70) | {"head": (rng.uniform(-10, 20), 0, 0)}
    return Act([Role(_under_water(rng, washroom), pose, (props.lather,))])


def scrub(rng: Generator, washroom: Washroom) -> Act:
    place = station(rng, washroom, "shower").moved(*rng.uniform((0.2, -0.1, -60), (0.5, 0.1, 60)))
    leg: Pose = {"pelvis": (-0.1, 0, 0.88), "tilt": (0, 35, 0, 0), "spine": (30, 0, 0)}
    leg |= {"foot_r": (0.25, -0.12, 0), "grip_r": 1, "reach_r": (0.26, -0.15, 0.58)}
    leg |= {"grip_l": 1, "reach_l": (0.12, 0.14, 0.68)}
    arm: Pose = {"hand_l": (0.3, 0.42, 0.0), "hand_r": (0.22, -0.36, -0.04), "head": (20, 0, 30)}
    back: Pose = {"hand_r": (-0.08, 0.16, 0.28), "hand_l": (-0.16, 0.16, -0.38)}
    back |= {"elbow_l": 60, "elbow_r": 60}
    sponging = [Role(place, pose, (props.sponge,)) for pose in (leg, arm)]
    return Act([pick(rng, *sponging, Role(place, back, (props.towel,)))])


def stand_under_shower(rng: Generator, washroom: Washroom) -> Act:
    return Act([Role(_under_water(rng, washroom), {"head": (pick(rng, -30, 25), 0, 0)})])


def _under_water(rng: Generator, washroom: Washroom) -> Place:
    place = station(rng, washroom, "running").moved(rng.uniform(0, 0.1))
    return place.moved(0, 0, pick(rng, 0, 0, 180) + rng.uniform(-45, 45))
