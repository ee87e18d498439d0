"""Choose an output policy from the audit of repeated releases."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random
from typing import Any

import numpy as np

from veilcam.audit import ATTACKERS, IDENTITY, Audit, Load, Surface, Tally, runs_of_releases
from veilcam.core.errors import InputError
from veilcam.core.progress import track
from veilcam.formats import Estimate, Policy
from veilcam.harden._options import HardenPlan
from veilcam.outputs import responded, truthful_share
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.splits import Split, mean_by_unit
from veilcam.tasks.gaze.experiment import degrees_between
from veilcam.tasks.gaze.network import GAZE_GRID

_EPSILONS = (8.0, 6.0, 4.0, 3.0, 2.0, 1.0)
_MERGED_BINS = (1, 2, 4, 8)  # along each axis of the gaze
_OTHER = "other"
# Even draws take a group's rows in order; odd ones from all over it, as a rate limit does.
_CHOOSING_DRAWS, _REPORTED_DRAWS = (0, 1), (2, 3)


@dataclass(frozen=True)
class _Candidate:
    merged: Mapping[str, str]
    epsilon: float

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.merged.values()))

    @cached_property
    def places(self) -> np.ndarray:
        """Of each of the model's tokens among the labels."""
        return np.array([self.labels.index(label) for label in self.merged.values()])

    def chances(self, tokens: np.ndarray) -> np.ndarray:
        """(rows, labels): how likely each is to be published."""
        count = len(self.labels)
        truthful = truthful_share(self.epsilon, count)
        own = self.places[tokens, None] == np.arange(count)
        return np.where(own, truthful, (1 - truthful) / (count - 1))

    def gazes(self, model: Any) -> np.ndarray:
        centres = model.body.split.centres().cpu().numpy()
        return np.stack([centres[self.places == one].mean(0) for one in range(len(self.labels))])


def published(policy: Policy | _Candidate, tokens: Load, seed: Sequence[int]) -> np.ndarray:
    """For an audit, which has to repeat: in use, the draws have no seed."""
    labels, random, merged = policy.labels, Random(str(seed)), list(policy.merged.values())
    said = (responded(merged[token], labels, policy.epsilon, random) for token in tokens())
    return np.array([labels.index(label) for label in said])


def check_kept(options: HardenPlan, labels: Sequence[str]) -> None:
    if unknown := [label for label in options.keep if label not in labels]:
        raise InputError(f"keep: the data has no label {unknown[0]!r}. Use {', '.join(labels)}.")
    if len(set(_kept(options, labels).values())) < 2:
        raise InputError(f"keep: every label would be published as {_OTHER!r}. Keep another.")


@dataclass(frozen=True)
class PolicySearch:
    experiment: Experiment[Any]
    split: Split
    audit: Audit
    options: HardenPlan

    def best(self, final: Model[Any]) -> Policy:
        """The most useful candidate that stays within the limit for as many releases as wanted."""
        names = self.experiment.settings.labels or list(map(str, range(math.prod(GAZE_GRID))))
        unchanged = _Candidate({one: one for one in names}, math.inf)
        tested, limit = self._identity(unchanged, _REPORTED_DRAWS[0])
        # Only some numbers are tested, and a larger one stands for those below it.
        wanted = self.options.releases
        counts = list(tested)[: 1 + sum(count < wanted for count in tested)]
        sign = 1 if self.options.task == "gaze" else -1
        ranked = sorted(self._candidates(names), key=lambda one: sign * self._utility(one).value)
        allowed: list[int] = []
        chosen = min(ranked, key=lambda one: (one.epsilon, len(one.labels)))
        for candidate in track(ranked, "Trying output policies", len(ranked)):
            within = counts
            # Among many candidates, one would pass a single draw by luck.
            for draw in _CHOOSING_DRAWS:
                if len(within) > len(allowed):
                    found, _ = self._identity(candidate, draw)
                    over = (at for at, count in enumerate(within) if found[count].value > limit)
                    within = within[: next(over, None)]
            if len(within) > len(allowed):
                allowed, chosen = within, candidate
            if allowed == counts:
                break
        count = max(allowed, default=1)
        releases = min(count, wanted)
        gazes = chosen.gazes(final).tolist() if self.options.task == "gaze" else []
        policy = Policy(
            labels=chosen.labels,
            merged=dict(chosen.merged),
            gazes=dict(zip(chosen.labels, gazes, strict=False)),
            epsilon=chosen.epsilon,
            releases=releases,
            visit_s=self.options.visit_s,
            total_epsilon=releases * chosen.epsilon,
            utility=self._utility(chosen),
            identity=self._reported(chosen, count),
            identity_without=self._reported(unchanged, count),
            summary="",
        )
        return policy.model_copy(update={"summary": self._in_words(policy, limit, counts[-1])})

    def _candidates(self, names: Sequence[str]) -> Iterator[_Candidate]:
        vocabularies = [_kept(self.options, names)]
        if self.options.task == "gaze":
            pitch, yaw = np.divmod(np.arange(len(names)), GAZE_GRID[0])
            coarse = (pitch // side * (GAZE_GRID[0] // side) + yaw // side for side in _MERGED_BINS)
            vocabularies = [dict(zip(names, map(str, one), strict=True)) for one in coarse]
        return (_Candidate(merged, epsilon) for merged in vocabularies for epsilon in _EPSILONS)

    @cached_property
    def _folds(self) -> list[tuple[Model[Any], np.ndarray, np.ndarray]]:
        """Each fold's model, its test rows, and its tokens for all rows."""
        experiment = self.experiment
        return [
            (model, test, experiment._outputs(model)[model.TOKEN])
            for model, test in experiment.fold_models(self.split)
        ]

    def _utility(self, candidate: _Candidate) -> Estimate:
        """On held-out people, as a mean over every outcome of the draw."""
        truth, problem = self.experiment.truth, self.split.problem
        expected, gaze = np.zeros(len(truth)), self.options.task == "gaze"
        for model, test, tokens in self._folds:
            if gaze:
                worth = degrees_between(truth[test, None], candidate.gazes(model)[None])
            else:
                worth = candidate.places[truth[test], None] == np.arange(len(candidate.labels))
            expected[test] = (candidate.chances(tokens[test]) * worth).sum(1)
        expected, units = expected[problem.tested], problem.units[problem.tested]
        return mean_by_unit(expected, units, 180) if gaze else Tally.of(expected, units).estimate()

    def _reported(self, candidate: _Candidate, count: int) -> Estimate:
        return _worst(*(self._identity(candidate, draw)[0][count] for draw in _REPORTED_DRAWS))

    def _order(self, draw: int) -> np.ndarray:
        """Which row's token stands in each row's place."""
        rows, random = self.audit.rows, np.random.default_rng([self.audit.seed, draw])
        order = np.arange(len(rows))
        if draw % 2:
            [whole] = [one.problem for one in self.audit.targets if one.name == IDENTITY]
            for run in runs_of_releases([rows[index] for index in whole.rows], whole):
                order[whole.rows[run]] = random.permutation(whole.rows[run])
        return order

    def _identity(self, candidate: _Candidate, draw: int) -> tuple[dict[int, Estimate], float]:
        """By the number of releases seen; and the limit."""
        audit = replace(
            self.audit,
            rows=[replace(row, attrs={}) for row in self.audit.rows],
            attackers={"lookup": ATTACKERS["lookup"]},
            analyses=("repeated",),
        )
        order, units = self._order(draw), self.split.problem.units
        seen = [np.isin(units, units[~test]) for _, test, _ in self._folds]
        versions = [
            partial(published, candidate, tokens[order].copy, [audit.seed, draw, number])
            for number, (_, _, tokens) in enumerate(self._folds)
        ]
        work: ArtifactCache = self.experiment._fold_work(self.split, audit)
        work = work.also(tuple(candidate.merged.items()), candidate.epsilon, draw)
        leak = audit.run([Surface("tried", versions, seen=seen)], work.arrays, "")["tried"][
            IDENTITY
        ]
        overall = Estimate(value=leak.value, interval=leak.interval)
        found = {1: _worst(overall, leak.unseen or overall)}
        if repeated := leak.analyses.get("repeated"):
            counts = [int(count) for count, _ in repeated.curves["strongest"]]
            for count, figure in zip(counts, repeated.figures.values(), strict=True):
                found[count] = _worst(figure, found.get(count, figure))
        return found, leak.limit

    def _in_words(self, policy: Policy, limit: float, most_tested: int) -> str:
        gaze, (low, high) = self.options.task == "gaze", policy.identity.interval
        worth = policy.utility.value
        said = [
            f"The output policy publishes one of {len(policy.labels)} "
            f"{'tokens' if gaze else 'labels'}, at most every {policy.visit_s / policy.releases:g} "
            f"s, with an epsilon of {policy.epsilon:g} each and {policy.total_epsilon:g} in a "
            f"visit of {policy.visit_s:g} s.",
            f"It is off by {worth:.1f}°." if gaze else f"It is right {worth:.0%} of the time.",
            f"From one visit, an attacker tells who it is {policy.identity.value:.0%} of the time "
            f"({low:.0%} to {high:.0%}; without the policy, {policy.identity_without.value:.0%}).",
        ]
        if policy.identity.value > limit:
            said.append(f"That is over the limit of {limit:.0%}.")
        if policy.releases == most_tested < self.options.releases:
            said.append(
                f"It allows {policy.releases} of the {self.options.releases} releases asked for, "
                "since the audit tests no more than a group has rows, and at most 100."
            )
        return " ".join(said)


def _worst(*figures: Estimate) -> Estimate:
    return max(figures, key=lambda one: one.value)


def _kept(options: HardenPlan, labels: Sequence[str]) -> dict[str, str]:
    return {one: one if one in options.keep or not options.keep else _OTHER for one in labels}
