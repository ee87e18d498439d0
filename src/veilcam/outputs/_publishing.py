"""Apply an output policy: a coarser label, randomised response, and a rate limit."""

import math
from random import Random, SystemRandom

from veilcam.core.errors import InputError
from veilcam.formats import Policy


def truthful_probability(epsilon: float, labels: int) -> float:
    """Randomised response: the true label is e^epsilon times as likely as any one other."""
    return 1 / (1 + (labels - 1) * math.exp(-epsilon))


class Publisher:
    """Stands between one stream's labels or gaze tokens and whoever receives them."""

    def __init__(self, policy: Policy, random: Random | None = None) -> None:
        # Whoever could repeat the draws could undo them, so by default they have no seed.
        self.policy, self._random = policy, random or SystemRandom()
        self.epsilon_spent = 0.0
        self._due_s = -math.inf

    def publish(self, label: str, time_s: float) -> str | None:
        """What may be given out for the model's `label`; None while the rate limit holds."""
        if not time_s >= self._due_s:
            return None
        response = self._respond(label)
        self._due_s = time_s + self.policy.visit_s / self.policy.releases
        return response

    def _respond(self, label: str) -> str:
        policy = self.policy
        if label not in policy.merged:
            raise InputError(f"{label!r} is no label of this model. Pass on what `predict` gave.")
        self.epsilon_spent += policy.epsilon
        return responded(policy.merged[label], policy.labels, policy.epsilon, self._random)


def responded(label: str, labels: list[str], epsilon: float, random: Random) -> str:
    if random.random() < truthful_probability(epsilon, len(labels)):
        return label
    return random.choice([other for other in labels if other != label])


def untimed(policy: Policy, label: str) -> str:
    """One release outside any stream, so that no rate limit applies."""
    return Publisher(policy)._respond(label)


def required_policy(policy: Policy | None, model: object) -> Policy:
    if policy is None:
        raise InputError(
            f"{model}: has no output policy. Use the first model that `veilcam harden` lists."
        )
    return policy
