"""Arrays and labels to leakage. The audit knows nothing of optics or models."""

from veilcam.audit._attack import attack, strongest
from veilcam.audit._folds import Problem, deal, numbered, people_units
from veilcam.audit._intervals import Tally
from veilcam.audit._ladder import Attacker, ladder
from veilcam.audit._surfaces import Arrays, Surface, audit_surfaces
from veilcam.audit._targets import Target, find_targets
from veilcam.audit._views import Views, spill

__all__ = [
    "Arrays",
    "Attacker",
    "Problem",
    "Surface",
    "Tally",
    "Target",
    "Views",
    "attack",
    "audit_surfaces",
    "deal",
    "find_targets",
    "ladder",
    "numbered",
    "people_units",
    "spill",
    "strongest",
]
