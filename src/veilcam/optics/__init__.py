"""Scene to measurement: optics, and the sensor behind them."""

from veilcam.optics._optic import ELEMENTS, Optic, create_optic
from veilcam.optics._simulate import simulate

__all__ = ["ELEMENTS", "Optic", "create_optic", "simulate"]
