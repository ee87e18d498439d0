"""Stretches of life in a room, with the times of what happens, to train and test alerts on."""

from veilcam.synth.episodes._episode import Episode, draw_day, draw_episode, draw_performance
from veilcam.synth.episodes._footage import Footage
from veilcam.synth.episodes._truth import STATES, Truth
