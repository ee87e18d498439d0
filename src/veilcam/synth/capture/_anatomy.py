"""Which node of a recorded skeleton is which part of the body.

Makes disagree on most names: a "shoulder" may be the collar bone and a "leg" the shin. They agree
on hands, feet and the head, so those are found by name and the rest by walking up from them.
"""

import re
from typing import NamedTuple

from veilcam.core.errors import InputError
from veilcam.synth.capture._bvh import END_SITE, Recording

# Nodes that part a bone to spread its twist, such as LeftForeArmRoll or upper_arm.L.001.
_WITHIN_BONE = re.compile(r"twist|roll|[._][lr]\.\d{3}$", re.IGNORECASE)
_CONTROL = re.compile(r"(?<![A-Za-z])(ik|IK)|IK(?![A-Z])")
_HEAD_TOP = re.compile(r"(end|nub|top|site)$", re.IGNORECASE)


class Limb(NamedTuple):
    root: int  # the hip or shoulder
    middle: int  # the knee or elbow
    end: int  # the ankle or wrist
    beyond: list[int]  # toes or fingers, if there are any


class Anatomy(NamedTuple):
    legs: list[Limb]  # left, right
    arms: list[Limb]
    spine: list[int]
    neck: int
    crown: int  # the highest node of the head


def identify(recording: Recording) -> Anatomy:
    legs = [_limb(recording, side, "foot|ankle") for side in ("left", "right")]
    arms = [_limb(recording, side, "hand|wrist") for side in ("left", "right")]
    head = _named(recording, "head")
    if head is None or recording.nodes[head].parent < 0:
        raise InputError("no joint is named as the head")
    neck, *spine = recording.lineage(head)[1:]
    tops = [index for index in _below(recording, head) if _is_top(recording, index, head)]
    crown = max([head, *tops], key=lambda index: recording.distance(index, legs[0].root))
    return Anatomy(legs, arms, spine, neck, crown)


def _is_top(recording: Recording, index: int, head: int) -> bool:
    node = recording.nodes[index]
    return node.parent == head and bool(_HEAD_TOP.search(node.name))


def _named(recording: Recording, pattern: str) -> int | None:
    """The first node whose name ends so, whatever its prefix, case and separators."""
    for index, node in enumerate(recording.nodes):
        letters = re.sub("[^a-z]", "", node.name.lower())
        if re.search(f"({pattern})(jnt|joint|bone)?$", letters) and not _CONTROL.search(node.name):
            return index
    return None


def _below(recording: Recording, ancestor: int) -> list[int]:
    later = range(ancestor + 1, len(recording.nodes))
    return [index for index in later if ancestor in recording.lineage(index)]


def _limb(recording: Recording, side: str, ends: str) -> Limb:
    mark = f"({side}|{side[0]})"
    end = _named(recording, f"{mark}({ends})|({ends}){mark}")
    if end is None:
        raise InputError(f"no joint is named as the {side} {ends.replace('|', ' or ')}")
    joints = [end]
    for index in recording.lineage(end)[1:-1]:
        is_joint = not _WITHIN_BONE.search(recording.nodes[index].name)
        if len(joints) < 3 and is_joint and recording.distance(index, joints[-1]) > 1e-9:
            joints.append(index)
    if len(joints) < 3:
        raise InputError(f"there are not two bones above {recording.nodes[end].name}")
    shortest = 0.1 * recording.distance(end, joints[1])
    beyond = [i for i in _below(recording, end) if recording.distance(i, end) > shortest]
    # Exporters make up an End Site where they know of none, so real joints are preferred.
    real = [index for index in beyond if recording.nodes[index].name != END_SITE]
    return Limb(joints[2], joints[1], end, real or beyond)
