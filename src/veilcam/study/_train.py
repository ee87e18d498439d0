"""`train`: a study of one optic, whose output is a model's folder."""

import shutil
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from veilcam.core.cache_folder import made_cache_folder, share_frames
from veilcam.core.errors import InputError, Notice, warn
from veilcam.core.files import writing
from veilcam.core.keys import key
from veilcam.core.progress import console
from veilcam.data import load_dataset
from veilcam.formats import ModelSettings, TrainKeywords, documented
from veilcam.optics import OpticLike
from veilcam.report import recording_warnings
from veilcam.study._comparison import audit_experiment, plan_folds_and_audit
from veilcam.study._driver import Study, execute
from veilcam.study._objects import named_optics, split_estimators
from veilcam.study._phases import experiment_phases, recording_phase
from veilcam.study.executors._executor import Phase
from veilcam.study.reconstruction._measure import ReconstructionStudy
from veilcam.study.reconstruction._plan import plan_attacks
from veilcam.tasks import TASKS, option_fields, task_options
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.model import Model
from veilcam.training import launched_process_group


@documented(option_fields("train"))
def train(
    data: str | Path,
    optic: OpticLike,
    *,
    out: str | Path,
    measure: bool = True,
    **options: Unpack[TrainKeywords],
) -> ModelSettings:
    """Train one model behind one optic, and write its folder.

    A repeated call resumes. Processes that Accelerate or torchrun has started train each model
    together; the first of them measures and writes it.

    Args:
        data: Labelled recordings: a folder, or a table that lists them.
        optic: A spec such as "film:layers=10", a `LinearOptic` or a PSF array.
        out: The model's folder.
        measure: Also measure utility and leakage, which takes a further model for each fold.
        **options

    Returns:
        The model's settings, with its utility and leakage if they were measured.

    >>> train("clips/", "film:layers=10", out="model/").utility.value  # doctest: +SKIP
    """
    return execute(partial(_Training, Path(data), optic, Path(out), measure, options), 1, None)


class _Training(Study[ModelSettings]):
    _model: Model[Any] | None = None  # the last phase sets it

    def __init__(
        self, data: Path, optic: OpticLike, out: Path, measure: bool, keywords: Mapping[str, Any]
    ) -> None:
        given, estimators = split_estimators(keywords)
        options = task_options(given, "train")
        self.output, self._out = Model.output(out, [data]), out.resolve()
        self._group = group = launched_process_group()
        task = TASKS[options.task].experiment_class
        if group.num_processes > 1 and not task.DISTRIBUTED:
            raise InputError(f"Several processes cannot train the task {options.task}. Start one.")
        console.quiet |= not group.is_main_process
        if group.num_processes > 1:
            share_frames(key(self._out, socket.gethostname()), owner=group.is_local_main_process)
        [(name, camera)] = named_optics([optic], options).items()
        dataset = load_dataset(data, require=task.COLUMNS)
        # In the cache, where the same command finds them if this one is stopped.
        folder = made_cache_folder() / f"training-{key(self._out)}"
        self.artifacts = ArtifactCache(folder, process_group=group)
        experiment = cast(Experiment[Any], task(dataset, name, camera, options, self.artifacts))
        experiment.is_measured = measure
        self._experiment, self._measure = experiment, measure
        self.experiments, self.audits = [experiment], measure
        self._trainable = np.array([row.split != "test" for row in dataset.rows])
        if measure:
            self._reconstructions = ReconstructionStudy(experiment, plan_attacks(experiment), None)
            self._split, self._audit = plan_folds_and_audit(experiment, estimators)
        elif not self._trainable.any():
            raise InputError(f"{dataset.source}: every row's `split` is test. Add train rows.")
        elif unused := sorted(keywords.keys() - options.fields_for("no-measure").keys()):
            warn(f"Without measuring, there is no use for {', '.join(unused)}.")

    @contextmanager
    def claim(self) -> Iterator[None]:
        with writing(self.artifacts.folder):
            self.artifacts.folder.mkdir(exist_ok=True)
        self._group.wait_for_everyone()
        yield
        if self._group.is_main_process:
            shutil.rmtree(self.artifacts.folder, ignore_errors=True)

    def phases(self) -> Iterator[Phase]:
        if self._measure and self._group.num_processes == 1:
            yield from experiment_phases([self._experiment], self._split, self._audit)
        else:
            recording = recording_phase([self._experiment])
            with self._group.split_between_processes(list(recording.jobs)) as own_jobs:
                yield recording._replace(jobs=own_jobs)
            self._group.wait_for_everyone()
        yield Phase("", [self._final_model], "local")

    def _final_model(self) -> None:
        if not self._measure:
            self._model = self._experiment.fit(self._trainable, "the model")
        elif self._group.is_main_process:
            measured = audit_experiment(self._reconstructions, self._split, self._audit)
            self._model, leakage, _ = measured
            for warning in recording_warnings({self._experiment.spec: leakage}):
                warn(warning)
        elif self._split:  # the others only help to train
            self._experiment.models(self._split)

    def conclude(self, notices: Sequence[Notice], device: str) -> ModelSettings:
        return (self._model or self._experiment).settings

    def write(self, result: ModelSettings, draft: Path, notices: Sequence[Notice]) -> None:
        assert self._model
        self._model.write(draft)

    def finish(self, notices: Sequence[Notice], device: str) -> ModelSettings:
        if self._group.is_main_process:
            return super().finish(notices, device)
        return self.conclude(notices, device)
