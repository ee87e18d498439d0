"""The action task behind a designed optic, of which each fold has its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from veilcam.audit import Arrays, ControlName, ImageControl, Surface
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.artifacts import Job, run_each
from veilcam.tasks.base.splits import Split


class DesignedExperiment(ActionExperiment):
    """Here the sensor, too, has a version for each fold, and those are never pooled.

    `parts` maps the bytes of each mask of training rows to the experiment behind the optic that was
    designed on those rows. The last has the final optic.
    """

    FITTED_OPTIC = True

    def __init__(self, parts: dict[bytes, ActionExperiment]) -> None:
        *_, final = parts.values()
        super().__init__(final.dataset, final.spec, final.optic, final.options, final.all_artifacts)
        self._parts = parts

    def recordings(self) -> list[Job]:
        rows = zip(*(part.recordings() for part in self._parts.values()), strict=True)
        return [partial(run_each, jobs) for jobs in rows]

    def control_recordings(self) -> dict[str, list[Job]]:
        # The optic that was designed on all rows is not audited, unless it is the only one.
        parts = [*self._parts.values()][:-1] or self._parts.values()
        return {name: jobs for part in parts for name, jobs in part.control_recordings().items()}

    def fit(self, trained_on: np.ndarray, name: str, repeat: int = 0) -> ActionModel:
        return self._parts[trained_on.tobytes()].fit(trained_on, name, repeat)

    def outputs(self, model: ActionModel) -> Arrays:
        parts = {part.optic.key: part for part in self._parts.values()}
        return parts[model.optic.key].outputs(model)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        parts = [self._parts[mask.tobytes()] for mask, _, _ in self.training_sets(split)]
        by_fold = [part._surfaces(split, outputs) for part in parts]
        surfaces, seen = list(by_fold[0]), by_fold[0][-1].seen
        for index, surface in enumerate(surfaces):
            if not surface.seen:  # no model goes into it, but now the fold's optic does
                each = [fold[index] for fold in by_fold]
                surfaces[index] = replace(
                    surface,
                    versions=[version.versions[0] for version in each],
                    per_version=each,
                    controls=partial(_controls_of_each, each),
                    seen=seen,
                    variants={},
                    two_keys=None,
                )
        return surfaces

    def _artifact_key(self) -> object:
        return super()._artifact_key(), [part.optic.key for part in self._parts.values()]


def _controls_of_each(versions: Sequence[Surface]) -> dict[ControlName, ImageControl]:
    each = [version.controls() for version in versions]
    return {
        name: replace(first, versions=[part for fold in each for part in fold[name].versions])
        for name, first in each[0].items()
    }
