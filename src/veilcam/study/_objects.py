"""The objects that Python callers may give in place of names: optics and attackers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from veilcam.audit import Attacker, Audit, own_attackers, plan_audit
from veilcam.core.errors import InputError
from veilcam.core.setting_names import distinct_names
from veilcam.optics import Optic, OpticLike, resolve_optic, warn_of_other_sensors, with_sensor
from veilcam.tasks import StudyOptions
from veilcam.tasks.base.sensing import Sensing


def named_optics(
    optics: Iterable[OpticLike], options: StudyOptions, folder: Path = Path()
) -> dict[str, Optic]:
    """Return each distinct optic, with the study's sensor, by its name in the results.

    Args:
        optics: As the user gave them.
        options: They hold the seed and the sensor.
        folder: What the files that a spec names are relative to.
    """
    resolved = [resolve_optic(optic, seed=options.seed, folder=folder) for optic in optics]
    resolved = [(with_sensor(optic, options.sensor), name) for optic, name in resolved]
    # Two objects may have the same name, and two spellings of a spec the same key.
    distinct = {(name, optic.key): optic for optic, name in resolved}
    named = dict(zip(distinct_names(name for name, _ in distinct), distinct.values(), strict=True))
    warn_of_other_sensors(named, options.sensor)
    return named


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
    attackers = {**experiment.faces.attackers, **experiment.extra_attackers()}
    if twice := attackers.keys() & estimators.keys():
        raise InputError(f"attacker {min(twice)!r}: names a model and an estimator. Rename one.")
    return plan_audit(experiment.dataset, experiment.options, attackers={**attackers, **estimators})
