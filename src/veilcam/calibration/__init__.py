"""Targets for a real camera, and a profile measured from its captures of them."""

from veilcam.calibration._compare import compare_profiles
from veilcam.calibration._measure import calibrate
from veilcam.calibration._summary import drift_lines, profile_lines
from veilcam.calibration._targets import calibration_targets
from veilcam.calibration.patterns._diagnose import diagnose_patterns, pattern_lines
