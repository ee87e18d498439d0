"""A stream and an exported model to events. Nothing here imports torch."""

from veilcam.formats.watch import CameraSettings
from veilcam.watch._camera import Camera
from veilcam.watch._labels import PERSON_DOWN
from veilcam.watch._run import cleared_alarms, save_references, send_test, set_up, watch
from veilcam.watch.detection._event_detector import EventDetector
from veilcam.watch.detection._exported import STARTER, exported
from veilcam.watch.detection._health import FAULTS, FILM_REMOVED
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.detection._triggers import Trigger, calibrated, log_odds
from veilcam.watch.sources._stream import Simulator
