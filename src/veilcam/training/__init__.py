"""Fitting models to data."""

from veilcam.training._action import STEP_S, default_steps, default_window_s, fit_action

__all__ = ["STEP_S", "default_steps", "default_window_s", "fit_action"]
