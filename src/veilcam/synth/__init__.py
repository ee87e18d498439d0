"""Rendered data: clips and stills of mannequins in rooms, and close views of their eyes."""

from veilcam.synth._kinds import SCENE_KINDS, is_rendered, synth, synth_eyes, synth_stills
