"""Features, from a file or from Python, as arrays in the order of their labels."""

from veilcam.data.features._inputs import load_inputs
from veilcam.data.features._load import LoadedSurface, as_surface, load_features
from veilcam.data.features._quantities import quantities
