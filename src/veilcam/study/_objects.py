"""The objects that Python callers may give in place of names: optics and attackers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from veilcam.audit import Attacker, Audit, own_attackers, plan_audit
from veilcam.core.errors import InputError
from veilcam.core.setting_names import distinct_names
from veilcam.optics import Optic, OpticLike, resolve_optic
from veilcam.tasks.base.sensing import Sensing


def named_optics(optics: Iterable[OpticLike], seed: int, folder: Path = Path()) -> dict[str, Optic]:
    """Return each distinct optic by its name in the results. A spec's files are in `folder`."""
    resolved = [resolve_optic(optic, seed=seed, folder=folder) for optic in optics]
    # Two objects may have the same name, and two spellings of a spec the same key.
    distinct = {(name, optic.key): optic for optic, name in resolved}
    return dict(zip(distinct_names(name for name, _ in distinct), distinct.values(), strict=True))


def split_estimators(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Attacker]]:
    """Return the options with only names in `attackers`, and its estimators as attackers."""
    others = dict(options)
    given = others.pop("attackers", ())
    if isinstance(given, Mapping):
        return others, own_attackers(given)
    listed = given if isinstance(given, list | tuple) else [given]
    names = [attacker for attacker in listed if isinstance(attacker, str)]
    if names or ("attackers" in options and not listed):  # an empty list overrides a study file's
        others["attackers"] = names
    return others, own_attackers([attacker for attacker in listed if not isinstance(attacker, str)])


def audit_for(experiment: Sensing, estimators: Mapping[str, Attacker]) -> Audit:
    """Return the audit of the experiment's data, with its task's attackers and `estimators`."""
    attackers = experiment.extra_attackers()
    if twice := attackers.keys() & estimators.keys():
        raise InputError(f"attacker {min(twice)!r}: names a model and an estimator. Rename one.")
    return plan_audit(experiment.dataset, experiment.options, attackers={**attackers, **estimators})
