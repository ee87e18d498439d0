"""Fitting models to data."""

from veilcam.training._action import (
    STEP_S,
    default_window_s,
    draw_pictures,
    fit_action,
    fit_network,
)
from veilcam.training._describe import default_describe_steps, fit_describe, fit_restorer
from veilcam.training._gaze import augment_eyes, default_gaze_steps, fit_gaze
from veilcam.training._loop import optimise
from veilcam.training._recipes import RecipeName, default_action_steps, named_recipe
from veilcam.training._team import ALONE, Team, launched_team

__all__ = [
    "ALONE",
    "STEP_S",
    "RecipeName",
    "Team",
    "augment_eyes",
    "default_action_steps",
    "default_describe_steps",
    "default_gaze_steps",
    "default_window_s",
    "draw_pictures",
    "fit_action",
    "fit_describe",
    "fit_gaze",
    "fit_network",
    "fit_restorer",
    "launched_team",
    "named_recipe",
    "optimise",
]
