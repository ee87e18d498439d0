"""Release encoders, output policies and optics that are learned to leak less."""

from veilcam.harden._run import harden_camera
