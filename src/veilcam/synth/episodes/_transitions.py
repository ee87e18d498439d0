"""Motions made of other motions and poses: tabulated, interpolated, retimed or moved."""

import numpy as np
from scipy.spatial.transform import Rotation

from veilcam.synth._geometry import Array, Place, cross, smoothstep, unit
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._skeleton import RIGHT, Joint

TRUNK = [Joint.PELVIS, Joint.CHEST]
_STEP_S = 0.05
_STIRRING_M_S = 0.15
_PARENTS = [0, 0, 1, 2, 2, 0, 5, 6, 7, 7, 2, 10, 11, 12, 0, 14, 15, 16, 16, 2, 19, 20, 21]
_BONES = (np.eye(len(_PARENTS)) - np.eye(len(_PARENTS))[_PARENTS])[1:]
_FROM_BONES = np.linalg.inv(np.vstack([np.eye(len(_PARENTS))[:1], _BONES]))[:, 1:]


def through(poses_m: Array, step_s: float) -> Motion:
    """Through evenly spaced poses, of which it holds the last."""

    def motion(times_s: Array) -> Array:
        steps, fraction = np.divmod(np.clip(times_s / step_s, 0, len(poses_m) - 1.000001), 1)
        before_m, after_m = poses_m[steps.astype(int)], poses_m[steps.astype(int) + 1]
        return np.asarray(before_m + fraction[:, None, None] * (after_m - before_m))

    return motion


def tabulated(motion: Motion, seconds: float) -> Motion:
    """Solving a skeleton costs about as much for one instant as for a hundred, so do it once."""
    return through(motion(np.arange(0, seconds + 2 * _STEP_S, _STEP_S)), _STEP_S)


def pose_at(motion: Motion, time_s: float) -> Array:
    return np.asarray(motion(np.array([time_s]))[0])


def active_span(motion: Motion, seconds: float) -> tuple[float, float]:
    """The times between which it moves."""
    times_s = np.arange(0, seconds, 0.1)
    speeds = np.linalg.norm(np.diff(motion(times_s), axis=0), axis=2).max(1) / 0.1
    stirring = np.flatnonzero(speeds > _STIRRING_M_S)
    return times_s[stirring[0]], times_s[stirring[-1] + 1]


def morph(first_m: Array, last_m: Array, seconds: float, *, impact: bool = False) -> Motion:
    """The trunk turns the short way and bones keep their lengths. An `impact` arrives at speed."""
    first_axes, last_axes = trunk_axes(first_m), trunk_axes(last_m)
    turn = Rotation.from_matrix(last_axes @ first_axes.T).as_rotvec()
    phase = np.linspace(0, 1, 13)[:, None, None]
    phase = phase**1.8 if impact else smoothstep(phase)
    first, last = _BONES @ first_m @ first_axes, _BONES @ last_m @ last_axes
    bones_m = unit(first + phase * (last - first)) * np.linalg.norm(last, axis=1, keepdims=True)
    axes = Rotation.from_rotvec(phase[:, 0] * turn).as_matrix() @ first_axes
    poses_m = _FROM_BONES @ bones_m @ axes.swapaxes(1, 2)
    poses_m += first_m[Joint.PELVIS] + phase * (last_m - first_m)[Joint.PELVIS]
    poses_m[..., 2] = np.maximum(poses_m[..., 2], min(first_m[:, 2].min(), last_m[:, 2].min()))
    return through(poses_m, seconds / (len(poses_m) - 1))


def hastened(motion: Motion, from_s: float, to_s: float, seconds: float) -> Motion:
    """A careful descent made a half-braked fall: without its pauses, and gathering speed."""
    times_s = np.linspace(from_s, to_s, 40)
    steps_m = np.diff(motion(times_s)[:, TRUNK], axis=0) * (0.5, 0.5, 1)
    gone_m = np.cumsum([0, *np.linalg.norm(steps_m, axis=2).mean(1) + 1e-4])
    wanted_m = gone_m[-1] * np.interp(np.linspace(0, 1, 30), (0, 0.35, 0.85, 1), (0, 0.15, 0.92, 1))
    return through(motion(np.interp(wanted_m, gone_m, times_s)), seconds / (len(wanted_m) - 1))


def moved(motion: Motion, source: Place, target: Place) -> Motion:
    return lambda times_s: target.to_world(source.to_local(motion(times_s)))


def trunk_axes(pose_m: Array) -> Array:
    """Columns: ahead, left, and up the spine."""
    up = unit(pose_m[Joint.CHEST] - pose_m[Joint.PELVIS])
    ahead = unit(cross(pose_m[Joint.HIP] - pose_m[Joint.HIP + RIGHT], up))
    return np.stack([ahead, cross(up, ahead), up], axis=1)


def lying_place(pose_m: Array) -> Place:
    """Under the pelvis, heading from the head towards the feet."""
    feet_m = pose_m[[Joint.ANKLE, Joint.ANKLE + RIGHT]].mean(0)
    x_m, y_m, _ = feet_m - pose_m[Joint.HEAD]
    pelvis_m = pose_m[Joint.PELVIS]
    return Place(pelvis_m[0], pelvis_m[1], float(np.degrees(np.arctan2(y_m, x_m))))
