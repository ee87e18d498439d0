"""The person and the recording, taken apart: the footage of `scene_only` and `person_only`."""

from veilcam.separation._controls import Control, Controls, cache_separation, plan_controls
from veilcam.separation._separate import separate
from veilcam.separation._separation import Obstacle, Separation
