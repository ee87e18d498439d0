"""From controls to joints: forward kinematics for the trunk, two-bone inverse kinematics for limbs.

Controls describe a figure of the reference height, in metres and degrees. Each has one row per
instant. Those of the limbs come in pairs, ending in `_l` and `_r`.

    pelvis  x, y, z       lowered to keep planted feet in reach, raised to stay above the floor
    tilt    yaw, pitch, roll, twist of the pelvis; pitch leans forward and roll to the right
    spine   pitch, roll, twist of the chest on the pelvis
    head    pitch, roll, twist of the head on the chest
    foot    x, y, lift of the point of the sole that is under the ankle when the foot lies flat
    toes    yaw, pitch; the foot rolls up on its toe (positive) or back on its heel
    loose   0 for a foot that bears weight, 1 for one that hangs from the shin
    hand    ahead, outward, up: the wrist from its shoulder, carried along by the chest
    reach   x, y, z of a fixed point for the wrist
    grip    0 to follow `hand`, 1 to follow `reach`
    elbow   how far it swings outward
"""

from enum import IntEnum

import numpy as np

from veilcam.synth._geometry import Array, X, Y, Z, cross, dot, rotation, smoothstep, unit
from veilcam.synth.scene._figures import Figure

Controls = dict[str, Array]


class Joint(IntEnum):
    """Rows of a pose. A limb's joint is the left one; the right one is `RIGHT` rows further."""

    PELVIS = 0
    WAIST = 1
    CHEST = 2
    HEAD = 3
    CHIN = 4
    HIP = 5
    KNEE = 6
    ANKLE = 7
    HEEL = 8
    TOE = 9
    SHOULDER = 10
    ELBOW = 11
    WRIST = 12
    FINGERS = 13


RIGHT = 9
SIDES = (("l", 1), ("r", -1))
STANDING_PELVIS_M = 0.924
HEEL_RADIUS_M, TOE_RADIUS_M = 0.04, 0.03

_THIGH_M, _SHIN_M, _ANKLE_HEIGHT_M, _HALF_HIPS_M = 0.43, 0.42, 0.08, 0.085
_LUMBAR_M, _THORAX_M, _HALF_SHOULDERS_M = 0.18, 0.31, 0.175
_UPPER_ARM_M, _FOREARM_M, _HAND_M = 0.30, 0.26, 0.11
_HEEL_FROM_ANKLE_M = np.array([-0.03, 0, HEEL_RADIUS_M - _ANKLE_HEIGHT_M])
_TOE_FROM_ANKLE_M = np.array([0.15, 0, TOE_RADIUS_M - _ANKLE_HEIGHT_M])
_SPINE_LIMITS_DEG = ((-30, -35, -50), (70, 35, 50))
_NECK_LIMITS_DEG = ((-50, -40, -75), (55, 40, 75))
_MAX_FLEXION_DEG = 145
_HANGING_FOOT = rotation("y", [30])


def solve(figure: Figure, controls: Controls) -> Array:
    """Joints (instants, 23, 3) at the figure's own size. Bones keep their lengths exactly."""
    hips = rotation("zyxz", controls["tilt"])
    spine_deg = np.clip(controls["spine"], *_SPINE_LIMITS_DEG)
    chest = hips @ rotation("yxz", spine_deg)
    head = chest @ rotation("yxz", np.clip(controls["head"], *_NECK_LIMITS_DEG))

    waist_m = hips @ rotation("yxz", spine_deg / 3) @ (Z * _LUMBAR_M)
    chest_m = waist_m + chest @ (Z * _THORAX_M)
    neck_m = chest_m + chest @ (Z * 0.07)
    head_m, chin_m = neck_m + head @ (0.01, 0, 0.165), neck_m + head @ (0.04, 0, 0.09)
    trunk = np.stack([np.zeros_like(waist_m), waist_m, chest_m, head_m, chin_m], axis=1)

    feet = [_place_foot(controls, side) for side, _ in SIDES]
    pelvis_m = controls["pelvis"].copy()
    for (side, sign), (ankle_m, _) in zip(SIDES, feet, strict=True):
        leg_m = ankle_m - pelvis_m - hips @ (sign * _HALF_HIPS_M * Y)
        spare = (0.998 * (_THIGH_M + _SHIN_M)) ** 2 - dot(leg_m[:, :2], leg_m[:, :2])
        slack_m = leg_m[:, 2:] + np.sqrt(np.maximum(spare, 0.04)) + controls[f"loose_{side}"]
        pelvis_m[:, 2:] += np.minimum(slack_m, 0)
    trunk += pelvis_m[:, None]
    trunk[..., 2] += _sunk_m(figure, trunk, hips, chest)[:, None]

    legs = []
    for (side, sign), foot in zip(SIDES, feet, strict=True):
        hip_m = trunk[:, Joint.PELVIS] + hips @ (sign * _HALF_HIPS_M * Y)
        legs.append(_Leg(figure, hip_m, hips, *foot, controls[f"loose_{side}"]))
    propped_m = Z * np.maximum(*(leg.prop_m() for leg in legs))
    trunk += propped_m[:, None]

    rows = [trunk]
    for (side, sign), leg in zip(SIDES, legs, strict=True):
        rows.append(leg.joints(propped_m))
        rows.append(_arm(figure, trunk[:, Joint.CHEST], chest, controls, side, sign))
    return np.concatenate(rows, axis=1) * figure.scale


def mirrored(joints_m: Array) -> Array:
    """The same poses with left and right exchanged."""
    left = np.arange(Joint.HIP, Joint.HIP + RIGHT)
    return joints_m[:, np.r_[: Joint.HIP, left + RIGHT, left]] * (1, -1, 1)


def _sunk_m(figure: Figure, trunk_m: Array, hips: Array, chest: Array) -> Array:
    """How far the trunk or head would be inside the floor. It is wider on its side."""
    hips_up, chest_up = np.abs(hips[:, 2, 1]), np.abs(chest[:, 2, 1])
    depth_m = 0.11 * figure.girth
    needed_m = np.maximum.reduce(
        [
            np.hypot(depth_m, hips_up * 0.12 * figure.girth**0.6) - trunk_m[:, Joint.PELVIS, 2],
            hips_up * _HALF_HIPS_M + 0.085 * figure.girth**0.6 - trunk_m[:, Joint.PELVIS, 2],
            np.hypot(depth_m, hips_up * 0.11 * figure.girth) - trunk_m[:, Joint.WAIST, 2],
            np.maximum(depth_m, chest_up * _HALF_SHOULDERS_M * figure.shoulders + 0.6 * depth_m)
            - trunk_m[:, Joint.CHEST, 2],
            0.1 - trunk_m[:, Joint.HEAD, 2],
            0.07 - trunk_m[:, Joint.CHIN, 2],
        ]
    )
    return np.maximum(needed_m, 0)


def _place_foot(controls: Controls, side: str) -> tuple[Array, Array]:
    """The ankle and the foot's axes. The end that the foot rolls on stays where it is."""
    toes_deg = controls[f"toes_{side}"]
    flat, rolled = rotation("z", toes_deg[:, :1]), rotation("zy", toes_deg)
    pivot_m = np.where(toes_deg[:, 1:] > 0, _TOE_FROM_ANKLE_M, _HEEL_FROM_ANKLE_M)
    shift_m = ((flat - rolled) @ pivot_m[..., None])[..., 0]
    return controls[f"foot_{side}"] + Z * _ANKLE_HEIGHT_M + shift_m, rolled


class _Leg:
    """A leg reaching for its foot's goal, which is raised if the foot would be in the floor."""

    def __init__(
        self, figure: Figure, hip_m: Array, hips: Array, goal_m: Array, planted: Array, loose: Array
    ) -> None:
        self._hip_m, self._lowest_knee_m = hip_m, 0.062 * figure.girth**0.6
        hinge = unit(hips[..., 1] + (1 - loose) * planted[..., 1])
        pole = cross(unit(goal_m - hip_m), hinge)
        shin = unit(_middle(hip_m, goal_m, pole, _THIGH_M, _SHIN_M) - goal_m)
        hanging = _axes(unit(cross(hinge, shin)), hinge) @ _HANGING_FOOT
        blend = planted + loose[..., None] * (hanging - planted)
        foot = _axes(unit(blend[..., 0]), blend[..., 1])
        self._heel_m, self._toe_m = foot @ _HEEL_FROM_ANKLE_M, foot @ _TOE_FROM_ANKLE_M
        clear_m = np.maximum(HEEL_RADIUS_M - self._heel_m[:, 2:], TOE_RADIUS_M - self._toe_m[:, 2:])
        self._lowest_ankle_m = np.maximum(clear_m, 0.05)

        goal_m = goal_m + Z * np.maximum(self._lowest_ankle_m - goal_m[:, 2:], 0)
        self._goal_m = _unfolded(hip_m, goal_m, _THIGH_M, _SHIN_M)
        self._knee_m = _middle(hip_m, goal_m, cross(unit(goal_m - hip_m), hinge), _THIGH_M, _SHIN_M)

    def prop_m(self) -> Array:
        """How far a knee on the floor lifts the body. A slanting thigh slides out instead."""
        steepness = (self._hip_m - self._knee_m)[:, 2:] / _THIGH_M
        sunk_m = np.maximum(self._lowest_knee_m - self._knee_m[:, 2:], 0)
        return sunk_m * smoothstep((steepness - 0.5) / 0.4)

    def joints(self, propped_m: Array) -> Array:
        hip_m = self._hip_m + propped_m
        knee_m = _bone(hip_m, self._knee_m + propped_m, _THIGH_M, lowest_m=self._lowest_knee_m)
        ankle_m = _bone(knee_m, self._goal_m, _SHIN_M, lowest_m=self._lowest_ankle_m)
        return np.stack(
            [hip_m, knee_m, ankle_m, ankle_m + self._heel_m, ankle_m + self._toe_m], axis=1
        )


def _arm(
    figure: Figure, chest_m: Array, chest: Array, controls: Controls, side: str, sign: int
) -> Array:
    upper_m, fore_m = _UPPER_ARM_M * figure.arms, _FOREARM_M * figure.arms
    shoulder_m = chest_m + chest @ (sign * _HALF_SHOULDERS_M * figure.shoulders * Y)
    carried_m = controls[f"hand_{side}"] * (1, sign, 1) * figure.arms
    goal_m = shoulder_m + (chest @ carried_m[..., None])[..., 0]
    goal_m += controls[f"grip_{side}"] * (controls[f"reach_{side}"] - goal_m)
    goal_m[:, 2] = np.maximum(goal_m[:, 2], 0.04)

    # An arm held forward has its elbow down. Carrying that along the shortest turn to where the
    # arm points is smooth everywhere except straight backward, where no shoulder reaches.
    along, ahead, down = unit(goal_m - shoulder_m), chest @ X, chest @ -Z
    pole = unit(down - dot(along, down) / (1 + 1e-9 + dot(along, ahead)) * (along + ahead))
    swivel = sign * np.radians(controls[f"elbow_{side}"])
    pole = np.cos(swivel) * pole + np.sin(swivel) * cross(along, pole)

    elbow_m = _middle(shoulder_m, goal_m, pole, upper_m, fore_m)
    elbow_m = _bone(shoulder_m, elbow_m, upper_m, lowest_m=0.05 * figure.girth**0.6)
    wrist_m = _bone(elbow_m, _unfolded(shoulder_m, goal_m, upper_m, fore_m), fore_m, lowest_m=0.04)
    # Near the floor the hand turns away from the body, to lie flat.
    splay_m = (wrist_m - chest_m) * (1, 1, 0) * smoothstep(1.3 - wrist_m[:, 2:] / 0.2)
    fingers_m = _bone(wrist_m, 2 * wrist_m - elbow_m + splay_m, _HAND_M, lowest_m=0.03)
    return np.stack([shoulder_m, elbow_m, wrist_m, fingers_m], axis=1)


def _axes(ahead: Array, roughly_left: Array) -> Array:
    up = unit(cross(ahead, roughly_left))
    return np.stack([ahead, cross(up, ahead), up], axis=-1)


def _unfolded(root_m: Array, goal_m: Array, first_m: float, second_m: float) -> Array:
    """The point nearest the goal that a two-bone limb reaches within its joint's limits."""
    folded = 2 * first_m * second_m * np.cos(np.radians(_MAX_FLEXION_DEG))
    span_m = np.linalg.norm(goal_m - root_m, axis=-1, keepdims=True)
    span_m = np.clip(span_m, np.sqrt(first_m**2 + second_m**2 + folded), first_m + second_m)
    return root_m + span_m * unit(goal_m - root_m)


def _middle(root_m: Array, goal_m: Array, pole: Array, first_m: float, second_m: float) -> Array:
    """The knee or elbow of a limb that bends towards `pole`."""
    limb_m = _unfolded(root_m, goal_m, first_m, second_m) - root_m
    span_m = np.sqrt(dot(limb_m, limb_m))
    along_m = (span_m**2 + first_m**2 - second_m**2) / (2 * span_m)
    aside_m = np.sqrt(np.maximum(first_m**2 - along_m**2, 0))
    return root_m + along_m * limb_m / span_m + aside_m * unit(pole)


def _bone(root_m: Array, towards_m: Array, length_m: float, *, lowest_m: Array | float) -> Array:
    """The end of a bone, swung up just enough to rest on the floor if it would go through."""
    direction = unit(towards_m - root_m)
    rise = np.clip((lowest_m - root_m[:, 2:]) / length_m, direction[:, 2:], 1)
    level = unit(direction[:, :2]) * np.sqrt(1 - rise**2)
    return root_m + length_m * np.concatenate([level, rise], axis=-1)
