"""The tables with a row for each model: III, IV and VI."""

from collections.abc import Mapping, Sequence

from veilcam.audit import IDENTITY
from veilcam.core.errors import InputError
from veilcam.papers import _reported as paper
from veilcam.papers._configuration import Configuration
from veilcam.papers._draft import TableDraft, fractions
from veilcam.papers._plan import TablePlan
from veilcam.tasks.action.attacker import video_attacker

_LIGHT_MODELS = ("tsn", "tsm", "mspnet-small")
_FAMILY = (
    "The paper's figures are for its own model of the same family, pretrained and at 224 pixels."
)


def _models(plan: TablePlan, figures: Mapping[tuple[str, str], object]) -> Sequence[str]:
    """Return the models that were named or, at full size, those that the paper's table has."""
    if plan.models or not plan.options.full_size:
        return plan.models or _LIGHT_MODELS
    families = {family for family, _ in figures}
    return [model for model in paper.FULL_SIZE_MODELS if model.partition(":")[0] in families]


def _add_missing_models(
    draft: TableDraft, plan: TablePlan, table: str, columns: Sequence[int | None] = (0, 1, 2)
) -> None:
    """Say which of the paper's models are missing, and why. The whole table gets their rows.

    `columns` gives the place of each column among the paper's figures.
    """
    for name, (reason, figures) in paper.NOT_OFFERED.items():
        if table in figures:
            draft.notes.append(f"The paper's {name} is not offered: {reason}.")
            if plan.options.full_size and not plan.models:
                reported = [None if place is None else figures[table][place] for place in columns]
                draft.add(f"{name} (not offered)", [], reported)


def _of(
    figures: Mapping[tuple[str, str], tuple[float, ...]], config: Configuration
) -> tuple[float, ...]:
    return paper.of_model(figures, config.experiment.plan.model, config.backbone)


def comparison(plan: TablePlan) -> TableDraft:
    draft = TableDraft(
        "action accuracy with and without IFNS and CFSA",
        "model",
        fractions("double", "single", "with IFNS and CFSA"),
        [_FAMILY],
    )
    detector, models = plan.options.detector, _models(plan, paper.COMPARISON)
    configs = [
        (
            plan.add(model=model) if detector else None,
            plan.add(model=model, detector=None, without=("ifns",)),
            plan.add(model=model, detector=None),
        )
        for model in models
    ]
    for double, single, whole in configs:
        figures = [double.accuracy() if double else None, single.accuracy(), whole.accuracy()]
        draft.add(whole.name, figures, _of(paper.COMPARISON, whole))
    _add_missing_models(draft, plan, "III")
    if not (double := configs[0][0]):
        draft.notes.append("Double is measured with --detector facebook/detr-resnet-50.")
        return draft
    rates = {"through the optic": double}
    if plan.clear or plan.optic.simulated:
        rates["in clear footage"] = plan.add("clean", model=models[0])

    def note_detection_rates() -> None:
        for where, config in rates.items():
            rate = config.experiment.detection_rate(config.split)
            assert rate
            low, high = rate.interval
            draft.notes.append(
                f"The detector finds a person in {rate.value:.1%} ({low:.0%} to {high:.0%}) "
                f"of the frames {where}."
            )

    draft.pending.append(note_detection_rates)
    return draft


def leakage(plan: TablePlan) -> TableDraft:
    configs = [plan.add(model=model) for model in _models(plan, paper.LEAKAGE)]
    targets = {target.name: target for target in configs[0].audit.targets}
    columns = ["identity" if name == IDENTITY else name for name in targets]
    draft = TableDraft(
        "action accuracy, and what each model learns of people as an attacker",
        "model",
        fractions("action", *columns),
        [
            "Each attacker is trained on the residuals of IFNS. Leakage is balanced accuracy; the "
            "paper's is plain accuracy, which the commonest class sets.",
            *(
                f"{column}: {target.protocol}."
                for column, target in zip(columns, targets.values(), strict=True)
            ),
            _FAMILY,
        ],
    )
    if not targets:
        raise InputError(f"{plan.dataset.source}: has nothing to audit. Add `subject` or `attr_*`.")
    names = ("action", IDENTITY, *paper.ATTRIBUTES)
    for config in configs:
        options = config.experiment.options
        steps = {"steps": options.attacker_steps or options.steps}
        attacker = video_attacker(options.model_copy(update=steps), len(plan.dataset.rows))
        reported = dict(zip(names, _of(paper.LEAKAGE, config), strict=False))
        draft.add(
            config.name,
            [config.accuracy(), *config.leakage(dict([attacker]))],
            [reported.get(name) for name in ("action", *targets)],
        )
    places = [names.index(name) if name in names else None for name in ("action", *targets)]
    _add_missing_models(draft, plan, "IV", places)
    for name, on_sensor in (("residuals", False), ("sensor's pictures", True)):
        leaks = configs[0].leakage(on_sensor=on_sensor)
        draft.add(f"the audit's ladder, on the {name}", [None, *leaks])
    draft.add("guessing", [None, *(1 / target.problem.class_count for target in targets.values())])
    return draft


def drop(plan: TablePlan) -> TableDraft:
    if not (plan.clear or plan.optic.simulated):
        raise InputError("Table VI needs the footage without the optic too. Add --clear DATA.")
    draft = TableDraft(
        "the loss of action accuracy behind the optic, with IFNS and CFSA",
        "model",
        fractions("clean", "behind the optic") | {"change": "change"},
        [_FAMILY],
    )
    for model in _models(plan, paper.DROP):
        clean, covered = plan.add("clean", model=model), plan.add(model=model)
        cells = [clean.accuracy(), covered.accuracy(), covered.change_from(clean)]
        draft.add(covered.name, cells, _of(paper.DROP, covered))
    _add_missing_models(draft, plan, "VI")
    return draft
