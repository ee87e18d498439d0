"""One recorded performance, which any figure can repeat anywhere."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from veilcam.synth._geometry import Array, Place, Z, cross, rotation, unit
from veilcam.synth.capture._bones import LENGTHS_M, RADII_M, TRUNK, assemble, both
from veilcam.synth.capture._bvh import Recording
from veilcam.synth.capture._grounding import RATE_HZ, ground
from veilcam.synth.capture._retarget import retarget
from veilcam.synth.motions._timeline import Motion
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import Joint

_FALL = re.compile(r"\b(fall(s|en|ing)?|fell|slip(s|ping)?|(collaps|faint)(e|es|s|ing)?)\b")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z]+")
_SHOULDERS, _LONG_ARM_BONES = both(Joint.SHOULDER), both(Joint.ELBOW, Joint.WRIST)
_LIMBS = both(Joint.HIP, Joint.KNEE, Joint.SHOULDER, Joint.ELBOW)


@dataclass(frozen=True, eq=False)
class Take:
    """A recording, retargeted to the mannequin."""

    name: str  # the file's path within its folder, without the suffix
    description: str
    label: str
    # (frames, 23, 3) at 30 Hz: the direction of each joint's bone. The pelvis has none, so its row
    # holds its x and y and the gap under the body, in metres at the reference height.
    poses: Array

    @property
    def seconds(self) -> float:
        return (len(self.poses) - 1) / RATE_HZ

    @property
    def falls(self) -> bool:
        """Whether its description speaks of a fall, slip or collapse."""
        return bool(_FALL.search(_WORD_BREAK.sub(" ", self.description).lower()))

    @property
    def leaves_floor(self) -> bool:
        """Whether the body is up on something, such as stairs or a high stool, for over 1 s."""
        on_floor = np.flatnonzero(np.r_[True, self.poses[:, Joint.PELVIS, 2] <= 0.12, True])
        return bool(np.diff(on_floor).max() > RATE_HZ)

    def motion(self, figure: Figure, place: Place, from_s: float = 0.0) -> Motion:
        """The take as this figure performs it. It holds its last pose after the end.

        Args:
            figure: Gives the lengths of the bones, and the flesh that rests on the floor.
            place: Where the pelvis is at time 0, and the way that it faces.
            from_s: The moment of the take that becomes time 0.
        """
        lengths_m, radii_m = LENGTHS_M.copy(), RADII_M.copy()
        lengths_m[_SHOULDERS] *= figure.shoulders
        lengths_m[_LONG_ARM_BONES] *= figure.arms
        radii_m[TRUNK[:3]] *= figure.girth
        radii_m[_LIMBS] *= figure.girth**0.6
        first = self._at(np.array([from_s]))[0]
        ahead = cross(first[Joint.HIP], Z)
        if ahead @ ahead < 0.25:  # someone on their side has the hips one above the other
            ahead = cross(first[Joint.HIP], first[Joint.WAIST])
        turn = rotation("z", [place.heading_deg - np.degrees(np.arctan2(ahead[1], ahead[0]))])

        def motion(times_s: Array) -> Array:
            poses = self._at(np.asarray(times_s) + from_s)
            joints_m = assemble(poses, lengths_m)
            shift_m = poses[:, Joint.PELVIS] - first[Joint.PELVIS] * (1, 1, 0)
            shift_m[:, 2] -= (joints_m[..., 2] - radii_m).min(1)
            joints_m += shift_m[:, None]
            return joints_m @ (turn.T * figure.scale) + (place.x_m, place.y_m, 0)

        return motion

    def _at(self, times_s: Array) -> Array:
        frames = np.clip(times_s * RATE_HZ, 0, len(self.poses) - 1)
        before = np.minimum(frames.astype(int), len(self.poses) - 2)
        fraction = (frames - before)[:, None, None]
        return (1 - fraction) * self.poses[before] + fraction * self.poses[before + 1]


def poses_of(recording: Recording) -> Array:
    """What `Take.poses` holds."""
    pelvis_m, poses = retarget(recording)
    poses[:, Joint.PELVIS] = pelvis_m - pelvis_m[0]
    recorded_s = np.arange(len(poses)) * recording.frame_s
    times_s = np.arange(max(round(recorded_s[-1] * RATE_HZ), 1) + 1) / RATE_HZ
    poses = PchipInterpolator(recorded_s, poses)(np.minimum(times_s, recorded_s[-1]))
    pelvis_m = poses[:, Joint.PELVIS].copy()
    pelvis_m[:, 2], poses = ground(pelvis_m[:, 2], unit(poses))
    poses[:, Joint.PELVIS] = pelvis_m
    return poses.astype(np.float32)
