"""Arrays and labels to leakage. The audit knows nothing of optics or models."""

from veilcam.audit._analyses import chosen_analyses
from veilcam.audit._attack import attack, strongest, tally
from veilcam.audit._context import Load, Variant
from veilcam.audit._enrolment import Enrolment, Guess
from veilcam.audit._folds import Problem, deal, numbered, people_units
from veilcam.audit._hooks import layer_outputs
from veilcam.audit._intervals import Tally
from veilcam.audit._ladder import ATTACKERS, Attacker, describe, ladder
from veilcam.audit._protocols import Protocol
from veilcam.audit._repeated import runs_of_releases
from veilcam.audit._surfaces import Arrays, Audit, Remember, Surface
from veilcam.audit._targets import IDENTITY, find_targets
from veilcam.audit._views import Views

__all__ = [
    "ATTACKERS",
    "IDENTITY",
    "Arrays",
    "Attacker",
    "Audit",
    "Enrolment",
    "Guess",
    "Load",
    "Problem",
    "Protocol",
    "Remember",
    "Surface",
    "Tally",
    "Variant",
    "Views",
    "attack",
    "chosen_analyses",
    "deal",
    "describe",
    "find_targets",
    "ladder",
    "layer_outputs",
    "numbered",
    "people_units",
    "runs_of_releases",
    "strongest",
    "tally",
]
