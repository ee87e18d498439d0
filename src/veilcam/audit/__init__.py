"""From arrays and labels to leakage. The audit knows nothing of optics or models.

`Audit.run` splits the rows into folds for each target (`_targets`), offers each surface in several
forms (`_views`), trains the attackers on them (`_attack`), and measures the further `risks`.
`_findings` turns that `_evidence` into figures, `_guards` decides what has earned a pass, and
`_conclude` lets leakage flow upstream.
"""

from veilcam.audit._attack import attack, best_single, strongest, tally
from veilcam.audit._audit import Audit
from veilcam.audit._batches import BATCH_ROWS, in_batches
from veilcam.audit._bundles import runs_of_releases
from veilcam.audit._cost import MAX_ENROLLED_VALUES, attack_work
from veilcam.audit._faces import frames_of, holds_images
from veilcam.audit._findings import estimate_with_rows
from veilcam.audit._folds import Problem, deal, numbered, people_units
from veilcam.audit._given_controls import with_clear_inputs
from veilcam.audit._guards import shuffled_control
from veilcam.audit._hooks import run_module, unknown_layer
from veilcam.audit._inputs import Inputs, as_clips
from veilcam.audit._intervals import CONTROL_CONFIDENCE, Tally
from veilcam.audit._limit import Limit, verdict_of
from veilcam.audit._model_run import ModuleRun, run_batches
from veilcam.audit._plan import plan_audit
from veilcam.audit._power import linkability_reach, target_reach
from veilcam.audit._remember import BY_KEY, BY_VALUES, Arrays, Remember, prefixed
from veilcam.audit._surface import ControlName, Faces, ImageControl, Load, Surface, Variant
from veilcam.audit._targets import IDENTITY, Target
from veilcam.audit._trainings import Training, video_trainings
from veilcam.audit._views import Views
from veilcam.audit._workload import attack_slowness, example_views, surface_work, view_seconds
from veilcam.audit.analyses._probes import probe_hits
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._faces import face_attackers
from veilcam.audit.attackers._probes import class_means
from veilcam.audit.attackers._suite import (
    ATTACKERS,
    ENSEMBLE,
    ENSEMBLE_DESCRIPTION,
    Estimators,
    attacker_suite,
    describe,
    own_attackers,
)
from veilcam.audit.risks._inversion import rebuilt_preview
