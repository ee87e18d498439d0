"""Stretches of life in a room, with the times of what happens, to train and test alerts on."""

from veilcam.synth.episodes._episode import draw_episode
from veilcam.synth.episodes._truth import STATES
