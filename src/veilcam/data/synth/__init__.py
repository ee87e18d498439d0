"""Rendered scenes: jointed mannequins that act in furnished rooms before a fixed camera."""

from veilcam.data.synth._scenes import ACTIONS
from veilcam.data.synth._write import is_rendered, synth

__all__ = ["ACTIONS", "is_rendered", "synth"]
