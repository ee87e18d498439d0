"""The settings of `watch`: what to watch, and whom to tell.

Each is declared once, here. A field gives a key of the TOML file, a Python keyword with its entry
in the docstring, and a flag with its help.
"""

from veilcam.formats.watch._camera import STDIN, CameraSettings, RuleChanges, Zone
from veilcam.formats.watch._page import PageSettings, is_loopback
from veilcam.formats.watch._receivers import MqttSettings, WebhookSettings
from veilcam.formats.watch._settings import CAMERA_FIELDS, WATCH_FIELDS, WatchSettings
