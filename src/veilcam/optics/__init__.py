"""Scene to measurement: optics, and the sensor behind them."""

from veilcam.optics._colour import LUMINANCE, MID_GREY, to_linear, to_srgb
from veilcam.optics._element import PACKED_PREFIX, LinearOptic
from veilcam.optics._field import resized
from veilcam.optics._optic import Optic, as_recorded, create_optic
from veilcam.optics._patterns import resampled
from veilcam.optics._phase_mask import F_NUMBER, ray_spread
from veilcam.optics._physics import linear_physics
from veilcam.optics._readings import (
    Noise,
    calibration_arrays,
    dark_noise,
    read_readings,
    recorded_origin,
    same_patterns,
)
from veilcam.optics._registry import ELEMENTS
from veilcam.optics._scrambled import looks_scrambled
from veilcam.optics._sensing_matrix import sensing_matrix
from veilcam.optics._simulate import simulate
from veilcam.optics._zernike import slopes, wavefront

__all__ = [
    "ELEMENTS",
    "F_NUMBER",
    "LUMINANCE",
    "MID_GREY",
    "PACKED_PREFIX",
    "LinearOptic",
    "Noise",
    "Optic",
    "as_recorded",
    "calibration_arrays",
    "create_optic",
    "dark_noise",
    "linear_physics",
    "looks_scrambled",
    "ray_spread",
    "read_readings",
    "recorded_origin",
    "resampled",
    "resized",
    "same_patterns",
    "sensing_matrix",
    "simulate",
    "slopes",
    "to_linear",
    "to_srgb",
    "wavefront",
]
