"""Cameras that see what happens, and an audit of whether they also see who.

The names in `__all__` are the public API. The subpackages are internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from veilcam._errors import InputError, InputWarning
from veilcam._telemetry import switch_off_telemetry

# Here, because every process of ours imports this module before any dependency.
switch_off_telemetry()

if TYPE_CHECKING:
    from veilcam._watching import run_watch, send_test_alert, set_up_watch
    from veilcam.attacks import reconstruct
    from veilcam.calibration import (
        calibrate,
        calibration_targets,
        compare_profiles,
        diagnose_patterns,
    )
    from veilcam.data import clear_cache
    from veilcam.data.replay import cut_recording, join_clips
    from veilcam.data.synth import synth, synth_eyes, synth_stills
    from veilcam.deploy import export_model, score_model, train_starter, tune_model
    from veilcam.harden import harden_camera
    from veilcam.models import CFSA, IFNS, ask, output_policy, predict, register_model, tap
    from veilcam.optics import LinearOptic, linear_physics, simulate
    from veilcam.report import summarise_data
    from veilcam.study import audit_features, audit_module, demo, run_study, run_table, train

# Imported on first use, so that `veilcam --help` does not wait for torch.
_HOMES = {
    "CFSA": "models",
    "IFNS": "models",
    "LinearOptic": "optics",
    "ask": "models",
    "audit_features": "study",
    "audit_module": "study",
    "calibrate": "calibration",
    "calibration_targets": "calibration",
    "clear_cache": "data",
    "compare_profiles": "calibration",
    "cut_recording": "data.replay",
    "demo": "study",
    "diagnose_patterns": "calibration",
    "export_model": "deploy",
    "harden_camera": "harden",
    "join_clips": "data.replay",
    "linear_physics": "optics",
    "output_policy": "models",
    "predict": "models",
    "reconstruct": "attacks",
    "register_model": "models",
    "run_study": "study",
    "run_table": "study",
    "run_watch": "_watching",
    "score_model": "deploy",
    "send_test_alert": "_watching",
    "set_up_watch": "_watching",
    "simulate": "optics",
    "summarise_data": "report",
    "synth": "data.synth",
    "synth_eyes": "data.synth",
    "synth_stills": "data.synth",
    "tap": "models",
    "train": "study",
    "train_starter": "deploy",
    "tune_model": "deploy",
}

__all__ = [
    "CFSA",
    "IFNS",
    "InputError",
    "InputWarning",
    "LinearOptic",
    "ask",
    "audit_features",
    "audit_module",
    "calibrate",
    "calibration_targets",
    "clear_cache",
    "compare_profiles",
    "cut_recording",
    "demo",
    "diagnose_patterns",
    "export_model",
    "harden_camera",
    "join_clips",
    "linear_physics",
    "output_policy",
    "predict",
    "reconstruct",
    "register_model",
    "run_study",
    "run_table",
    "run_watch",
    "score_model",
    "send_test_alert",
    "set_up_watch",
    "simulate",
    "summarise_data",
    "synth",
    "synth_eyes",
    "synth_stills",
    "tap",
    "train",
    "train_starter",
    "tune_model",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veilcam' has no attribute {name!r}")
    return getattr(import_module(f"veilcam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
