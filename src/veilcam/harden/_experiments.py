"""A study's experiments, with a release encoder in their chain."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from veilcam.audit import Arrays, Audit, Surface
from veilcam.core.memmap import to_memmap
from veilcam.data import Dataset
from veilcam.formats import BdqSettings, Policy, Preview, Release, setting_name
from veilcam.harden._adversaries import people_of
from veilcam.harden._encoders import Examples, fit_bdq, fit_release, views_of_each
from veilcam.harden._policy import published
from veilcam.nn import VectorRelease, seeded
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.networks import only_jitter
from veilcam.tasks.action.released import BdqModel, ReleasedActionModel, ReleasedGazeModel
from veilcam.tasks.action.training import draw_pictures
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.previews import preview
from veilcam.tasks.base.splits import Split
from veilcam.tasks.gaze.experiment import GazeExperiment
from veilcam.tasks.gaze.network import DEGREES_PER_UNIT, normalise
from veilcam.tasks.gaze.training import augment_eyes

_MOST_EXAMPLES = 16_000
_MOST_WINDOWS, _MOST_COSTLY_WINDOWS, _MOST_PICTURES = 48, 4, 4  # of one row
_AT_ONCE = 16


class Releasing(Experiment[Any]):
    """Whatever lies before the encoder is `plain`'s, and is trained and attacked once for all."""

    BORROWED: tuple[str, ...] = ("sensor", "residual", "embedding", "still", "controls")

    def __init__(
        self, dataset: Dataset, plain: Experiment[Any], typed: str, release: Release
    ) -> None:
        super().__init__(
            dataset, plain.spec, plain.optic, plain.options, ArtifactCache(plain.work_folder)
        )
        self.plain, self.typed, self.release = plain, typed, release
        self.policy: Policy | None = None

    @property
    def name(self) -> str:
        return setting_name(self.spec, self.typed)

    def recordings(self) -> list[Job]:
        return []

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        return []

    def _task_settings(self) -> dict[str, Any]:
        return self.plain._task_settings() | {"release": self.release}

    def _fold_work(self, split: Split, audit: Audit) -> ArtifactCache:
        own = super()._fold_work(split, audit)
        own = own.borrowing(own.also(self.policy and self.policy.model_dump_json()), "published")
        return own.borrowing(self.plain._fold_work(split, audit), *self.BORROWED)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        surfaces = super()._surfaces(split, outputs)
        if not self.policy:
            return surfaces
        [tokens] = [one for one in surfaces if one.name == self.kind.TOKEN]
        versions = [
            partial(published, self.policy, load, [self.options.seed, number])
            for number, load in enumerate(tokens.versions)
        ]
        return [*surfaces, replace(tokens, name="published", versions=versions, parent=tokens.name)]

    def _plain_weights(self, rows: np.ndarray, seed: int) -> dict[str, torch.Tensor]:
        trained_on = np.isin(np.arange(len(self.rows)), rows)
        plain = self.plain.fit(trained_on, "the plain model", seed - self.options.seed)
        return dict(plain.network.state_dict())

    def _fit_release(
        self, release: VectorRelease, examples: Examples, seed: int, description: str
    ) -> None:
        steps, title = self.settings.steps, f"{description}, {self.typed}"
        fit_release(release, self.release, examples, steps=steps, seed=seed, description=title)

    def _people(self, rows: np.ndarray) -> np.ndarray:
        return people_of([self.rows[index] for index in rows])


class ReleasingAction(Releasing, ActionExperiment):
    kind = ReleasedActionModel

    def row_previews(self, model: Any, row: int) -> dict[str, Preview]:
        shown = super().row_previews(model, row)
        [values] = model.tap("released", [self.rows[row]], self.optic)
        shown["released"] = Preview(values, f"{len(values)} numbers.")
        return {name: shown[name] for name in model.surfaces}

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        body, random = model.network.body, np.random.default_rng(seed)
        body.load_state_dict(self._plain_weights(rows, seed))
        most = _MOST_WINDOWS if self.plain.light else _MOST_COSTLY_WINDOWS
        drawn = np.arange(len(rows)).repeat(views_of_each(len(rows), most, _MOST_EXAMPLES))
        only_jitter(body)
        with torch.no_grad(), seeded(seed):
            embeddings = [
                body.embed(draw_pictures(model, [self.footage[i].input for i in part], random))
                for part in np.array_split(rows[drawn], 1 + len(drawn) // _AT_ONCE)
            ]
        body.eval()
        truth, people = (
            torch.from_numpy(one[drawn]).to(model.device)
            for one in (self.truth[rows], self._people(rows))
        )
        examples = Examples(torch.cat(embeddings), truth, people)
        self._fit_release(model.network.release, examples, seed, description)

    def _outputs(self, model: Any) -> Arrays:
        outputs = super()._outputs(model)
        return outputs | {"released": model.released(outputs["embedding"])}


class BdqAction(Releasing, ActionExperiment):
    BORROWED = ("sensor", "still")
    kind = BdqModel

    def row_previews(self, model: Any, row: int) -> dict[str, Preview]:
        shown = super().row_previews(model, row)
        change = np.abs(model.released_stills(self.footage[row].input))
        pictures = np.stack([change] * 3, -1)
        shown["released"] = preview(pictures, "Brightened, without signs.", brighten=True)
        return {name: shown[name] for name in model.surfaces}

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        clips = [self.footage[index].input for index in rows]
        fit_bdq(model, clips, self.truth[rows], self._people(rows), seed, f"{description}, BDQ")

    def _outputs(self, model: Any) -> Arrays:
        released = to_memmap(model.released_stills(one.input)[None] for one in self.footage)
        return super()._outputs(model) | {"released": released}


class ReleasingGaze(Releasing, GazeExperiment):
    PREDICTED = ("from gaze", "from token")
    kind = ReleasedGazeModel

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        model.body.load_state_dict(self._plain_weights(rows, seed))
        prepared, views = self.prepared(model), []
        count = views_of_each(len(rows), _MOST_PICTURES, _MOST_EXAMPLES) if self.upright else 1
        truth = torch.from_numpy(self.truth[rows]).float().to(model.device)
        with torch.no_grad(), seeded(seed):
            for view in range(count):
                for part in np.array_split(np.arange(len(rows)), 1 + len(rows) // 256):
                    pictures = torch.from_numpy(prepared[rows[part]]).float().to(model.device)
                    gazes = truth[part]
                    if view:
                        pictures, gazes = augment_eyes(pictures, gazes, self.settings.mirror)
                    views.append((model.body.embed(normalise(pictures)), gazes / DEGREES_PER_UNIT))
        embeddings, targets = map(torch.cat, zip(*views, strict=True))
        people = torch.from_numpy(np.tile(self._people(rows), count)).to(model.device)
        examples = Examples(embeddings, targets, people)
        self._fit_release(model.release, examples, seed, description)


def releasing(dataset: Dataset, plain: Experiment[Any], typed: str, release: Release) -> Releasing:
    if isinstance(release, BdqSettings):
        return BdqAction(dataset, plain, typed, release)
    if isinstance(plain, GazeExperiment):
        return ReleasingGaze(dataset, plain, typed, release)
    return ReleasingAction(dataset, plain, typed, release)
