"""Cameras that see what happens, and an audit of whether they also see who.

The names in `__all__` are the public API. The subpackages are internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from veilcam._errors import InputError, InputWarning

if TYPE_CHECKING:
    from veilcam.data import clear_cache
    from veilcam.data.synth import synth, synth_eyes
    from veilcam.models import CFSA, IFNS, predict, tap
    from veilcam.optics import simulate
    from veilcam.study import audit_features, audit_module, demo, run_study, train

# Imported on first use, so that `veilcam --help` does not wait for torch.
_HOMES = {
    "CFSA": "models",
    "IFNS": "models",
    "audit_features": "study",
    "audit_module": "study",
    "clear_cache": "data",
    "demo": "study",
    "predict": "models",
    "run_study": "study",
    "simulate": "optics",
    "synth": "data.synth",
    "synth_eyes": "data.synth",
    "tap": "models",
    "train": "study",
}

__all__ = [
    "CFSA",
    "IFNS",
    "InputError",
    "InputWarning",
    "audit_features",
    "audit_module",
    "clear_cache",
    "demo",
    "predict",
    "run_study",
    "simulate",
    "synth",
    "synth_eyes",
    "tap",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veilcam' has no attribute {name!r}")
    return getattr(import_module(f"veilcam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
