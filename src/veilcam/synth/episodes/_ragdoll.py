"""A fall from any pose, by position-based dynamics: joints are weights and bones are rods.

Muscle is a pull towards one pose as a whole, which fades. With much of it a body topples like a
plank, and with little it folds up.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from veilcam.synth._geometry import Array, Z, unit
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._skeleton import RIGHT, Joint

FALL_S = 3.0
_STEP_S = 1 / 60
_ITERATIONS = 4
_SEAT_RADIUS_M = 0.2


def _per_joint(trunk: tuple[float, ...], limbs: tuple[float, ...]) -> Array:
    return np.array([*trunk, *limbs, *limbs])[:, None]


_MASS_KG = _per_joint((10, 10, 12, 4, 1), (5, 5, 2, 1, 1, 3, 2, 1, 0.5))
_CLEARANCE_M = _per_joint(
    (0.11, 0.11, 0.12, 0.1, 0.07), (0.09, 0.06, 0.05, 0.04, 0.03, 0.06, 0.05, 0.04, 0.03)
)[:, 0]
_HIPS = [Joint.PELVIS, Joint.HIP, Joint.HIP + RIGHT]
_RIGID: list[Sequence[int]] = [
    [*_HIPS, Joint.WAIST],
    [Joint.WAIST, Joint.CHEST, Joint.SHOULDER, Joint.SHOULDER + RIGHT, Joint.HEAD],
    [Joint.PELVIS, Joint.CHEST],
    [Joint.CHEST, Joint.HEAD, Joint.CHIN],
    *(
        [joint + side for joint in limb]
        for side in (0, RIGHT)
        for limb in (
            (Joint.HIP, Joint.SHOULDER),
            (Joint.HIP, Joint.KNEE),
            (Joint.KNEE, Joint.ANKLE),
            (Joint.ANKLE, Joint.HEEL, Joint.TOE),
            (Joint.SHOULDER, Joint.ELBOW),
            (Joint.ELBOW, Joint.WRIST),
            (Joint.WRIST, Joint.FINGERS),
        )
    ),
]
_FIRST, _SECOND = np.array(sorted({pair for part in _RIGID for pair in combinations(part, 2)})).T
_RODS = np.eye(len(_MASS_KG))[_FIRST] - np.eye(len(_MASS_KG))[_SECOND]
# Each end of a rod yields by its lightness, and less where many rods meet.
_YIELD = _RODS.T / _MASS_KG / (np.abs(_RODS) @ (1 / _MASS_KG)).T
_YIELD /= np.maximum(np.abs(_YIELD).sum(1, keepdims=True) / 1.5, 1)


def ragdoll(
    rng: np.random.Generator, pose_m: Array, velocity: Array, braced_m: Array, *, seated: bool
) -> Motion:
    """From a pose in motion, in a random direction. Muscle pulls towards the shape `braced_m`."""
    lengths_m = np.linalg.norm(_RODS @ pose_m, axis=1, keepdims=True)
    left = unit((pose_m[Joint.HIP] - pose_m[Joint.HIP + RIGHT]) * (1, 1, 0))
    turn = rng.uniform(-1.9, 1.9) if seated or rng.random() < 0.4 else rng.uniform(-np.pi, np.pi)
    towards = np.cos(turn) * np.cross(left, Z) + np.sin(turn) * left
    lean = towards * pose_m[:, 2:] / pose_m[:, 2].max()
    velocity = rng.uniform(0.3, 0.9) * velocity + rng.uniform(0.1, 0.8) * lean
    shove = rng.uniform(0.8, 2.0) + 1.5 * seated  # m/s^2, while balance is lost
    # People slow a fall with their legs and arms.
    gravity = 9.81 * rng.uniform(0.5, 1.0)
    muscle, fading_s = np.exp(rng.uniform(-2.6, -0.3)), rng.uniform(0.7, 2.0)
    grip = rng.uniform(0.4, 1.0)

    joints_m, path_m = pose_m, [pose_m]
    for time_s in np.arange(_STEP_S, FALL_S, _STEP_S):
        upright = joints_m[Joint.CHEST, 2] > 0.7
        velocity = 0.995 * velocity + _STEP_S * (shove * upright * lean - gravity * Z)
        moved_m = joints_m + _STEP_S * velocity
        shape_m = pose_m + min(time_s, 1) * (_fitted(braced_m, pose_m) - pose_m)
        moved_m += muscle * np.exp(-time_s / fading_s) * (_fitted(shape_m, moved_m) - moved_m)
        lowest_m = _CLEARANCE_M.copy()
        if seated and np.hypot(*(joints_m - pose_m)[Joint.PELVIS, :2]) < _SEAT_RADIUS_M:
            lowest_m[Joint.PELVIS] = pose_m[Joint.PELVIS, 2]
        for _ in range(_ITERATIONS):
            rods_m = _RODS @ moved_m
            moved_m -= _YIELD @ (rods_m - lengths_m * unit(rods_m))
            down = moved_m[:, 2] < lowest_m
            moved_m[down, 2] = lowest_m[down]
            down[Joint.PELVIS] &= lowest_m[Joint.PELVIS] == _CLEARANCE_M[Joint.PELVIS]
            moved_m[down, :2] += grip * (joints_m - moved_m)[down, :2]
        velocity, joints_m = (moved_m - joints_m) / _STEP_S, moved_m
        path_m.append(joints_m)
    poses_m = np.stack(path_m)

    def motion(times_s: Array) -> Array:
        steps, fraction = np.divmod(np.clip(times_s / _STEP_S, 0, len(poses_m) - 1.001), 1)
        before_m, after_m = poses_m[steps.astype(int)], poses_m[steps.astype(int) + 1]
        return np.asarray(before_m + fraction[:, None, None] * (after_m - before_m))

    return motion


def _fitted(shape_m: Array, joints_m: Array) -> Array:
    """`shape_m`, turned and moved to lie nearest the joints (Kabsch)."""
    weights = _MASS_KG / _MASS_KG.sum()
    centred_m, centre_m = shape_m - weights.T @ shape_m, weights.T @ joints_m
    left, _, right = np.linalg.svd(centred_m.T @ (weights * joints_m))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return np.asarray(centred_m @ left @ right + centre_m)
