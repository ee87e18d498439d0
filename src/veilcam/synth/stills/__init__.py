"""Stills of normal and abnormal activities in restrooms, changing rooms and showers."""

from veilcam.synth.stills._write import synth_stills
