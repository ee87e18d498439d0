"""Targets for a real camera, and a profile measured from its captures of them."""

from veilcam.calibration._compare import compare_profiles
from veilcam.calibration._measure import calibrate
from veilcam.calibration._patterns import diagnose_patterns, pattern_lines
from veilcam.calibration._summary import drift_lines, profile_lines
from veilcam.calibration._targets import calibration_targets

__all__ = [
    "calibrate",
    "calibration_targets",
    "compare_profiles",
    "diagnose_patterns",
    "drift_lines",
    "pattern_lines",
    "profile_lines",
]
