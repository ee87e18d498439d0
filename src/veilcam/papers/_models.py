"""The tables with a row for each model: III, IV and VI."""

from collections.abc import Mapping, Sequence

from veilcam.audit import IDENTITY
from veilcam.core.errors import InputError
from veilcam.formats import Estimate
from veilcam.papers import _reported as paper
from veilcam.papers._bench import Bench, Trial
from veilcam.papers._sheet import Sheet, shares
from veilcam.tasks.action.attacker import video_attacker

_LIGHT_MODELS = ("tsn", "tsm", "mspnet-small")
_FAMILY = (
    "The paper's figures are for its own model of the same family, pretrained and at 224 pixels."
)


def _models(bench: Bench) -> Sequence[str]:
    light = bench.options.recipe == "light"
    return bench.models or (_LIGHT_MODELS if light else paper.FULL_SIZE_MODELS)


def _of(figures: Mapping[tuple[str, str], tuple[float, ...]], trial: Trial) -> tuple[float, ...]:
    return paper.of_model(figures, trial.experiment.plan.model, trial.backbone)


def comparison(bench: Bench) -> Sheet:
    sheet = Sheet(
        "action accuracy with and without IFNS and CFSA",
        "model",
        shares("double", "single", "with IFNS and CFSA"),
        [_FAMILY],
    )
    detector = bench.options.detector
    trials = [
        (
            bench.trial(model=model) if detector else None,
            bench.trial(model=model, detector=None, without=("ifns",)),
            bench.trial(model=model, detector=None),
        )
        for model in _models(bench)
    ]
    for double, single, whole in trials:
        figures = [one.accuracy() if one else None for one in (double, single, whole)]
        sheet.add(whole.name, figures, _of(paper.COMPARISON, whole))
    if not (double := trials[0][0]):
        sheet.notes.append("Double is measured with --detector facebook/detr-resnet-50.")
        return sheet
    rates = {"through the optic": double}
    if bench.clear or bench.optic.simulated:
        rates["in clear footage"] = bench.trial("clean", bench.clear, model=_models(bench)[0])
    for where, trial in rates.items():
        rate = trial.experiment.detection_rate(trial.split)
        assert rate
        low, high = rate.interval
        sheet.notes.append(
            f"The detector finds a person in {rate.value:.1%} ({low:.0%} to {high:.0%}) "
            f"of the frames {where}."
        )
    return sheet


def leakage(bench: Bench) -> Sheet:
    targets = {target.name: target for target in bench.audit.targets}
    columns = ["identity" if name == IDENTITY else name for name in targets]
    sheet = Sheet(
        "action accuracy, and what each model learns of people as an attacker",
        "model",
        shares("action", *columns),
        [
            "Each attacker is trained on the residuals of IFNS. Leakage is balanced accuracy; the "
            "paper's is plain accuracy, which the commonest class sets.",
            *(
                f"{column}: {one.protocol}."
                for column, one in zip(columns, targets.values(), strict=True)
            ),
            _FAMILY,
        ],
    )
    if not targets:
        raise InputError(
            f"{bench.dataset.source}: has nothing to audit. Add `subject` or `attr_*`."
        )
    trials, rows = [bench.trial(model=model) for model in _models(bench)], len(bench.dataset.rows)
    for trial in trials:
        options = trial.experiment.options
        steps = {"steps": options.attacker_steps or options.steps}
        found = trial.leakage(dict([video_attacker(options.model_copy(update=steps), rows)]))
        names = ("action", IDENTITY, *paper.ATTRIBUTES)
        theirs = dict(zip(names, _of(paper.LEAKAGE, trial), strict=False))
        sheet.add(
            trial.name,
            [trial.accuracy(), *found.values()],
            [theirs.get(name) for name in ("action", *targets)],
        )
    for name, sensor in (("residuals", False), ("sensor's pictures", True)):
        found = trials[0].leakage(sensor=sensor)
        sheet.add(f"the audit's ladder, on the {name}", [None, *found.values()])
    sheet.add("guessing", [None, *(1 / one.problem.class_count for one in targets.values())])
    return sheet


def drop(bench: Bench) -> Sheet:
    if not (bench.clear or bench.optic.simulated):
        raise InputError("Table VI needs the footage without the optic too. Add --clear DATA.")
    sheet = Sheet(
        "the loss of action accuracy behind the optic, with IFNS and CFSA",
        "model",
        shares("clean", "behind the optic") | {"change": "change"},
        [_FAMILY],
    )
    pairs = [
        (bench.trial("clean", bench.clear, model=model), bench.trial(model=model))
        for model in _models(bench)
    ]
    for clean, covered in pairs:
        [before], [after] = clean.hits(), covered.hits()
        figures = clean.share(before), covered.share(after)
        change: Estimate | float = figures[1].value - figures[0].value
        if not bench.clear:  # only then are the rows the same
            change = covered.change(before, after)
        sheet.add(covered.name, [*figures, change], _of(paper.DROP, covered))
    return sheet
