"""Motion capture: takes read from BVH files, for any mannequin to perform."""

from veilcam.synth.capture._load import load_takes
from veilcam.synth.capture._take import Take
