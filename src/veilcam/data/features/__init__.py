"""Features, from a file or from Python, as arrays in the order of their labels."""

from veilcam.data.features._files import read_features
from veilcam.data.features._inputs import image_rows, load_inputs
from veilcam.data.features._load import LoadedSurface, as_surface, load_features
from veilcam.data.features._python import as_array
from veilcam.data.features._quantities import quantities
