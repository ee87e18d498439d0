"""The table of Vimalkanth and Mitra: identity at each level of a lensless gaze system."""

from dataclasses import replace
from functools import partial

import numpy as np

from veilcam.audit import IDENTITY, Problem, Views, estimate_with_rows, probe_hits
from veilcam.core.errors import InputError
from veilcam.formats import Estimate, Setting
from veilcam.optics import Optic
from veilcam.papers._draft import TableDraft, fractions
from veilcam.papers._plan import TablePlan
from veilcam.results import difference
from veilcam.study import Comparison
from veilcam.tasks.gaze.experiment import GazeExperiment
from veilcam.tasks.gaze.levels import LEVELS

_PROBES = ("linear", "mlp")
# The paper's figures in per cent, which are those of its perceptron, in the order of the rows.
_CLEAR, _LENSLESS, _DIFFERENCE = 97.7, 96.7, 0.96
_LEARNED = {
    "embedding": 94.3,
    "separate-8": 77.5,
    "pca-8": 93.2,
    "bottleneck-8": 91.8,
    "gaze": 72.6,
    "gaze-residual": 62.1,
    "token": 38.1,
}
_RELEASES, _OF_RELEASES = 25, 39.9  # the paper's run of tokens, and its figure


def levels(plan: TablePlan) -> TableDraft:
    if not plan.optic.simulated or plan.optic.captured:
        raise InputError(
            "The gaze table compares eyes with and without an optic. Give clear pictures as DATA, "
            "and an optic to simulate, such as --optic psf:file=PATH."
        )
    analyses = tuple(dict.fromkeys((*plan.options.analyses, "probes", "repeated")))
    options = plan.options.model_copy(update={"analyses": analyses})
    experiment = GazeExperiment(plan.dataset, plan.spec, plan.optic, options, plan.artifacts)
    out = plan.out / "table-gaze"
    called = replace(plan.invocation, out=None)  # the table's own script repeats it
    study = plan.study = Comparison(plan.dataset, [experiment], out, called, plan.estimators)
    target = next((target for target in study.audit.targets if target.name == IDENTITY), None)
    if target is None:
        raise InputError(
            f"{plan.dataset.source}: identity cannot be measured. Add a `subject` column, with at "
            "least two people who each appear in two groups."
        )
    draft = TableDraft(
        "identity at each level of a gaze system",
        "level",
        fractions("linear probe", "MLP probe", "strongest attacker")
        | {"gaze error, deg": "number"},
        [
            f"Identity is balanced accuracy: {target.protocol}. Guessing gets "
            f"{1 / target.problem.class_count:.1%}. The strongest attacker is the audit's, which "
            "may also read the surfaces that are computed from a level.",
            "L0 minus L1 is paired by row, and its interval counts people. The paper's, -0.18 to "
            "1.84, counts the seeds of its probe. Neither is a test of equivalence.",
            "The rows without a level are the paper's controls. L3 stands in for its GSPL. L6 is "
            f"the longest run of tokens, up to the paper's {_RELEASES}, that fits in a group.",
            f"The study behind it, with its report, is in {out.name}.",
        ],
        source="The levels of Vimalkanth and Mitra",
    )

    probed = partial(_probed, experiment, study.audit.key, target.problem)
    plan.jobs += [partial(probed, optic) for optic in (experiment.clear_optic, plan.optic)]

    def fill_rows() -> None:
        setting = study.measured[0].setting
        sensor = setting.leakage["sensor"][IDENTITY]
        assert sensor.clear
        clear = [*probed(experiment.clear_optic), sensor.clear]
        lensless = [*probed(plan.optic), sensor]
        draft.fill("L0: no optic", clear, (None, _CLEAR))
        draft.fill(_row_name("sensor"), lensless, (None, _LENSLESS))
        draft.fill("L0 minus L1", list(map(difference, clear, lensless)), (None, _DIFFERENCE))
        _fill_learned(draft, setting)

    draft.pending.append(fill_rows)
    return draft


def _probed(
    experiment: GazeExperiment, audit_key: str, problem: Problem, optic: Optic
) -> list[Estimate]:
    """Return each probe's figure behind `optic`, with the results of its rows for pairing."""

    def job() -> dict[str, np.ndarray]:
        hits = probe_hits(Views(experiment.sensor_through(optic)), problem, experiment.options.seed)
        return {name: hits[name] for name in _PROBES}

    hits = experiment.artifacts.also(audit_key, optic.key).arrays(("probes",), job)
    return [estimate_with_rows(hits[name].astype(float), problem) for name in _PROBES]


def _fill_learned(draft: TableDraft, setting: Setting) -> None:
    assert setting.utility
    for surface, reported in _LEARNED.items():
        leak = setting.leakage[surface][IDENTITY]
        probes = [leak.analyses["probes"].figures[name] for name in _PROBES]
        error = setting.utility.by_surface.get(surface)
        draft.fill(_row_name(surface), [*probes, leak, error], (None, reported))
    repeated = setting.leakage["token"][IDENTITY].analyses.get("repeated")
    runs = {int(name.split()[0]): name for name in (repeated.figures if repeated else ())}
    count = max((count for count in runs if count <= _RELEASES), default=1)
    if repeated and count > 1:
        reported_run = (None, None, _OF_RELEASES if count == _RELEASES else None)
        draft.fill(f"L6: {runs[count]}", [None, None, repeated.figures[runs[count]]], reported_run)
    else:
        draft.fill("L6: several releases", [], ())
        draft.notes.append("L6 is not measured: it takes several rows of a person in one group.")


def _row_name(surface: str) -> str:
    return f"{LEVELS[surface]}: {surface}" if surface in LEVELS else surface
