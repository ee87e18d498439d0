"""Data, optics and a task to results: utility, leakage, the frontier and the answer."""

from veilcam.study._demo import demo
from veilcam.study._review import audit_features, audit_module
from veilcam.study._run import run_study, train
from veilcam.study.tables import run_table

__all__ = ["audit_features", "audit_module", "demo", "run_study", "run_table", "train"]
