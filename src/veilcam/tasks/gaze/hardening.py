"""Hardening for gaze: a code or an erasure after the embedding, and coarser gaze tokens."""

import math
from typing import Any

import numpy as np
import torch

from veilcam.core.errors import InputError
from veilcam.formats import Estimate, HardenOptions, Release
from veilcam.nn import seeded
from veilcam.tasks.base.hardening import HardenedExperiment, Hardening, Vocabulary, views_per_row
from veilcam.tasks.base.splits import mean_by_unit
from veilcam.tasks.gaze.experiment import GazeExperiment, degrees_between
from veilcam.tasks.gaze.network import DEGREES_PER_UNIT, GAZE_GRID, normalise
from veilcam.tasks.gaze.training import augment_eyes
from veilcam.training.release_encoders import Examples

_MAX_VIEWS = 4  # of one image
_IMAGES_PER_BATCH = 256
_MERGED_BINS = (1, 2, 4, 8)  # along each axis of the gaze


class _VectorExperiment(HardenedExperiment, GazeExperiment):
    BORROWED = ("sensor", "embedding", "controls")

    def _train(self, model: Any, rows: np.ndarray, seed: int, description: str) -> None:
        model.body.load_state_dict(self._plain_weights(rows, seed))
        prepared, views = self.prepared(model), []
        count = views_per_row(len(rows), _MAX_VIEWS) if self.upright else 1
        with torch.no_grad(), seeded(seed):
            for view in range(count):
                for part in np.array_split(rows, 1 + len(rows) // _IMAGES_PER_BATCH):
                    images = torch.from_numpy(prepared[part]).float().to(model.device)
                    gazes = torch.from_numpy(self.truth[part]).float().to(model.device)
                    if view:
                        images, gazes = augment_eyes(images, gazes, self.settings.mirror)
                    views.append((model.body.embed(normalise(images)), gazes / DEGREES_PER_UNIT))
        embeddings, targets = map(torch.cat, zip(*views, strict=True))
        people = torch.from_numpy(np.tile(self._people(rows), count)).to(model.device)
        self._fit_release(model, Examples(embeddings, targets, people), seed, description)


class GazeHardening(Hardening):
    DEFAULT_COST = 1.0
    TOKEN_NOUN, UTILITY_SENTENCE = "tokens", "It is off by {}."

    def __init__(self, options: HardenOptions) -> None:
        super().__init__(options)
        if self.options.keep:
            raise InputError("The setting keep names labels, and gaze has none. Leave it out.")

    def experiment_class(self, release: Release) -> type[HardenedExperiment]:
        return _VectorExperiment

    def vocabularies(self, experiment: GazeExperiment) -> list[Vocabulary]:
        pitch, yaw = np.divmod(np.arange(math.prod(GAZE_GRID)), GAZE_GRID[0])
        grids = (pitch // side * (GAZE_GRID[0] // side) + yaw // side for side in _MERGED_BINS)
        return [
            Vocabulary({str(token): str(coarse) for token, coarse in enumerate(grid)})
            for grid in grids
        ]

    def label_scores(self, model: Any, vocabulary: Vocabulary, truth: np.ndarray) -> np.ndarray:
        return degrees_between(truth[:, None], _gazes(model, vocabulary)[None])

    def mean_score(self, scores: np.ndarray, units: np.ndarray) -> Estimate:
        return mean_by_unit(scores, units, 180)

    def policy_details(self, model: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        gazes = _gazes(model, vocabulary).tolist()
        return {"gazes": dict(zip(vocabulary.labels, gazes, strict=True))}


def _gazes(model: Any, vocabulary: Vocabulary) -> np.ndarray:
    """Return (labels, 2): the yaw and pitch in the middle of the bins that each label merges."""
    centres = model.body.split.centres().cpu().numpy()
    return np.stack([centres[tokens].mean(0) for tokens in vocabulary.membership.T])
