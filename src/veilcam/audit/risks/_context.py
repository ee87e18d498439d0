"""What the measure of a risk has to work with."""

from collections.abc import Sequence
from dataclasses import dataclass

from veilcam.audit._surface import Surface
from veilcam.audit._targets import Target
from veilcam.audit._views import Views
from veilcam.data import Row


@dataclass(frozen=True)
class RiskContext:
    surface: Surface
    views: Views  # of one version of it
    rows: Sequence[Row]
    identity: Target | None  # None if no person can be both enrolled and tested
    seed: int
