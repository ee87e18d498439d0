"""The matched probes of Vimalkanth and Mitra: the same two classifiers on every surface."""

from dataclasses import replace

import numpy as np

from veilcam.audit._attack import attack, tally
from veilcam.audit._folds import Problem
from veilcam.audit._views import Views
from veilcam.audit.analyses._context import Context
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._networks import perceptrons
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.formats import Analysis

_SEEDS = 5


def probe_hits(views: Views, problem: Problem, seed: int) -> dict[str, np.ndarray]:
    """Return which rows each probe names rightly: "linear", "mlp" as a mean, and each of its seeds.

    Args:
        views: The surface, of which the probes read the plain view.
        problem: Its rows' classes and folds.
        seed: For the perceptrons' starts, batches and validation rows.
    """
    trained: list[Guess] = []

    def next_perceptron(enrolled: Enrolment) -> Guess:
        if not trained:
            trained.extend(perceptrons(enrolled, _SEEDS, early_stopping=True))
        return trained.pop(0)

    seeds = [f"mlp, seed {number + 1}" for number in range(_SEEDS)]
    attackers = dict.fromkeys(seeds, replace(ATTACKERS["mlp"], enrol=next_perceptron))
    attackers["linear"] = ATTACKERS["linear"]
    outcome = attack(Views.of_vectors(views.plain), problem, attackers, seed, nested=False)
    hits = dict(zip(outcome.attackers, outcome.ranks == 0, strict=True))
    by_seed = {name: hits[name] for name in seeds}
    return {"linear": hits["linear"], "mlp": np.mean(list(by_seed.values()), 0)} | by_seed


def probes(context: Context) -> Analysis:
    hits = probe_hits(context.views, context.problem, context.seed)
    return Analysis(
        title="Matched probes",
        summary="The same two probes on every surface, with pictures at 32 x 32. The linear probe "
        f"has no seed; the perceptron's figure is the mean of {_SEEDS}, each stopped early on its "
        "own tenth of the enrolment rows.",
        figures={name: tally(found, context.problem).estimate() for name, found in hits.items()},
    )
