"""What an audit is set to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from veilcam.audit._limit import Limit
from veilcam.audit._targets import Target, find_targets, target_names
from veilcam.audit.attackers._attacker import Attacker
from veilcam.core.keys import key
from veilcam.data import Row
from veilcam.formats import Protocol


@dataclass(frozen=True)
class AuditSetup:
    """The rows, and how they are attacked."""

    rows: Sequence[Row]
    attackers: Mapping[str, Attacker]
    limit: Limit = field(default_factory=Limit)
    seed: int = 0
    protocol: Protocol = "groups"
    analyses: Sequence[str] = ()
    nuisance: np.ndarray | None = None  # by default, six numbers from the first images
    releases: int = 25  # of one person, for the risk of repeated release
    measures_risks: bool = True

    @cached_property
    def targets(self) -> list[Target]:
        return find_targets(self.rows, self.seed, self.protocol)

    @property
    def not_measured(self) -> list[str]:
        measured = {target.name for target in self.targets}
        return [name for name in target_names(self.rows) if name not in measured]

    @cached_property
    def key(self) -> str:
        """Changes with anything that the attacks, though not the verdicts, depend on."""
        rows = [
            (row.subject, row.group, row.label, row.recording, row.time, row.attrs)
            for row in self.rows
        ]
        nuisance = None if self.nuisance is None else self.nuisance.tobytes()
        attackers = [(name, attacker.settings) for name, attacker in self.attackers.items()]
        return key(rows, attackers, self.seed, self.protocol, nuisance)
