"""Measurement to task output: networks, model folders, and the surfaces along the way."""

from veilcam.models._clear_footage import sharpness_limit
from veilcam.models._use import ask, load_model, output_policy, predict, tap
