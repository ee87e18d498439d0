"""A fall from any pose, by position-based dynamics: joints are weights and bones are rods.

Muscle is a pull towards one pose as a whole, which fades. With much of it a body topples like a
plank, and with little it folds up.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from veilcam.synth._geometry import Array, Z, rotation, unit
from veilcam.synth.episodes._transitions import through
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._rooms import Seat
from veilcam.synth.scene._skeleton import RIGHT, Joint

FALL_S = 2.6
_STEP_S = 1 / 45
_AT_REST_M_S = 0.12
_ITERATIONS = 4
_SEAT_RADIUS_M = 0.25


def _per_joint(trunk: tuple[float, ...], limbs: tuple[float, ...]) -> Array:
    return np.array([*trunk, *limbs, *limbs])[:, None]


_MASS_KG = _per_joint((10, 10, 12, 4, 1), (5, 5, 2, 1, 1, 3, 2, 1, 0.5))
_WEIGHTS = _MASS_KG / _MASS_KG.sum()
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
    rng: np.random.Generator,
    pose_m: Array,
    velocity: Array,
    braced_m: Array,
    towards: Array,
    seat: Seat | None = None,
) -> Motion:
    """From a pose in motion, along the unit vector `towards`, and off `seat` if there is one.

    Muscle pulls towards the shape `braced_m`.
    """
    lengths_m = np.linalg.norm(_RODS @ pose_m, axis=1, keepdims=True)
    lean = towards * pose_m[:, 2:] / pose_m[:, 2].max()
    velocity = rng.uniform(0.3, 0.9) * velocity + rng.uniform(0.1, 0.7) * lean
    shove = lean * (rng.uniform(0.8, 2.0) + 1.5 * bool(seat))  # m/s^2, while balance is lost
    # People slow a fall with their legs and arms, and actors do so all the more.
    gravity = 9.81 * rng.uniform(0.4, 1.0) * Z
    muscle, fading_s = np.exp(rng.uniform(-2.3, -0.2)), rng.uniform(0.6, 1.6)
    grip, bracing_s = rng.uniform(0.4, 1.0), rng.uniform(0.5, 1.1)
    bracing_m = _fitted(braced_m, pose_m) - pose_m
    if seat:
        ahead = rotation("z", [seat.edge.heading_deg])[:, 0]
        edge_m = ahead @ (seat.edge.x_m, seat.edge.y_m, 0)
        reach_m = 1.3 if seat.play_m else _SEAT_RADIUS_M

    joints_m, path_m = pose_m, [pose_m]
    for time_s in np.arange(_STEP_S, FALL_S, _STEP_S):
        upright = joints_m[Joint.CHEST, 2] > 0.5
        velocity = 0.99 * velocity + _STEP_S * (upright * shove - gravity)
        moved_m = joints_m + _STEP_S * velocity
        shape_m = pose_m + min(time_s / bracing_s, 1) * bracing_m
        moved_m += muscle * np.exp(-time_s / fading_s) * (_fitted(shape_m, moved_m) - moved_m)
        lowest_m, friction = _CLEARANCE_M, np.full((len(pose_m), 1), grip)
        if seat:
            near = np.hypot(*(joints_m - pose_m[Joint.PELVIS])[:, :2].T) < reach_m
            over = near & (joints_m @ ahead < edge_m) & (joints_m[:, 2] > seat.height_m - 0.05)
            lowest_m = np.where(
                over, np.minimum(lowest_m + seat.height_m, joints_m[:, 2]), lowest_m
            )
            friction[over] = 0
        for _ in range(_ITERATIONS):
            rods_m = _RODS @ moved_m
            moved_m -= _YIELD @ (rods_m - lengths_m * unit(rods_m))
            down = moved_m[:, 2] < lowest_m
            moved_m += (down[:, None] * friction) * (joints_m - moved_m)
            np.copyto(moved_m[:, 2], lowest_m, where=down)
        velocity, joints_m = (moved_m - joints_m) / _STEP_S, moved_m
        path_m.append(joints_m)
        if time_s > 1 and not upright and np.abs(velocity[: Joint.HIP]).max() < _AT_REST_M_S:
            break
    return through(np.stack(path_m), _STEP_S)


def _fitted(shape_m: Array, joints_m: Array) -> Array:
    """`shape_m`, turned and moved to lie nearest the joints (Kabsch)."""
    centred_m, centre_m = shape_m - _WEIGHTS.T @ shape_m, _WEIGHTS.T @ joints_m
    left, _, right = np.linalg.svd(centred_m.T @ (_WEIGHTS * joints_m))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return np.asarray(centred_m @ left @ right + centre_m)
