"""The mannequin as a tree of bones, each from a joint's parent to the joint."""

import numpy as np

from veilcam.synth._geometry import Array, unit
from veilcam.synth.scene._skeleton import HEEL_RADIUS_M, RIGHT, TOE_RADIUS_M, Joint

JOINTS = len(Joint) + RIGHT
LEG_M = 0.85
# In the axes of the head or the foot: ahead, left, up.
NECK_M, HEAD_M, CHIN_M = 0.07, (0.01, 0, 0.165), (0.04, 0, 0.09)
HEEL_M, TOE_M = (-0.03, 0, HEEL_RADIUS_M - 0.08), (0.15, 0, TOE_RADIUS_M - 0.08)

# Parent, length, and the radius of the flesh at the joint, as `_skeleton` and `_body` have them.
_BONES = {
    Joint.PELVIS: (Joint.PELVIS, 0.0, 0.11),
    Joint.WAIST: (Joint.PELVIS, 0.18, 0.105),
    Joint.CHEST: (Joint.WAIST, 0.31, 0.1),
    Joint.HEAD: (Joint.CHEST, np.hypot(HEAD_M[0], NECK_M + HEAD_M[2]), 0.09),
    Joint.CHIN: (Joint.HEAD, np.linalg.norm(np.subtract(CHIN_M, HEAD_M)), 0.06),
    Joint.HIP: (Joint.PELVIS, 0.085, 0.085),
    Joint.KNEE: (Joint.HIP, 0.43, 0.06),
    Joint.ANKLE: (Joint.KNEE, 0.42, 0.04),
    Joint.HEEL: (Joint.ANKLE, np.linalg.norm(HEEL_M), HEEL_RADIUS_M),
    Joint.TOE: (Joint.ANKLE, np.linalg.norm(TOE_M), TOE_RADIUS_M),
    Joint.SHOULDER: (Joint.CHEST, 0.175, 0.052),
    Joint.ELBOW: (Joint.SHOULDER, 0.30, 0.043),
    Joint.WRIST: (Joint.ELBOW, 0.26, 0.03),
    Joint.FINGERS: (Joint.WRIST, 0.11, 0.026),
}
_LIKE = np.r_[: len(Joint), Joint.HIP : len(Joint)]
_parents, LENGTHS_M, RADII_M = np.array(list(_BONES.values()), dtype=float)[_LIKE].T
PARENTS = _parents.astype(int) + RIGHT * ((np.arange(JOINTS) != _LIKE) & (_parents >= Joint.HIP))
# Row j marks the bones between the pelvis and joint j.
_PATHS = np.linalg.inv(np.eye(JOINTS) - np.eye(JOINTS)[PARENTS] * (_LIKE > 0)[:, None])


def both(*joints: Joint) -> list[int]:
    """The rows of these joints, on the left and right where there are two."""
    return np.flatnonzero(np.isin(_LIKE, joints)).tolist()


TRUNK = both(Joint.PELVIS, Joint.WAIST, Joint.CHEST, Joint.HIP, Joint.SHOULDER)
ARMS = both(Joint.ELBOW, Joint.WRIST, Joint.FINGERS)
FEET = both(Joint.ANKLE, Joint.HEEL, Joint.TOE)


def assemble(directions: Array, lengths_m: Array = LENGTHS_M) -> Array:
    """Joints (instants, 23, 3) about the pelvis, from the direction of each one's bone."""
    return _PATHS @ (unit(directions) * lengths_m[:, None])
