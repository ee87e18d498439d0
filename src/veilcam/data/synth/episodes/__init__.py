"""Stretches of life in a room, with the times of what happens, to train and test alerts on."""

from veilcam.data.synth.episodes._episode import Episode, draw_day, draw_episode
from veilcam.data.synth.episodes._truth import STATES

__all__ = ["STATES", "Episode", "draw_day", "draw_episode"]
