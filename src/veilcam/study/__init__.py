"""Data, optics and a task to results: utility, leakage, the frontier and the answer."""

from veilcam.study._action import ActionExperiment
from veilcam.study._conclusions import answer, frontier, giveaways
from veilcam.study._demo import demo
from veilcam.study._experiment import Experiment
from veilcam.study._gaze import GazeExperiment, degrees_between
from veilcam.study._names import shareable_names
from veilcam.study._options import Names, Options, listed
from veilcam.study._output import WORK, claimed, data_summary, model_folders
from veilcam.study._pictures import PictureStudy
from veilcam.study._previews import preview
from veilcam.study._review import audit_features, audit_module
from veilcam.study._run import run_study, train
from veilcam.study._splits import Split, mean_by_unit
from veilcam.study._spread import hand_out, recording_jobs, workers_of
from veilcam.study._steps import Measured, measure_setting, method_of, plan_study, write_study
from veilcam.study._work import Work
from veilcam.study.tables import run_table

__all__ = [
    "WORK",
    "ActionExperiment",
    "Experiment",
    "GazeExperiment",
    "Measured",
    "Names",
    "Options",
    "PictureStudy",
    "Split",
    "Work",
    "answer",
    "audit_features",
    "audit_module",
    "claimed",
    "data_summary",
    "degrees_between",
    "demo",
    "frontier",
    "giveaways",
    "hand_out",
    "listed",
    "mean_by_unit",
    "measure_setting",
    "method_of",
    "model_folders",
    "plan_study",
    "preview",
    "recording_jobs",
    "run_study",
    "run_table",
    "shareable_names",
    "train",
    "workers_of",
    "write_study",
]
