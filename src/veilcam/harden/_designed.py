"""A designed optic in a study. Each fold designs its own, so no test person has shaped it."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from veilcam.audit import Arrays, numbered
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.formats import DesignedOptic
from veilcam.harden._designing import SIZE, DesignClips, design
from veilcam.harden._designs import DESIGNS, Design
from veilcam.nn import seeded
from veilcam.optics import Optic, create_optic, resampled, to_linear, with_sensor
from veilcam.study import OPTIC_DESCRIPTION, OPTICS
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.hardening import Hardening, people_of
from veilcam.tasks.base.splits import Split

_MAX_CLIPS = 2000


@dataclass(frozen=True)
class Designer:
    """Designs an optic of one kind for each fold, and a final one on all rows."""

    kind: str
    hardening: Hardening
    plain: Experiment[Any]
    split: Split

    @cached_property
    def clear(self) -> Experiment[Any]:
        """The footage through no optic, which the designs learn from."""
        return self._behind("clean", self.plain.clear_optic)

    @property
    def folder(self) -> str:
        """Relative to the output."""
        return f"{OPTICS}/{self.kind}"

    def jobs(self) -> list[Job]:
        return [partial(self._optic, rows) for rows in self._row_sets]

    def experiment(self) -> Experiment[Any]:
        # Results name the final optic, with its files relative to the output.
        spec = self._design(self._row_sets[-1]).spec(f"{self.folder}/")
        parts = {rows.tobytes(): self._behind(spec, self._optic(rows)) for rows in self._row_sets}
        assert self.hardening.DESIGNED
        return self.hardening.DESIGNED(parts)

    def export(self, draft: Path) -> None:
        final, folder = self._design(self._row_sets[-1]), draft / self.folder
        folder.mkdir(parents=True)
        files = final.write(folder) | final.write_for_fabrication(folder)
        DesignedOptic(spec=final.spec(""), files=files).save(folder / OPTIC_DESCRIPTION)

    @property
    def _row_sets(self) -> list[np.ndarray]:
        """For each optic, whether it is designed on each row. The last is the optic to use."""
        problem = self.split.problem
        folds = [problem.folds != fold for fold in problem.test_folds]
        return folds if self.split.supplied else [*folds, np.ones(len(problem.folds), bool)]

    def _behind(self, spec: str, optic: Optic) -> Experiment[Any]:
        plain = self.plain
        return type(plain)(plain.dataset, spec, optic, plain.options, plain.all_artifacts)

    def _artifacts(self, rows: np.ndarray) -> ArtifactCache:
        return self.clear.artifacts.also(self.kind, rows.tobytes(), self.clear.options.sensor)

    def _design(self, rows: np.ndarray) -> Design:
        def job() -> Arrays:
            steps, title = self.clear.settings.steps, f"Designing a {self.kind}"
            found = design(self.kind, self._clips(rows), self.clear.options.seed, steps, title)
            return {name: value.numpy() for name, value in found.state_dict().items()}

        weights = self._artifacts(rows).arrays(("design",), job)
        with seeded(0):
            optic = DESIGNS[self.kind]()
        for name, value in optic.state_dict().items():
            value.copy_(torch.tensor(weights[name]).view_as(value))
        return optic

    def _optic(self, rows: np.ndarray) -> Optic:
        artifacts, found = self._artifacts(rows), self._design(rows)
        if not (folder := artifacts.folder / key(artifacts.depends_on, code_key())).is_dir():
            with staged(folder) as draft:
                draft.mkdir()
                found.write(draft)
        optic = create_optic(found.spec(""), seed=self.clear.options.seed, folder=folder)
        return with_sensor(optic, self.clear.options.sensor)

    def _clips(self, rows: np.ndarray) -> DesignClips:
        random = np.random.default_rng(self.clear.options.seed)
        chosen = np.sort(random.permutation(np.flatnonzero(rows))[:_MAX_CLIPS])
        clips = self.clear.sensor_through(self.clear.optic)
        stills = (torch.tensor(clips[row]).movedim(3, 1) for row in chosen)
        light = torch.stack([resampled(to_linear(clip), *SIZE) for clip in stills])
        records = [self.clear.rows[index] for index in chosen]
        groups = numbered(row.group for row in records)
        sensor = self.clear.options.sensor
        return DesignClips(light, self.clear.truth[chosen], people_of(records), groups, sensor)
