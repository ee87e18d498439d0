"""Other people's models, from an ONNX file, a name or Python, run for an audit."""

from veilcam.foreign._feed import run_model
from veilcam.foreign._open import AnyModel, list_layers, open_model
