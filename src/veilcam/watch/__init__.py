"""A stream and an exported model to events. Nothing here imports torch."""

from veilcam.watch._camera import Camera
from veilcam.watch._exported import STARTER, exported
from veilcam.watch._health import FILM_REMOVED
from veilcam.watch._judge import Judge
from veilcam.watch._log import redacted, without_credentials
from veilcam.watch._model import LiveModel
from veilcam.watch._observer import Observation
from veilcam.watch._run import send_test, set_up, watch
from veilcam.watch._settings import CameraSettings, WatchSettings, with_variables
from veilcam.watch._sources import Simulator
from veilcam.watch._triggers import Trigger, calibrated, log_odds

__all__ = [
    "FILM_REMOVED",
    "STARTER",
    "Camera",
    "CameraSettings",
    "Judge",
    "LiveModel",
    "Observation",
    "Simulator",
    "Trigger",
    "WatchSettings",
    "calibrated",
    "exported",
    "log_odds",
    "redacted",
    "send_test",
    "set_up",
    "watch",
    "with_variables",
    "without_credentials",
]
