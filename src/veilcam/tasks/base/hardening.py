"""What `harden` needs from a task: its release encoders, and how its tokens may be published."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random
from typing import Any, ClassVar

import numpy as np
import torch

from veilcam.audit import Arrays, Audit, Load, Surface, numbered
from veilcam.data import Row
from veilcam.formats import Estimate, HardenOptions, Policy, Release, setting_name
from veilcam.outputs import responded
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.splits import Split
from veilcam.training.adversaries import NOBODY
from veilcam.training.release_encoders import Examples, fit_release

# From wide to narrow, then a code without adversaries, and a baseline.
VECTOR_ENCODERS = (
    "code:width=32,levels=8",
    "code:width=8,levels=4",
    "code:width=8,levels=2",
    "code:width=4,levels=2",
    "code:width=8,levels=2,adversary=0",
    "erasure",
)
_ENOUGH_EXAMPLES = 16_000


@dataclass(frozen=True)
class Vocabulary:
    """What an output policy may publish: `merged` maps each token, in order, to its label."""

    merged: Mapping[str, str]

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.merged.values()))

    @cached_property
    def membership(self) -> np.ndarray:
        """(tokens, labels): whether the token is published as that label."""
        return np.array(list(self.merged.values()))[:, None] == self.labels

    def publish(self, epsilon: float, tokens: Load, seed: Sequence[int]) -> np.ndarray:
        """Return each token's randomised response. Only an audit's draws have a seed."""
        random, merged = Random(str(seed)), list(self.merged.values())
        responses = (responded(merged[token], self.labels, epsilon, random) for token in tokens())
        return np.array([self.labels.index(label) for label in responses])


class Hardening(ABC):
    """How one task is hardened. A subclass refuses unsuitable options in `__init__`."""

    DEFAULT_ENCODERS: ClassVar[Sequence[str]] = VECTOR_ENCODERS
    DEFAULT_COST: ClassVar[float]  # in the units of the task's metric
    # Takes an experiment for each fold's designed optic. None if no optic can be designed.
    DESIGNED: ClassVar[Callable[..., Experiment[Any]] | None] = None
    TOKEN_NOUN: ClassVar[str]  # what a policy's summary calls the things that it publishes
    UTILITY_SENTENCE: ClassVar[str]  # for that summary, with {} for the metric's value

    def __init__(self, options: HardenOptions) -> None:
        self.options = options
        self.max_cost = self.DEFAULT_COST if options.max_cost is None else options.max_cost

    @abstractmethod
    def experiment_class(self, release: Release) -> type["HardenedExperiment"]:
        """Return the experiment that trains `release`, one of the model's `RELEASES`."""

    @abstractmethod
    def vocabularies(self, experiment: Any) -> list[Vocabulary]:
        """Return the ways of merging the model's tokens that an output policy chooses from."""

    @abstractmethod
    def label_scores(self, model: Any, vocabulary: Vocabulary, truth: np.ndarray) -> np.ndarray:
        """Return (rows, labels): the task's metric if that label were published for that row."""

    @abstractmethod
    def mean_score(self, scores: np.ndarray, units: np.ndarray) -> Estimate:
        """Return the mean of the rows' scores, with an interval that counts `units`."""

    def policy_details(self, model: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        """Return the fields of a `Policy` that only this task fills."""
        return {}


class HardenedExperiment(Experiment[Any]):
    """An experiment with a release encoder in its pipeline.

    The stages before the encoder are those of `plain`, which trains and attacks them only once.
    """

    BORROWED: ClassVar[tuple[str, ...]]  # the surfaces and controls that are `plain`'s

    def __init__(self, plain: Experiment[Any], encoder_spec: str, release: Release) -> None:
        super().__init__(plain.dataset, plain.spec, plain.optic, plain.options, plain.all_artifacts)
        self.plain, self.encoder_spec, self.release = plain, encoder_spec, release
        self.policy: Policy | None = None

    @property
    def name(self) -> str:
        return setting_name(self.spec, self.encoder_spec)

    def recordings(self) -> list[Job]:
        return []

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        return []

    def _task_settings(self) -> dict[str, Any]:
        return self.plain._task_settings() | {"release": self.release}

    def _recorded_settings(self) -> dict[str, Any]:
        return self.plain._recorded_settings()

    def _fixed_stages_key(self) -> object:
        return self.plain._fixed_stages_key()

    def fold_artifacts(self, split: Split, audit: Audit) -> ArtifactCache:
        own = super().fold_artifacts(split, audit)
        own = own.borrowing(own.also(self.policy and self.policy.model_dump_json()), "published")
        return own.borrowing(self.plain.fold_artifacts(split, audit), *self.BORROWED)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        surfaces = super()._surfaces(split, outputs)
        if not self.policy:
            return surfaces
        [tokens] = [surface for surface in surfaces if surface.name == self.kind.TOKEN]
        publish = partial(Vocabulary(self.policy.merged).publish, self.policy.epsilon)
        versions = [
            partial(publish, load, [self.options.seed, number])
            for number, load in enumerate(tokens.versions)
        ]
        return [*surfaces, replace(tokens, name="published", versions=versions, parent=tokens.name)]

    def _plain_weights(self, rows: np.ndarray, seed: int) -> dict[str, torch.Tensor]:
        trained_on = np.isin(np.arange(len(self.rows)), rows)
        plain = self.plain.fit(trained_on, "the plain model", seed - self.options.seed)
        return dict(plain.network.state_dict())

    def _fit_release(self, model: Any, examples: Examples, seed: int, description: str) -> None:
        encoder, steps = model.network.release, self.settings.steps
        title = f"{description}, {self.encoder_spec}"
        fit_release(encoder, self.release, examples, steps=steps, seed=seed, description=title)

    def _people(self, rows: np.ndarray) -> np.ndarray:
        return people_of([self.rows[index] for index in rows])


def people_of(rows: Sequence[Row]) -> np.ndarray:
    """Return the number of each row's subject, or `NOBODY`."""
    named = np.array([bool(row.subject) for row in rows])
    people = np.full(len(rows), NOBODY)
    people[named] = numbered(row.subject for row in rows if row.subject)
    return people


def views_per_row(rows: int, at_most: int) -> int:
    """Return how many augmented views of each row an encoder is trained on."""
    return min(at_most, math.ceil(_ENOUGH_EXAMPLES / rows))
