"""A stored model of any task: load it, predict with it, and tap its surfaces."""

from veilcam.models._clear_footage import looks_clear, sharpness_limit
from veilcam.models._use import ask, load_model, output_policy, predict, tap
