"""A designed optic in a study. Each fold designs its own, so no test person has shaped it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from veilcam.audit import Arrays, Surface, numbered
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.data import Dataset
from veilcam.formats import DesignedOptic
from veilcam.harden._adversaries import people_of
from veilcam.harden._designing import SIZE, Scenes, design
from veilcam.harden._designs import DESIGNS, Design
from veilcam.nn import seeded
from veilcam.optics import Optic, create_optic, resampled, to_linear
from veilcam.study import OPTIC_DESCRIPTION, OPTICS
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.splits import Split

_MOST_CLIPS = 2000


@dataclass(frozen=True)
class Designer:
    kind: str
    dataset: Dataset
    clear: ActionExperiment  # the footage, through no optic
    split: Split

    @property
    def folder(self) -> str:
        """Relative to the output."""
        return f"{OPTICS}/{self.kind}"

    @property
    def spec(self) -> str:
        """Of the final optic, with its files relative to the output."""
        return self._design(self._sides[-1]).spec(f"{self.folder}/")

    def jobs(self) -> list[Job]:
        return [partial(self._optic, side) for side in self._sides]

    def experiment(self) -> ActionExperiment:
        work, options = ArtifactCache(self.clear.work_folder), self.clear.options
        parts = {
            side.tobytes(): ActionExperiment(
                self.dataset, self.spec, self._optic(side), options, work
            )
            for side in self._sides
        }
        return _Designed(self.dataset, parts, parts[self._sides[-1].tobytes()])

    def export(self, draft: Path) -> None:
        final, folder = self._design(self._sides[-1]), draft / self.folder
        folder.mkdir(parents=True)
        files = final.write(folder) | final.write_for_making(folder)
        DesignedOptic(spec=final.spec(""), files=files).save(folder / OPTIC_DESCRIPTION)

    @property
    def _sides(self) -> list[np.ndarray]:
        """The rows of each design; the last is the one to use."""
        problem = self.split.problem
        sides = [problem.folds != fold for fold in problem.test_folds]
        return sides if self.split.supplied else [*sides, np.ones(len(problem.folds), bool)]

    def _work(self, side: np.ndarray) -> ArtifactCache:
        return self.clear.work.also(self.kind, side.tobytes())

    def _design(self, side: np.ndarray) -> Design:
        def job() -> Arrays:
            steps, title = self.clear.settings.steps, f"Designing a {self.kind}"
            found = design(self.kind, self._scenes(side), self.clear.options.seed, steps, title)
            return {name: one.numpy() for name, one in found.state_dict().items()}

        weights = self._work(side).arrays(("design",), job)
        with seeded(0):
            optic = DESIGNS[self.kind]()
        shapes = {name: one.shape for name, one in optic.state_dict().items()}
        optic.load_state_dict({one: torch.tensor(weights[one]).view(shapes[one]) for one in shapes})
        return optic

    def _optic(self, side: np.ndarray) -> Optic:
        work, found = self._work(side), self._design(side)
        if not (folder := work.folder / key(work.depends_on, code_key())).is_dir():
            with staged(folder) as draft:
                draft.mkdir()
                found.write(draft)
        return create_optic(found.spec(""), seed=self.clear.options.seed, folder=folder)

    def _scenes(self, side: np.ndarray) -> Scenes:
        random = np.random.default_rng(self.clear.options.seed)
        chosen = np.sort(random.permutation(np.flatnonzero(side))[:_MOST_CLIPS])
        stills = (torch.from_numpy(self.clear.footage[one].sensor_stills()) for one in chosen)
        light = torch.stack([resampled(to_linear(one.movedim(3, 1)), *SIZE) for one in stills])
        rows = [self.dataset.rows[index] for index in chosen]
        groups = numbered(row.group for row in rows)
        return Scenes(light, self.clear.truth[chosen], people_of(rows), groups)


class _Designed(ActionExperiment):
    """Here the sensor, too, has a version for each fold, and those are never pooled."""

    FITTED_OPTIC = True

    def __init__(
        self, dataset: Dataset, parts: dict[bytes, ActionExperiment], final: ActionExperiment
    ) -> None:
        super().__init__(
            dataset, final.spec, final.optic, final.options, ArtifactCache(final.work_folder)
        )
        self._parts = parts

    def recordings(self) -> list[Job]:
        rows = zip(*(part.recordings() for part in self._parts.values()), strict=True)
        return [partial(_each, jobs) for jobs in rows]

    def fit(self, trained_on: np.ndarray, name: str, repeat: int = 0) -> ActionModel:
        return self._parts[trained_on.tobytes()].fit(trained_on, name, repeat)

    def _outputs(self, model: ActionModel) -> Arrays:
        parts = {part.optic.key: part for part in self._parts.values()}
        return parts[model.optic.key]._outputs(model)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        parts = [self._parts[side.tobytes()] for side, _, _ in self._folds(split)]
        chains = [part._surfaces(split, outputs) for part in parts]
        seen = chains[0][-1].seen
        return [
            each[0]
            if each[0].seen
            else replace(
                each[0], versions=[one.versions[0] for one in each], seen=seen, variants={}
            )
            for each in zip(*chains, strict=True)
        ]

    def _work_key(self) -> object:
        return super()._work_key(), [part.optic.key for part in self._parts.values()]


def _each(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job()
