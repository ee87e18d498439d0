"""Hardening for actions: a code or an erasure after the embedding, or BDQ in place of IFNS."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from veilcam.audit import Tally
from veilcam.core.errors import InputError
from veilcam.formats import BdqSettings, Estimate, HardenOptions, Release
from veilcam.nn import seeded
from veilcam.tasks.action._designed import DesignedExperiment
from veilcam.tasks.action.examples import draw_inputs
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.networks import eval_with_jitter
from veilcam.tasks.base.hardening import (
    VECTOR_ENCODERS,
    HardenedExperiment,
    Hardening,
    Vocabulary,
    views_per_row,
)
from veilcam.training import optimise
from veilcam.training.adversaries import Adversaries, image_adversaries
from veilcam.training.release_encoders import Examples, task_loss

_MAX_WINDOWS, _MAX_COSTLY_WINDOWS = 48, 4  # drawn from one clip
_CLIPS_PER_BATCH = 16
_OTHER = "other"


class _VectorExperiment(HardenedExperiment, ActionExperiment):
    BORROWED = ("sensor", "residual", "embedding", "still")

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        body, random = model.network.body, np.random.default_rng(seed)
        body.load_state_dict(self._plain_weights(rows, seed))
        views = views_per_row(len(rows), _MAX_WINDOWS if self.plain.light else _MAX_COSTLY_WINDOWS)
        drawn = rows.repeat(views)
        eval_with_jitter(body)
        with torch.no_grad(), seeded(seed):
            embeddings = [
                body.embed(draw_inputs(model, [self.footage[i].input for i in part], random))
                for part in np.array_split(drawn, 1 + len(drawn) // _CLIPS_PER_BATCH)
            ]
        body.eval()
        classes = torch.from_numpy(self.truth[drawn]).to(model.device)
        people = torch.from_numpy(self._people(drawn)).to(model.device)
        self._fit_release(
            model, Examples(torch.cat(embeddings), classes, people), seed, description
        )


class _BdqExperiment(HardenedExperiment, ActionExperiment):
    BORROWED = ("sensor", "still")
    IMAGE_SURFACES = ("released",)
    release: BdqSettings

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        """As published: the thresholds and the task model learn together, against adversaries."""
        network, recipe, random = model.network, model.settings.recipe, np.random.default_rng(seed)
        people = self._people(rows)
        network.load_pretrained()
        with seeded(seed):
            adversaries = Adversaries(image_adversaries(2, max(2, people.max() + 1)), model.device)

        def next_loss() -> Tensor:
            batch = random.choice(len(rows), recipe.batch, replace=recipe.batch > len(rows))
            clips = [self.footage[row].input for row in rows[batch]]
            released = network.release(draw_inputs(model, clips, random))
            classes = torch.from_numpy(self.truth[rows[batch]]).to(model.device)
            loss = task_loss(network.score(network.embed_released(released)), classes)
            images = torch.cat([released[:, released.shape[1] // 2], released.abs().mean(1)], 1)
            subjects = torch.from_numpy(people[batch]).to(model.device)
            return loss + self.release.adversary * adversaries.certainty(images, subjects)

        optimise(
            network,
            next_loss,
            steps=self.settings.steps,
            recipe=recipe,
            seed=seed,
            description=f"{description}, BDQ",
            new_layers=network.new_layers(),
        )


class ActionHardening(Hardening):
    DEFAULT_ENCODERS = (*VECTOR_ENCODERS, "bdq")
    DEFAULT_COST = 0.05
    DESIGNED = DesignedExperiment
    TOKEN_NOUN, UTILITY_SENTENCE = "labels", "It is right {} of the time."

    def __init__(self, options: HardenOptions) -> None:
        super().__init__(options)
        if self.max_cost >= 1:
            raise InputError(f"max_cost is {self.max_cost:g}. Give a share of clips, such as 0.05.")

    def experiment_class(self, release: Release) -> type[HardenedExperiment]:
        return _BdqExperiment if isinstance(release, BdqSettings) else _VectorExperiment

    def vocabularies(self, experiment: ActionExperiment) -> list[Vocabulary]:
        labels = experiment.labels
        keep = self.options.keep or labels
        if unknown := [label for label in keep if label not in labels]:
            raise InputError(
                f"keep: the data has no label {unknown[0]!r}. Use {', '.join(labels)}."
            )
        vocabulary = Vocabulary({label: label if label in keep else _OTHER for label in labels})
        if len(vocabulary.labels) < 2:
            raise InputError(f"keep: every label would be published as {_OTHER!r}. Keep another.")
        return [vocabulary]

    def label_scores(self, model: Any, vocabulary: Vocabulary, truth: np.ndarray) -> np.ndarray:
        return np.asarray(vocabulary.membership[truth])

    def mean_score(self, scores: np.ndarray, units: np.ndarray) -> Estimate:
        return Tally.of(scores, units).estimate()
