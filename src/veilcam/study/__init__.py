"""Data, optics and a task to results: utility, leakage, the frontier and the answer."""

from veilcam.study._conclusions import answer, frontier, giveaways
from veilcam.study._demo import demo
from veilcam.study._output import (
    OPTIC_DESCRIPTION,
    OPTICS,
    WORK,
    claimed,
    data_summary,
    locked,
    model_folders,
)
from veilcam.study._pictures import PictureStudy
from veilcam.study._review import audit_features, audit_module
from veilcam.study._run import run_study, train
from veilcam.study._spread import hand_out, recording_jobs, workers_of
from veilcam.study._steps import Measured, measure_setting, method_of, plan_study, write_study
