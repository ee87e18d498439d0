"""Data, optics and a task to results: utility, leakage, the frontier and the answer.

A frame goes from its file to a verdict through these modules:

1. `_run` reads the data and makes the task's experiment for each optic.
2. `_comparison` plans the folds and the audit, and lists the jobs.
3. `_driver` has one of the `executors` run them, phase by phase.
4. `_phases` holds the long jobs: record each row through the optic into the frame cache; then
   train each fold's model, run its pipeline, and attack every surface. `reconstruction` adds
   the jobs that rebuild images and search galleries.
5. `_comparison` turns the stored attacks into verdicts, to which `reconstruction` adds its own.
6. `conclusions` finds the frontier and the answer, and the driver writes the output.

`train`, `harden` and `table` are other `Study` classes, for the same driver.
"""

from veilcam.study._comparison import Comparison, Measured
from veilcam.study._demo import demo
from veilcam.study._driver import Study, execute
from veilcam.study._objects import audit_for, named_optics, split_estimators
from veilcam.study._output import ARTIFACTS, OPTIC_DESCRIPTION, OPTICS, data_summary
from veilcam.study._phases import experiment_phases, recording_phase
from veilcam.study._record import REPEAT_SCRIPT, Invocation, without_folders
from veilcam.study._review import audit_features, audit_module
from veilcam.study._run import run_study
from veilcam.study._train import train
from veilcam.study.conclusions._answer import answer, answer_about
from veilcam.study.conclusions._cross_fitting import CrossFit
from veilcam.study.conclusions._differences import Differences
from veilcam.study.conclusions._frontier import frontier
from veilcam.study.conclusions._warnings import control_warnings
from veilcam.study.executors._executor import Phase
