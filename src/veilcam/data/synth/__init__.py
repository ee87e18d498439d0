"""Rendered data: mannequins that act in furnished rooms, and close views of their eyes."""

from veilcam.data.synth._folder import is_rendered
from veilcam.data.synth._scenes import ACTIONS
from veilcam.data.synth._write import synth
from veilcam.data.synth._write_eyes import synth_eyes

__all__ = ["ACTIONS", "is_rendered", "synth", "synth_eyes"]
