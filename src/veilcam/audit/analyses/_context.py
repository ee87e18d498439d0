"""What a further analysis of one surface has to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.audit._attack import attack, strongest, tally
from veilcam.audit._folds import Problem
from veilcam.audit._surface import Surface
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.data import Row
from veilcam.formats import Estimate

# Analyses run many attacks, so they use only the quickest attackers.
QUICK = {
    name: ATTACKERS[name] for name in ("linear", "pca-lda", "nearest", "lookup", "column", "digits")
}


@dataclass(frozen=True)
class Context:
    views: Views
    rows: Sequence[Row]
    problem: Problem  # identity, under the audit's own protocol
    seed: int
    nuisance: Callable[[], np.ndarray | None]  # a row of numbers for each row
    surface: Surface

    def figure(
        self,
        views: Views | None = None,
        problem: Problem | None = None,
        attackers: Mapping[str, Attacker] = QUICK,
        tested_on: Views | None = None,
    ) -> Estimate:
        """Balanced accuracy of the attacker chosen on enrolment rows."""
        problem = problem or self.problem
        outcome = attack(views or self.views, problem, attackers, self.seed, tested_on=tested_on)
        return tally(strongest([outcome], problem)[0] == 0, problem).estimate()
