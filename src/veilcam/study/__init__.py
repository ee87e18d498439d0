"""Data, optics and a task to results: utility, leakage, the frontier and the answer."""

from veilcam.study._demo import demo
from veilcam.study._run import run_study, train

__all__ = ["demo", "run_study", "train"]
