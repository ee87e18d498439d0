"""A real camera, from its calibration."""
