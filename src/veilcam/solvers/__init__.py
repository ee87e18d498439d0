"""Measurement to image, where the optic is known or estimated.

Images are (frames, channels, height, width), in linear light.
"""

from veilcam.solvers._blind import blind_wiener, estimate_mtf, estimate_noise, estimate_veil
from veilcam.solvers._bucket import BucketSolver
from veilcam.solvers._convolution import Convolution, Transmit
from veilcam.solvers._dead_leaves import dead_leaves
from veilcam.solvers._linear_estimator import linear_estimator, linear_layer
from veilcam.solvers._probe import measure_response, resolved_size
from veilcam.solvers._richardson_lucy import richardson_lucy
from veilcam.solvers._total_variation import total_variation
from veilcam.solvers._wiener import wiener
