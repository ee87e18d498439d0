"""Scene to measurement: optics, and the sensor behind them."""

from veilcam.optics._colour import to_linear, to_srgb
from veilcam.optics._optic import ELEMENTS, PACKED_PREFIX, Optic, create_optic
from veilcam.optics._simulate import simulate

__all__ = ["ELEMENTS", "PACKED_PREFIX", "Optic", "create_optic", "simulate", "to_linear", "to_srgb"]
