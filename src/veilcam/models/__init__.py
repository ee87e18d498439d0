"""Measurement to label: networks, model folders, and the surfaces along the way."""

from veilcam.models._footage import Footage
from veilcam.models._model import Model, residual_stills, weighted_residuals
from veilcam.models._registry import MODELS, architecture
from veilcam.models._residuals import CFSA, IFNS
from veilcam.models._use import SURFACES, Prediction, predict, surface_of, tap

__all__ = [
    "CFSA",
    "IFNS",
    "MODELS",
    "SURFACES",
    "Footage",
    "Model",
    "Prediction",
    "architecture",
    "predict",
    "residual_stills",
    "surface_of",
    "tap",
    "weighted_residuals",
]
