"""From a recorded skeleton to the directions of the mannequin's bones, with z up."""

import numpy as np

from veilcam.synth._geometry import Array, Z, cross, dot, unit
from veilcam.synth.capture._anatomy import Anatomy, Limb, identify
from veilcam.synth.capture._bones import CHIN_M, HEAD_M, HEEL_M, JOINTS, LEG_M, NECK_M, TOE_M
from veilcam.synth.capture._bvh import Recording
from veilcam.synth.scene._skeleton import RIGHT, Joint

# Turns that bring a file's y or z axis upright.
_UPRIGHT = (np.eye(3)[[2, 0, 1]], np.eye(3))
_WAIST_FRACTION = 0.37  # of the way from the pelvis to the shoulders


def retarget(recording: Recording) -> tuple[Array, Array]:
    """The pelvis (frames, 3) of a figure of the reference height, and its bones (frames, 23, 3).

    Only directions are copied, so the skeleton's proportions and rest pose do not matter.
    """
    anatomy = identify(recording)
    leg = anatomy.legs[0]
    length = recording.distance(leg.root, leg.middle) + recording.distance(leg.middle, leg.end)
    nodes_m = recording.positions * (LEG_M / length)
    upright = min(_UPRIGHT, key=lambda turn: _unlikeliness(turn[2], nodes_m, recording, anatomy))
    nodes_m = nodes_m @ upright.T

    hips_m, shoulders_m = (nodes_m[:, [limb.root for limb in pair]] for pair in anatomy[:2])
    pelvis_m, chest_m = hips_m.mean(1), shoulders_m.mean(1)
    waist_m = _waist(pelvis_m, chest_m, nodes_m[:, anatomy.spine])
    hips_left, chest_left = hips_m[:, 0] - pelvis_m, shoulders_m[:, 0] - chest_m
    chest_up = unit(chest_m - waist_m)
    # The little of the chest's direction stands in for a neck of no length.
    head_up = unit(nodes_m[:, anatomy.crown] - nodes_m[:, anatomy.neck] + 1e-4 * chest_up)
    head = _axes(cross(chest_left, head_up), head_up)

    bones = np.zeros((len(nodes_m), JOINTS, 3))
    bones[:, Joint.WAIST], bones[:, Joint.CHEST] = waist_m - pelvis_m, chest_up
    bones[:, Joint.HEAD] = NECK_M * chest_up + head @ HEAD_M
    bones[:, Joint.CHIN] = head @ np.subtract(CHIN_M, HEAD_M)
    for leg, arm, row, sign in zip(anatomy.legs, anatomy.arms, (0, RIGHT), (1, -1), strict=True):
        thigh, shin, _ = _limb(nodes_m, leg)
        foot = _foot(nodes_m, upright @ recording.axes[:, leg.end], leg, anatomy, hips_left)
        side = (sign * hips_left, thigh, shin, foot @ HEEL_M, foot @ TOE_M, sign * chest_left)
        rows = slice(Joint.HIP + row, Joint.HIP + row + RIGHT)
        bones[:, rows] = np.stack([*side, *_limb(nodes_m, arm)], axis=1)
    return _without_calibration_pose(pelvis_m, unit(bones))


def _unlikeliness(up: Array, nodes_m: Array, recording: Recording, anatomy: Anatomy) -> float:
    """How badly an axis does as "up". No one sign settles it: a take may be all lying down."""
    feet = [leg.end for leg in anatomy.legs]
    heights_m = nodes_m[:, [anatomy.crown, *feet, *(leg.root for leg in anatomy.legs)]] @ up
    low_m, floor_m, high_m = np.percentile(heights_m.min(1), (5, 50, 95))
    standing = unit(nodes_m[:, anatomy.crown] - nodes_m[:, feet].mean(1)) @ up
    at_rest = unit(recording.at_rest(anatomy.crown) - recording.at_rest(feet[0])) @ up
    off_floor = 0.3 * min(high_m - low_m, 1) + 0.5 * min(abs(floor_m), 1)
    return float(off_floor - 0.6 * np.percentile(standing, 95) - 0.4 * at_rest)


def _waist(pelvis_m: Array, chest_m: Array, spine_m: Array) -> Array:
    """The joint of the spine that is nearest the mannequin's waist, if any is near."""
    straight_m = pelvis_m + _WAIST_FRACTION * (chest_m - pelvis_m)
    apart_m = np.linalg.norm(spine_m - straight_m[:, None], axis=-1).mean(0)
    return spine_m[:, apart_m.argmin()] if (apart_m < 0.12).any() else straight_m


def _limb(nodes_m: Array, limb: Limb) -> tuple[Array, Array, Array]:
    """Its two long bones, and the hand or foot, which goes straight on if it has no length."""
    root_m, middle_m, end_m = (nodes_m[:, index] for index in limb[:3])
    last_m = nodes_m[:, limb.beyond].mean(1) - end_m if limb.beyond else end_m - middle_m
    return middle_m - root_m, end_m - middle_m, last_m


def _foot(nodes_m: Array, ankle: Array, leg: Limb, anatomy: Anatomy, hips_left: Array) -> Array:
    """The foot's axes. Where its sole is in the ankle's own axes shows when it is stood on."""
    _, shin_m, toes_m = _limb(nodes_m, leg)
    ankles_m = nodes_m[:, [other.end for other in anatomy.legs], 2]
    is_lower = nodes_m[:, leg.end, 2] < ankles_m.min(1) + 0.02
    stood_on = is_lower & (unit(shin_m)[:, 2] < -0.9)

    def usual(vectors: Array) -> Array:
        own = np.einsum("fji,fj->fi", ankle, unit(vectors))
        return ankle @ unit(np.median(own[stood_on] if stood_on.any() else own, axis=0))

    up = usual(np.broadcast_to(Z, shin_m.shape) if stood_on.any() else -shin_m)
    ahead, toes = usual(cross(hips_left, up)), usual(toes_m)
    return _axes(toes if leg.beyond and dot(toes, ahead).mean() > 0.4 else ahead, up)


def _axes(roughly_ahead: Array, up: Array) -> Array:
    left = unit(cross(up, roughly_ahead))
    return np.stack([cross(left, up), left, up], axis=-1)


def _without_calibration_pose(pelvis_m: Array, bones: Array) -> tuple[Array, Array]:
    """Many converters put a T-pose first, from which the body jumps to the real first frame."""
    if len(bones) < 3:
        return pelvis_m, bones
    turns = np.linalg.norm(np.diff(bones[:3], axis=0), axis=-1).max(1)
    first, second = turns + np.linalg.norm(np.diff(pelvis_m[:3], axis=0), axis=-1)
    skipped = int(first > 0.3 + 3 * second)
    return pelvis_m[skipped:], bones[skipped:]
