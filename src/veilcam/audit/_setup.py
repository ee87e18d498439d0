"""What an audit is set to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from veilcam.audit._limit import Limit
from veilcam.audit._remember import BY_VALUES
from veilcam.audit._surface import Surface
from veilcam.audit._targets import Target, find_targets, target_names
from veilcam.audit.attackers._attacker import Attacker
from veilcam.core.keys import key
from veilcam.data import Row
from veilcam.formats import Protocol

_PRELIMINARY = "This quick study is preliminary, and tries too few attackers to pass anything."
_WITH_OWN_ATTACKERS = ("risk", "releases")  # work that does not depend on the suite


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
    preliminary: bool = False  # its attackers are too few for anything to pass

    @cached_property
    def targets(self) -> list[Target]:
        return find_targets(self.rows, self.seed, self.protocol)

    @property
    def not_measured(self) -> list[str]:
        measured = {target.name for target in self.targets}
        return [name for name in target_names(self.rows) if name not in measured]

    @property
    def doubts(self) -> list[str]:
        """Why a failed attack would show nothing, on any surface."""
        return [_PRELIMINARY] * self.preliminary

    @cached_property
    def rows_key(self) -> str:
        """Changes with the rows and their folds, whoever attacks them."""
        rows = [
            (row.subject, row.group, row.label, row.recording, row.time, row.attrs)
            for row in self.rows
        ]
        return key(rows, self.seed, self.protocol)

    def name_of(self, surface: Surface, version: int, *work: object) -> tuple[object, ...]:
        """Return the name under which work on a surface is remembered. It starts with a target."""
        is_fixed = surface.values_key and not (surface.seen or surface.per_version)
        if is_fixed and any(kind in work[1:2] for kind in _WITH_OWN_ATTACKERS):
            return BY_VALUES, surface.values_key, self.rows_key, *work
        return surface.name, version, *work

    @cached_property
    def key(self) -> str:
        """Changes with anything that the attacks, though not the verdicts, depend on."""
        nuisance = None if self.nuisance is None else self.nuisance.tobytes()
        attackers = [(name, attacker.settings) for name, attacker in self.attackers.items()]
        return key(self.rows_key, attackers, nuisance)
