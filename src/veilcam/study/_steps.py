"""The steps of a study: plan the folds, measure a setting, write everything out."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from veilcam.audit import Audit, describe, plan_audit
from veilcam.core.errors import InputError, Notice
from veilcam.data import Dataset
from veilcam.formats import Method, Preview, Results, Setting
from veilcam.outputs import PRIVATE_WARNINGS, write_private_warnings
from veilcam.report import write_study_report
from veilcam.study._gallery import Galleries
from veilcam.study._output import REPORT, RESULTS
from veilcam.study._pictures import PictureStudy
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split, split_for_utility


class Measured(NamedTuple):
    setting: Setting
    model: Model[Any] | None
    previews: dict[str, Preview]


def plan_study(dataset: Dataset, sensing: Sensing) -> tuple[Split | None, Audit]:
    """The folds, if there is a model to test, and the audit that every optic shares."""
    options, split = sensing.options, None
    if isinstance(sensing, Experiment):
        split = split_for_utility(dataset, sensing.strata, sensing.options.folds, options.seed)
        sensing.check(split)
    audit = plan_audit(dataset, options, attackers=sensing.extra_attackers())
    # Looking at the targets says what cannot be audited before the long work.
    if not audit.targets and split is None:
        raise InputError(
            f"{dataset.source}: nothing to audit. Identity takes at least two people who each "
            "appear in two groups."
        )
    return split, audit


def measure_setting(
    study: PictureStudy, split: Split | None, audit: Audit, galleries: Galleries | None, folder: str
) -> Measured:
    sensing, model = study.sensing, None
    if split and isinstance(sensing, Experiment):
        model, attacks = sensing.measure(split, audit, study)
        leakage = model.settings.leakage
    else:
        work = sensing.audit_work(audit)
        leakage, attacks = study.audit(audit, [sensing.sensor_surface()], work, lambda *_: None)
    setting = Setting(
        optic=sensing.spec,
        model=folder if model else None,
        simulated=sensing.optic.simulated,
        hides_detail=sensing.hides_detail,
        utility=model.settings.utility if model else None,
        leakage=leakage,
        identity="measured" if "subject" in leakage.get("sensor", {}) else "not measured",
        quality=study.quality(),
        attacks=attacks,
    )
    if galleries:
        setting = galleries.added_to(setting, study)
    return Measured(setting, model, study.previews(model))


def method_of(
    sensing: Sensing, settings: Sequence[Setting], split: Split | None, audit: Audit, device: str
) -> Method:
    options, trained = sensing.options, sensing.method_details()
    if split:
        trained |= {"folds": len(split.problem.test_folds), "protocol": split.protocol}
    return Method(
        version=version("veilcam"),
        seed=options.seed,
        working_size=sensing.shape.working_size,
        max_advantage=options.max_advantage,
        attackers=describe(audit.attackers, [setting.leakage for setting in settings]),
        device=device,
        **trained,
        **options.model_dump(include={"min_accuracy", "max_degrees"}),
    )


def write_study(
    draft: Path,
    results: Results,
    found: Sequence[Measured],
    studies: Sequence[PictureStudy] = (),
    notices: Sequence[Notice] = (),
) -> None:
    """Fill the draft of the output from `claimed`. `studies` give the pictures of their attacks."""
    write_private_warnings(draft / PRIVATE_WARNINGS, notices)
    previews = {measured.setting.name: measured.previews for measured in found}
    strips = {study.sensing.spec: study.strips() for study in studies}
    for measured in found:
        if measured.model and measured.setting.model:
            measured.model.write(draft / measured.setting.model)
    results.save(draft / RESULTS)
    write_study_report(results, previews, draft / REPORT, strips=strips)
