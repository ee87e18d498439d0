"""Putting a retargeted body on the floor.

Recorded heights are not to be trusted: the floor may be anywhere, the proportions differ, and near
the floor a converted root can be half a metre out. So the body touches the floor, unless it is in
free fall or clearly stands, sits or hangs on something.
"""

import numpy as np
from scipy import ndimage

from veilcam.synth._geometry import Array, cross, smoothstep, unit
from veilcam.synth.capture._bones import ARMS, FEET, LENGTHS_M, PARENTS, RADII_M, TRUNK, assemble
from veilcam.synth.scene._skeleton import Joint

RATE_HZ = 30
_LONGEST_JUMP = RATE_HZ + 1  # frames
_FALLING_M_S2 = 5.0
_NOISE_M, _ROOT_ERROR_M = 0.05, 0.35


def ground(pelvis_z_m: Array, bones: Array) -> tuple[Array, Array]:
    """The gap under the body in each frame, and bones that lie on the floor and not through it."""
    under_m = assemble(bones)[..., 2] - RADII_M
    lowest_m = under_m.min(1)
    # 1 when something other than a foot is about as low as any part: kneeling, sitting or lying.
    is_down = 1 - smoothstep((np.delete(under_m, FEET + ARMS, 1).min(1) - lowest_m - 0.1) / 0.15)
    is_flat = np.abs(bones[:, Joint.WAIST, 2] + bones[:, Joint.CHEST, 2]) < 0.8
    gap_m = _gap(pelvis_z_m, pelvis_z_m + lowest_m, np.maximum(is_down, is_flat))

    # A hand or heel that pokes a little lower than the rest gives way, and props nobody up.
    floor_m = lowest_m
    for bearing_m in (np.delete(under_m, ARMS, 1).min(1), under_m[:, TRUNK].min(1)):
        spare_m = np.maximum(bearing_m - floor_m, 0)
        floor_m = floor_m + spare_m * (1 - smoothstep((spare_m - 0.08) / 0.2))
    # Nor does a leg hold up someone who lies on their back or side.
    up = unit(bones[:, Joint.WAIST] + bones[:, Joint.CHEST])
    faces_up = smoothstep((cross(bones[:, Joint.SHOULDER], up)[:, 2] + 0.7) / 0.3)
    spare_m = np.maximum(under_m[:, TRUNK].min(1) - floor_m, 0)
    lies = faces_up * smoothstep((0.75 - np.abs(up[:, 2])) / 0.25) * (gap_m < _NOISE_M)
    lies *= smoothstep((0.65 - spare_m) / 0.15)
    floor_m = floor_m + spare_m * ndimage.uniform_filter1d(lies, 5)
    return gap_m, _swung_above(bones, floor_m)


def _gap(pelvis_z_m: Array, lowest_m: Array, is_down: Array) -> Array:
    held_m = ndimage.grey_opening(lowest_m, _LONGEST_JUMP, mode="nearest")
    smooth_m = ndimage.gaussian_filter1d(pelvis_z_m, 1, mode="nearest")
    falling_m_s2 = -ndimage.laplace(smooth_m, mode="nearest") * RATE_HZ**2
    may_fly = ndimage.maximum_filter1d(falling_m_s2 > _FALLING_M_S2, _LONGEST_JUMP // 2)
    flight_m = np.maximum(lowest_m - held_m - 0.02, 0)
    flight_m *= ndimage.uniform_filter1d(may_fly.astype(float), 5)

    is_steady = np.abs(np.gradient(smooth_m)) * RATE_HZ < 0.3
    is_standing = (pelvis_z_m - lowest_m > 0.8) & (is_down < 0.5) & is_steady
    without_dips_m = ndimage.grey_closing(held_m, _LONGEST_JUMP, mode="nearest")
    floor_m = np.percentile(without_dips_m[is_standing] if is_standing.any() else held_m, 5)
    raised_m = held_m - floor_m
    stretches, _ = ndimage.label(raised_m > _NOISE_M)
    for (stretch,) in ndimage.find_objects(stretches):
        if is_down[stretch].mean() > 0.3:  # lying in the air
            raised_m[stretch] = flight_m[stretch] = 0
    is_low = 1 - smoothstep((pelvis_z_m - floor_m - 0.6) / 0.15)
    error_m = _NOISE_M + (_ROOT_ERROR_M - _NOISE_M) * np.maximum(is_down, is_low)
    raised_m *= smoothstep((raised_m - error_m) / 0.1)
    return ndimage.uniform_filter1d(flight_m + ndimage.uniform_filter1d(raised_m, 7), 3).clip(0)


def _swung_above(bones: Array, floor_m: Array) -> Array:
    """Each bone, from the pelvis outward, raised just enough to rest on the floor."""
    bones, heights_m = bones.copy(), np.zeros(bones.shape[:2])
    for row in range(1, bones.shape[1]):
        root_m, bone = heights_m[:, PARENTS[row]], bones[:, row]
        least = (floor_m + RADII_M[row] - root_m) / LENGTHS_M[row]
        rise = np.minimum(np.maximum(least, bone[:, 2]), 1)
        bone[:, :2] = unit(bone[:, :2]) * np.sqrt(1 - rise**2)[:, None]
        bone[:, 2] = rise
        heights_m[:, row] = root_m + rise * LENGTHS_M[row]
    return bones
