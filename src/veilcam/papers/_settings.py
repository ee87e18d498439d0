"""The tables that vary the optic, the scene or the ablations of one model: V and VII to XII."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from veilcam.audit import IDENTITY
from veilcam.optics import create_optic
from veilcam.papers import _reported as paper
from veilcam.papers._configuration import Configuration
from veilcam.papers._draft import TableDraft, fractions
from veilcam.papers._plan import TablePlan
from veilcam.study import Comparison

_PAPER_FPS = 30


def _identity_notes(plan: TablePlan, surface: str = "the network's input") -> list[str]:
    return [
        f"Identity is the balanced accuracy of the audit's strongest attacker on {surface}: "
        f"{target.protocol}. Guessing gets {1 / target.problem.class_count:.1%}. IFNS is "
        "software, and does not protect the sensor's stream."
        for target in plan.configurations[-1].audit.targets
        if target.name == IDENTITY
    ]


def _action_and_identity(
    plan: TablePlan,
    title: str,
    corner: str,
    rows: Mapping[str, tuple[Configuration, Sequence[float]]],
) -> TableDraft:
    draft = TableDraft(title, corner, fractions("action", "identity"), _identity_notes(plan))
    for name, (config, reported) in rows.items():
        draft.add(name, [config.accuracy(), config.identity()], reported)
    return draft


def _of_the_film(plan: TablePlan, figures: tuple[float, ...]) -> tuple[float, ...]:
    """The paper's figures for ten layers of film, which must not stand under another optic."""
    film = create_optic("film:layers=10", seed=plan.options.seed)
    return figures if plan.optic.captured or plan.optic.key == film.key else ()


def optics(plan: TablePlan) -> TableDraft:
    if not plan.clear:
        plan.need_clear_footage()
    rivals = {spec: plan.add(spec) for spec in paper.OPTICS if spec != plan.spec}
    bare, whole = plan.add(without=("ifns",)), plan.add()
    draft = TableDraft(
        "action and identity behind each optic",
        "optic",
        fractions("action", "identity"),
        [
            "As in the paper, action is measured with IFNS and CFSA, except in the row "
            f"{plan.spec}. Identity is read from the sensor, except in the last row, where it is "
            "read from the residuals: compare the optics on the other rows.",
            *_identity_notes(plan, "the sensor or the residuals"),
        ],
    )
    for spec, config in rivals.items():
        draft.add(spec, [config.accuracy(), config.identity(on_sensor=True)], paper.OPTICS[spec])
    as_rival = paper.OPTICS.get(plan.spec)
    for name, config, reported in [
        (plan.spec, bare, (None, as_rival[1]) if as_rival else _of_the_film(plan, paper.BARE)),
        (
            f"{plan.spec}, with IFNS and CFSA",
            whole,
            as_rival[:1] if as_rival else _of_the_film(plan, paper.WHOLE),
        ),
    ]:
        draft.add(name, [config.accuracy(), config.identity()], reported)
    return draft


def attacks(plan: TablePlan) -> TableDraft:
    plan.need_clear_footage()
    unset = "attacks" not in plan.options.model_fields_set
    experiment = plan.experiment(attacks=unset or plan.options.attacks)
    out = plan.out / "table-vii"
    called = replace(plan.invocation, out=None)  # the table's own script repeats it
    study = plan.study = Comparison(plan.dataset, [experiment], out, called, plan.estimators)
    draft = TableDraft(
        "reconstruction attacks",
        "pictures",
        {"SSIM": "number", "PSNR, dB": "number", **fractions("action", "identity")},
        [f"The study behind it, with its report, is in {out.name}."],
    )

    def fill_rows() -> None:
        for row in study.measured[0].setting.attacks:
            quality = (row.quality.ssim, row.quality.psnr) if row.quality else (None, None)
            name = f"{row.level}: {row.name}" if row.level else row.name
            cells = [*quality, row.accuracy, row.identity]
            # The paper's network stands beside ours whatever its size or steps.
            known_as = re.sub(r"^paired:\S*", "paired", row.name)
            draft.fill(name, cells, paper.ATTACKS.get(known_as, ()))
            if row.name.partition(":")[0] == "paired" and not row.tested_on:
                draft.notes.append(f"{name} is {row.description}.")

    draft.pending.append(fill_rows)
    return draft


def other_film(plan: TablePlan) -> TableDraft:
    plan.need_clear_footage()
    config = plan.add(test_on=tuple(plan.options.test_on or paper.OTHER_FILM))
    draft = TableDraft(
        f"trained behind {plan.spec}, and tested behind other optics",
        "tested behind",
        fractions("action", "identity"),
        [*_identity_notes(plan), "The attackers are trained behind the optic that they attack."],
    )
    reported = {plan.spec: _of_the_film(plan, paper.WHOLE)} | paper.OTHER_FILM
    for name, optic in [(plan.spec, plan.optic), *config.experiment.test_on.items()]:
        draft.add(name, [config.accuracy(optic), config.identity(optic)], reported.get(name, ()))
    return draft


def conditions(plan: TablePlan) -> TableDraft:
    every = tuple(plan.options.test_on or paper.CONDITIONS)
    configs = {
        name: plan.add(align=align, augment=augment, test_on=every)
        for name, align, augment in [
            ("plain", False, ()),
            ("aligned", True, ()),
            ("augmented", False, every),
            ("both", True, every),
        ]
    }
    draft = TableDraft(
        "action accuracy in simulated conditions",
        "condition",
        fractions(*configs),
        [
            "Augmented models are also trained in every condition, as the paper's was. Aligned "
            "ones hold the frames still, and at one exposure, before IFNS."
        ],
    )
    reported = {"as recorded": paper.STILL} | paper.CONDITIONS
    for name, optic in [("as recorded", plan.optic), *configs["plain"].experiment.test_on.items()]:
        cells = [config.accuracy(optic) for config in configs.values()]
        draft.add(name, cells, (None, None, reported.get(name)))
    return draft


def _without(plan: TablePlan, title: str, parts: Mapping[str, str]) -> TableDraft:
    whole = plan.add()
    rows: dict[str, tuple[Configuration, Sequence[float]]] = {whole.name: (whole, paper.WHOLE)}
    for part, words in parts.items():
        if part not in whole.experiment.plan.without:
            config = plan.add(without=(*plan.options.without, part))
            rows[f"without {words}"] = config, paper.WITHOUT.get(part, ())
    return _action_and_identity(plan, title, "model", rows)


def modules(plan: TablePlan) -> TableDraft:
    parts = {"cfsa": "CFSA", "crop": "the crop", "ifns": "IFNS and CFSA"}
    draft = _without(plan, "the worth of IFNS and CFSA", parts)
    if len(plan.configurations) > len(parts):
        draft.notes.append("The crop follows the residuals, so it goes when IFNS does.")
    return draft


def residuals(plan: TablePlan) -> TableDraft:
    parts = {name: f"the {name} frame" for name in ("previous", "next", "mean")}
    return _without(plan, "the worth of each residual", parts)


def steps(plan: TablePlan) -> TableDraft:
    rows = {
        str(count): (plan.add(step_s=count / _PAPER_FPS), reported)
        for count, reported in paper.STEPS.items()
    }
    draft = _action_and_identity(plan, "the step of IFNS", "step", rows)
    draft.notes.append(f"A step is 1/{_PAPER_FPS} s, rounded to the footage's own frames.")
    return draft
