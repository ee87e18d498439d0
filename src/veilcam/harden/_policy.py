"""Choose an output policy from the audit of repeated releases."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from veilcam.audit import ATTACKERS, IDENTITY, Arrays, Audit, Surface, runs_of_releases
from veilcam.core.progress import track
from veilcam.formats import Estimate, Metric, Policy
from veilcam.outputs import truthful_probability
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.hardening import Hardening, Vocabulary
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.splits import Split

_EPSILONS = (8.0, 6.0, 4.0, 3.0, 2.0, 1.0)
# Even draws take a group's rows in order; odd ones from all over it, as a rate limit does.
_CHOOSING_DRAWS, _REPORTED_DRAWS = (0, 1), (2, 3)


class _Candidate(NamedTuple):
    vocabulary: Vocabulary
    epsilon: float

    def probabilities(self, tokens: np.ndarray) -> np.ndarray:
        """Return (rows, labels): how likely each label is to be published for each token."""
        count = len(self.vocabulary.labels)
        truthful = truthful_probability(self.epsilon, count)
        return np.where(self.vocabulary.membership[tokens], truthful, (1 - truthful) / (count - 1))


@dataclass(frozen=True)
class PolicySearch:
    """Tries each of the task's vocabularies with each epsilon, on an experiment's fold models."""

    experiment: Experiment[Any]
    split: Split
    audit: Audit
    hardening: Hardening
    metric: Metric

    def token_jobs(self) -> list[Job]:
        """Return a job for each fold, which stores its model's tokens for the search."""
        folds = range(len(self.split.problem.test_folds))
        return [partial(self._tokens, number) for number in folds]

    def chosen(self, vocabularies: list[Vocabulary]) -> Policy:
        """Return the `best` policy for the final model. It is stored, and so searched for once."""

        def job() -> Arrays:
            policy = self.best(vocabularies, self.experiment.models(self.split)[1])
            return {"json": np.array([policy.model_dump_json()])}

        merges = [tuple(vocabulary.merged.items()) for vocabulary in vocabularies]
        name = "policy", merges, self.hardening.options, self.audit.releases, self.audit.limit
        stored = self.experiment.fold_artifacts(self.split, self.audit).arrays(name, job)
        return Policy.model_validate_json(stored["json"].item())

    def best(self, vocabularies: list[Vocabulary], final: Model[Any]) -> Policy:
        """Return the most useful policy that stays within the limit for all releases wanted."""
        options = self.hardening.options
        unmerged = Vocabulary({token: token for token in vocabularies[0].merged})
        no_policy = _Candidate(unmerged, math.inf)
        tested, limit = self._identity(no_policy, _REPORTED_DRAWS[0])
        # Only some numbers are tested, and a larger one stands for those below it.
        counts = list(tested)[: 1 + sum(count < self.audit.releases for count in tested)]
        chosen, count = self._search(vocabularies, counts, limit)
        releases = min(count, self.audit.releases)
        policy = Policy(
            labels=chosen.vocabulary.labels,
            merged=dict(chosen.vocabulary.merged),
            epsilon=chosen.epsilon,
            releases=releases,
            visit_s=options.visit_s,
            total_epsilon=releases * chosen.epsilon,
            utility=self._utility(chosen),
            identity=self._reported(chosen, count),
            identity_without=self._reported(no_policy, count),
            summary="",
            **self.hardening.policy_details(final, chosen.vocabulary),
        )
        return policy.model_copy(update={"summary": self._summary(policy, limit, counts[-1])})

    def _search(
        self, vocabularies: list[Vocabulary], counts: list[int], limit: float
    ) -> tuple[_Candidate, int]:
        """Return the most useful candidate among those that allow most releases, and how many."""
        ranked = sorted(
            (_Candidate(labels, epsilon) for labels in vocabularies for epsilon in _EPSILONS),
            key=lambda candidate: -self.metric.gain(self._utility(candidate).value),
        )
        allowed: list[int] = []
        chosen = min(ranked, key=lambda policy: (policy.epsilon, len(policy.vocabulary.labels)))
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
        return chosen, max(allowed, default=1)

    @cached_property
    def _folds(self) -> list[tuple[Model[Any], np.ndarray, np.ndarray]]:
        """Each fold's model, its test rows, and its tokens for all rows."""
        folds = enumerate(self.experiment.fold_models(self.split))
        return [(model, test, self._tokens(number)) for number, (model, test) in folds]

    def _tokens(self, fold: int) -> np.ndarray:
        def job() -> Arrays:
            model, _ = self.experiment.fold_models(self.split)[fold]
            return {"tokens": np.array(self.experiment.outputs(model)[model.TOKEN])}

        artifacts = self.experiment.fold_artifacts(self.split, self.audit)
        return artifacts.arrays(("tokens", fold), job)["tokens"]

    def _utility(self, candidate: _Candidate) -> Estimate:
        """Return the metric on held-out people, as a mean over every outcome of the draw."""
        truth, problem = self.experiment.truth, self.split.problem
        expected = np.zeros(len(truth))
        for model, test, tokens in self._folds:
            scores = self.hardening.label_scores(model, candidate.vocabulary, truth[test])
            expected[test] = (candidate.probabilities(tokens[test]) * scores).sum(1)
        return self.hardening.mean_score(expected[problem.tested], problem.units[problem.tested])

    def _reported(self, candidate: _Candidate, count: int) -> Estimate:
        """Return the leakage from `count` releases, on draws that the search has not used."""
        return _worst(*(self._identity(candidate, draw)[0][count] for draw in _REPORTED_DRAWS))

    def _order(self, draw: int) -> np.ndarray:
        """Return which row's token stands in each row's place."""
        rows, random = self.audit.rows, np.random.default_rng([self.audit.seed, draw])
        order = np.arange(len(rows))
        if draw % 2:
            [whole] = [target.problem for target in self.audit.targets if target.name == IDENTITY]
            for run in runs_of_releases([rows[index] for index in whole.rows], whole):
                order[whole.rows[run]] = random.permutation(whole.rows[run])
        return order

    def _identity(self, candidate: _Candidate, draw: int) -> tuple[dict[int, Estimate], float]:
        """Return identity leakage by the number of releases seen, and the limit on it."""
        audit = replace(
            self.audit,
            rows=[replace(row, attrs={}) for row in self.audit.rows],
            attackers={"lookup": ATTACKERS["lookup"]},
            analyses=("repeated",),
            measures_risks=False,
        )
        (vocabulary, epsilon), order, units = candidate, self._order(draw), self.split.problem.units
        seen = [np.isin(units, units[~test]) for _, test, _ in self._folds]
        versions = [
            partial(vocabulary.publish, epsilon, tokens[order].copy, [audit.seed, draw, number])
            for number, (_, _, tokens) in enumerate(self._folds)
        ]
        artifacts = self.experiment.fold_artifacts(self.split, audit)
        artifacts = artifacts.also(tuple(vocabulary.merged.items()), epsilon, draw)
        leakage = audit.run([Surface("tried", versions, seen=seen)], artifacts.arrays, "")
        leak = leakage["tried"][IDENTITY]
        overall = Estimate(value=leak.value, interval=leak.interval)
        found = {1: _worst(overall, leak.unseen or overall)}
        if repeated := leak.analyses.get("repeated"):
            counts = [int(count) for count, _ in repeated.curves["strongest"]]
            for count, figure in zip(counts, repeated.figures.values(), strict=True):
                found[count] = _worst(figure, found.get(count, figure))
        return found, leak.limit

    def _summary(self, policy: Policy, limit: float, most_tested: int) -> str:
        wanted, (low, high) = self.audit.releases, policy.identity.interval
        sentences = [
            f"The output policy publishes one of {len(policy.labels)} {self.hardening.TOKEN_NOUN}, "
            f"at most every {policy.visit_s / policy.releases:g} s, with an epsilon of "
            f"{policy.epsilon:g} each and {policy.total_epsilon:g} in a visit of "
            f"{policy.visit_s:g} s.",
            self.hardening.UTILITY_SENTENCE.format(self.metric.number(policy.utility.value)),
            f"From one visit, an attacker tells who it is {policy.identity.value:.0%} of the time "
            f"({low:.0%} to {high:.0%}; without the policy, {policy.identity_without.value:.0%}).",
        ]
        if policy.identity.value > limit:
            sentences.append(f"That is over the limit of {limit:.0%}.")
        if policy.releases == most_tested < wanted:
            sentences.append(
                f"It allows {policy.releases} of the {wanted} releases asked for, "
                "since the audit tests no more than a group has rows, and at most 100."
            )
        return " ".join(sentences)


def _worst(*figures: Estimate) -> Estimate:
    return max(figures, key=lambda figure: figure.value)
