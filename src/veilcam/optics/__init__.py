"""Scene to measurement: optics, and the sensor behind them."""

from veilcam.optics._camera_model import CameraModel
from veilcam.optics._colour import LUMINANCE, MID_GREY, to_linear, to_srgb
from veilcam.optics._conditions import Condition
from veilcam.optics._element import PACKED_PREFIX, Element, LinearOptic, abbreviated, settings_of
from veilcam.optics._image_sensor import ImageSensor
from veilcam.optics._optic import Optic
from veilcam.optics._physics import linear_physics
from veilcam.optics._registry import OPTICS, register_optic
from veilcam.optics._resolve import OpticLike, as_recorded, create_optic, resolve_optic
from veilcam.optics._sensor import PhotonSensor
from veilcam.optics._shared_sensor import (
    sensor_keys,
    sensor_summary,
    warn_of_other_sensors,
    with_sensor,
)
from veilcam.optics._simulate import simulate
from veilcam.optics.imaging._convolution import PaddedConvolution
from veilcam.optics.imaging._field import resized
from veilcam.optics.imaging._phase_mask import F_NUMBER, ray_spread
from veilcam.optics.imaging._zernike import slopes, wavefront
from veilcam.optics.imaging.psf._checks import BAYER_WARNING, is_bayer_mosaic
from veilcam.optics.imaging.psf._psf import Psf, psf_optic
from veilcam.optics.processing._step import Step
from veilcam.optics.single_pixel._arrays import split_variable
from veilcam.optics.single_pixel._patterns import Patterns, resampled
from veilcam.optics.single_pixel._readings import (
    Noise,
    calibration_arrays,
    dark_noise,
    read_readings,
    recorded_origin,
    same_patterns,
)
from veilcam.optics.single_pixel._scrambled import looks_scrambled
from veilcam.optics.single_pixel._sensing_matrix import sensing_matrix
