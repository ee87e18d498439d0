"""A near-eye image, in parallel projection. Lengths are millimetres from the eyeball's centre."""

import numpy as np

from veilcam.media import to_srgb
from veilcam.synth._geometry import Array
from veilcam.synth.eyes._appearance import Eye, Fit, Light

VIEW_MM = (36.0, 21.6)  # width and height that any image covers at least

_SCLERA, _CORNER = np.array([0.8, 0.77, 0.72]), np.array([0.5, 0.2, 0.18])
_PUPIL = 0.004
_UPPER_FOLLOWS, _LOWER_FOLLOWS = 0.8, 0.35  # fractions of the pupil's rise
_CORNEA_MM, _CORNEA_CENTRE_MM, _GLINT_MM = 7.8, 5.5, 0.45


class EyeRenderer:
    """One take. Positive yaw looks to the image's right, and positive pitch up."""

    def __init__(self, eye: Eye, fit: Fit, light: Light, width: int, height: int) -> None:
        self._eye, self._light = eye, light
        self._pixel_mm = max(VIEW_MM[0] / width, VIEW_MM[1] / height) / fit.zoom
        rows, columns = np.mgrid[:height, :width]
        right = (columns - (width - 1) / 2) * self._pixel_mm - fit.right_mm
        up = ((height - 1) / 2 - rows) * self._pixel_mm - fit.up_mm
        cos, sin = np.cos(np.radians(fit.roll_deg)), np.sin(np.radians(fit.roll_deg))
        # A last axis of one lets these scale colours.
        x, y = (cos * right + sin * up)[..., None], (cos * up - sin * right)[..., None]
        z = np.sqrt(np.maximum(eye.radius_mm**2 - x**2 - y**2, 0))
        self._x, self._y, self._z = x, y, z

        white = _mix(_CORNER, _SCLERA, self._cover(eye.radius_mm - 0.5 - np.hypot(x, y)))
        self._white = white * (0.55 + 0.45 * z / eye.radius_mm)
        bulge = np.exp(-((x / 17) ** 2) - (y / 11) ** 2)
        lit = (light.right * x + light.up * y) / eye.radius_mm
        self._skin = eye.skin_colour * (0.65 + bulge * (0.3 + 0.7 * lit))

    def still(self, yaw_deg: float, pitch_deg: float) -> Array:
        """sRGB, uint8 (height, width, 3)."""
        yaw, pitch = np.radians([yaw_deg, pitch_deg])
        gaze = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
        linear = self._light.strength * self._behind_lids(self._eyeball(gaze), gaze)
        return np.rint(255 * to_srgb(linear)).astype(np.uint8)

    def _eyeball(self, gaze: Array) -> Array:
        eye, light = self._eye, self._light
        along = self._x * gaze[0] + self._y * gaze[1] + self._z * gaze[2]
        from_axis = np.sqrt(np.maximum(eye.radius_mm**2 - along**2, 0))
        from_axis[self._z == 0] = eye.radius_mm
        iris = eye.iris_colour * (1.1 - 0.6 * np.minimum(from_axis / eye.iris_mm, 1) ** 4)
        ball = _mix(self._white, iris, self._cover(eye.iris_mm - from_axis))
        pupil_mm = eye.pupil_mm / light.strength  # it narrows in brighter light
        ball = _mix(ball, _PUPIL, self._cover(pupil_mm - from_axis))
        # The cornea is a mirror centred nearer the pivot, so the glint lags the pupil.
        glint = _CORNEA_CENTRE_MM * gaze[:2] + _CORNEA_MM / 2 * np.array([light.right, light.up])
        from_glint = np.hypot(self._x - glint[0], self._y - glint[1])
        return _mix(ball, 1.2, self._cover(_GLINT_MM - from_glint))

    def _behind_lids(self, ball: Array, gaze: Array) -> Array:
        eye = self._eye
        rise_mm = eye.radius_mm * gaze[1]
        arch = 1 - (self._x / eye.half_width_mm) ** 2
        height = self._y - eye.slant * self._x
        below_upper = (eye.upper_lid_mm + _UPPER_FOLLOWS * rise_mm) * arch - height
        above_lower = (eye.lower_lid_mm - _LOWER_FOLLOWS * rise_mm) * arch + height
        folds = 0.75 * _line(below_upper, 0.7) + 0.3 * _line(below_upper + eye.crease_mm, 0.7)
        folds += 0.3 * _line(above_lower, 0.6)
        skin = self._skin * (1 - np.minimum(folds, 0.9) * np.clip(1 + 4 * arch, 0, 1))
        shaded = ball * (1 - 0.5 * _line(below_upper, 1.5))
        return _mix(skin, shaded, self._cover(np.minimum(below_upper, above_lower)))

    def _cover(self, depth_mm: Array) -> Array:
        """The fraction of each pixel inside an edge, so that movement under a pixel still shows."""
        return np.clip(0.5 + depth_mm / self._pixel_mm, 0, 1)


def _mix(under: Array, over: Array | float, fraction: Array) -> Array:
    return under + (over - under) * fraction


def _line(distance_mm: Array, width_mm: float) -> Array:
    return np.exp(-((distance_mm / width_mm) ** 2))
