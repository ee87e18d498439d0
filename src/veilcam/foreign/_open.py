"""From whatever stands for a model to one that the audit can run."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import nn

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.foreign._model import Model
from veilcam.foreign._pretrained import from_hub_or_folder, from_timm_registry
from veilcam.foreign._python import CallableModel, TorchModel

AnyModel = nn.Module | str | Path | Callable[..., Any]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIX = re.compile(
    r"\.(on+x+|onx|ort|pth?|bin|ckpt|safetensors|pkl|h5|pb|tflite|json|np[yz]|[ct]sv|txt|parquet|pq)$",
    re.IGNORECASE,
)
_FORMS = (
    "Give an .onnx file, the name or the folder of a timm or transformers model or, in Python, "
    "a torch module or a callable."
)


def open_model(given: AnyModel) -> Model:
    """Return the model. What looks like a path is never sent to a hub as a name.

    Args:
        given: A torch module, a callable, an .onnx file, a model's folder, or its name.
    """
    if isinstance(given, nn.Module):
        return TorchModel(given)
    if not isinstance(given, str | Path):
        if not callable(given):
            raise InputError(f"model: a {type(given).__name__} cannot be run. {_FORMS}")
        return CallableModel(given)
    name = str(given)
    path = expand_home(name)
    if name and path.is_dir():
        if not (path / "config.json").is_file():
            raise InputError(f"{path}: holds no config.json, so it is no model's folder. {_FORMS}")
        return from_hub_or_folder(name)
    if path.suffix.lower() == ".onnx":
        from veilcam.foreign._onnx import OnnxModel  # ONNX Runtime is slow to import

        return OnnxModel(path)
    if path.is_file():
        raise InputError(f"{path}: is no .onnx file. {_FORMS}")
    if isinstance(given, str) and not _FILE_SUFFIX.search(name):
        if "/" not in name:
            return from_timm_registry(name)
        if _HUB_NAME.fullmatch(name) and not path.parent.exists():
            return from_hub_or_folder(name)
    raise InputError(f"{path}: no such file or folder. Check the path.")


def list_layers(model: AnyModel) -> list[str]:
    """Return the names that `audit_module` takes as `layers`, from the input on.

    Args:
        model: A torch module, an .onnx file, or the name or the folder of a model.

    >>> list_layers(nn.Sequential(nn.Linear(4, 2), nn.ReLU()))
    ['0', '1', 'output']
    """
    return open_model(model).layer_names()
