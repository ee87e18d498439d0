"""Rendered data: clips and stills of mannequins in rooms, and close views of their eyes."""

from veilcam.synth._folder import is_rendered
from veilcam.synth._write import synth
from veilcam.synth._write_eyes import synth_eyes
