"""Measurement to task output: networks, model folders, and the surfaces along the way."""

from veilcam.models._action import ActionModel, input_stills
from veilcam.models._autoencoder import MaskedAutoencoder
from veilcam.models._backbone import SIZE_STEP, load_backbone
from veilcam.models._clear_footage import sharpness_limit
from veilcam.models._describe import CLIP_FRAMES, DescribeModel
from veilcam.models._describe_network import SHORTCUT_RANK
from veilcam.models._detector import load_detector
from veilcam.models._dialogue import answer_loss
from veilcam.models._focus import only_jitter
from veilcam.models._footage import Footage, camera_for, to_input
from veilcam.models._gaze import GazeModel, measurements
from veilcam.models._gaze_network import DEGREES_PER_UNIT, GAZE_GRID, normalise
from veilcam.models._image_text import label_vectors
from veilcam.models._model import Model, Prediction
from veilcam.models._network import ActionNetwork
from veilcam.models._registry import (
    MODELS,
    Architecture,
    Sampling,
    action_shape,
    architecture_of,
    model_for,
    register_model,
)
from veilcam.models._release import Code, Erasure, VectorRelease
from veilcam.models._released import BdqModel, ReleasedActionModel, ReleasedGazeModel
from veilcam.models._residuals import CFSA, IFNS
from veilcam.models._restorer import RESTORED_SIDE, UNMIXED_SIDE, Restorer, restores, squared
from veilcam.models._sharing import locate_weights, shareable_settings
from veilcam.models._shots import shots
from veilcam.models._unmixing import unmixed, unmixing_matrix
from veilcam.models._use import ask, load_model, output_policy, predict, tap
from veilcam.models._wish import Wish

__all__ = [
    "CFSA",
    "CLIP_FRAMES",
    "DEGREES_PER_UNIT",
    "GAZE_GRID",
    "IFNS",
    "MODELS",
    "RESTORED_SIDE",
    "SHORTCUT_RANK",
    "SIZE_STEP",
    "UNMIXED_SIDE",
    "ActionModel",
    "ActionNetwork",
    "Architecture",
    "BdqModel",
    "Code",
    "DescribeModel",
    "Erasure",
    "Footage",
    "GazeModel",
    "MaskedAutoencoder",
    "Model",
    "Prediction",
    "ReleasedActionModel",
    "ReleasedGazeModel",
    "Restorer",
    "Sampling",
    "VectorRelease",
    "Wish",
    "action_shape",
    "answer_loss",
    "architecture_of",
    "ask",
    "camera_for",
    "input_stills",
    "label_vectors",
    "load_backbone",
    "load_detector",
    "load_model",
    "locate_weights",
    "measurements",
    "model_for",
    "normalise",
    "only_jitter",
    "output_policy",
    "predict",
    "register_model",
    "restores",
    "shareable_settings",
    "sharpness_limit",
    "shots",
    "squared",
    "tap",
    "to_input",
    "unmixed",
    "unmixing_matrix",
]
