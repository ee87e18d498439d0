"""Measurement to task output: networks, model folders, and the surfaces along the way."""

from veilcam.models._action import ActionModel, residual_stills, weighted_residuals
from veilcam.models._autoencoder import MaskedAutoencoder
from veilcam.models._footage import Footage, camera_for
from veilcam.models._gaze import GazeModel, measurements
from veilcam.models._gaze_network import normalise
from veilcam.models._model import Model, Prediction
from veilcam.models._registry import MODELS, Architecture, Sampling, model_for
from veilcam.models._residuals import CFSA, IFNS
from veilcam.models._unmixing import unmixed, unmixing_matrix
from veilcam.models._use import load_model, predict, tap

__all__ = [
    "CFSA",
    "IFNS",
    "MODELS",
    "ActionModel",
    "Architecture",
    "Footage",
    "GazeModel",
    "MaskedAutoencoder",
    "Model",
    "Prediction",
    "Sampling",
    "camera_for",
    "load_model",
    "measurements",
    "model_for",
    "normalise",
    "predict",
    "residual_stills",
    "tap",
    "unmixed",
    "unmixing_matrix",
    "weighted_residuals",
]
