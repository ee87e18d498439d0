"""Replay-and-capture: show a data set on a screen, record it through real optics, cut it up."""

from veilcam.replay._cut import cut_recording
from veilcam.replay._join import join_clips
