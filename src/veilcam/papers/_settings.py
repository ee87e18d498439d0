"""The tables that vary the optic, the scene or the ablations of one model: V and VII to XII."""

from collections.abc import Mapping, Sequence
from typing import Any

from veilcam.audit import IDENTITY
from veilcam.core.shareable import shareable_spec
from veilcam.optics import create_optic
from veilcam.papers import _reported as paper
from veilcam.papers._bench import Bench, Trial
from veilcam.papers._sheet import Sheet, shares
from veilcam.study import run_study

_PAPER_FPS = 30


def _identity_notes(bench: Bench) -> list[str]:
    return [
        "Identity is the balanced accuracy of the audit's strongest attacker on the network's "
        f"input: {target.protocol}. Guessing gets {1 / target.problem.class_count:.1%}. IFNS is "
        "software, and does not protect the sensor's stream."
        for target in bench.audit.targets
        if target.name == IDENTITY
    ]


def _action_and_identity(
    bench: Bench, title: str, corner: str, rows: Mapping[str, tuple[Trial, Sequence[float]]]
) -> Sheet:
    sheet = Sheet(title, corner, shares("action", "identity"), _identity_notes(bench))
    for name, (trial, theirs) in rows.items():
        sheet.add(shareable_spec(name), [trial.accuracy(), trial.identity()], theirs)
    return sheet


def _of_the_film(bench: Bench, figures: tuple[float, ...]) -> tuple[float, ...]:
    """The paper's figures for ten layers of film, which must not stand under another optic."""
    film = create_optic("film:layers=10", seed=bench.options.seed)
    return figures if bench.optic.captured or bench.optic.key == film.key else ()


def optics(bench: Bench) -> Sheet:
    if not bench.clear:
        bench.need_clear_footage()
    clear = bench.clear or bench.dataset
    other = Bench(clear, "clean", [], bench.options, bench.out, bench.work, trials=bench.trials)
    rows: dict[str, tuple[Trial, Sequence[float]]] = {
        spec: (other.trial(spec, without=("ifns",)), one) for spec, one in paper.OPTICS.items()
    }
    bare = paper.OPTICS.get(bench.spec, _of_the_film(bench, paper.BARE))
    rows[bench.spec] = bench.trial(without=("ifns",)), bare
    rows[f"{bench.spec}, with IFNS and CFSA"] = bench.trial(), _of_the_film(bench, paper.WHOLE)
    return _action_and_identity(bench, "action and identity behind each optic", "optic", rows)


def attacks(bench: Bench) -> Sheet:
    bench.need_clear_footage()
    options: dict[str, Any] = {"attacks": True} | bench.options.model_dump(exclude_unset=True)
    out = bench.out / "table-vii"
    [setting] = run_study(bench.dataset.source, bench.spec, out=out, **options).settings
    sheet = Sheet(
        "reconstruction attacks",
        "pictures",
        {"SSIM": "number", "PSNR, dB": "number", **shares("action", "identity")},
        [f"The study behind it, with its report, is in {out.name}."],
    )
    for one in setting.attacks:
        quality = (one.quality.ssim, one.quality.psnr) if one.quality else (None, None)
        name = f"{one.level}: {one.name}" if one.level else one.name
        sheet.add(name, [*quality, one.accuracy, one.identity], paper.ATTACKS.get(one.name, ()))
    return sheet


def other_film(bench: Bench) -> Sheet:
    bench.need_clear_footage()
    trial = bench.trial()
    specs = [bench.spec, *(bench.options.test_on or paper.OTHER_FILM)]
    others = [bench.optic, *map(trial.experiment.other_optic, specs[1:])]
    sheet = Sheet(
        f"trained behind {shareable_spec(bench.spec)}, and tested behind other optics",
        "tested behind",
        shares("action", "identity"),
        [*_identity_notes(bench), "The attackers are trained behind the optic that they attack."],
    )
    theirs = {bench.spec: _of_the_film(bench, paper.WHOLE)} | paper.OTHER_FILM
    for spec, optic, hits in zip(specs, others, trial.hits(*others), strict=True):
        figures = [trial.share(hits), trial.identity(optic)]
        sheet.add(shareable_spec(spec), figures, theirs.get(spec, ()))
    return sheet


def conditions(bench: Bench) -> Sheet:
    every = tuple(bench.options.test_on or paper.CONDITIONS)
    trials = {
        "plain": bench.trial(align=False, augment=()),
        "aligned": bench.trial(align=True, augment=()),
        "augmented": bench.trial(align=False, augment=every),
        "both": bench.trial(align=True, augment=every),
    }
    sheet = Sheet(
        "action accuracy in simulated conditions",
        "condition",
        shares(*trials),
        [
            "Augmented models are also trained in every condition, as the paper's was. Aligned "
            "ones hold the frames still, and at one exposure, before IFNS."
        ],
    )
    others = [bench.optic, *map(trials["plain"].experiment.other_optic, every)]
    columns = [[trial.share(hits) for hits in trial.hits(*others)] for trial in trials.values()]
    theirs = {"as recorded": paper.STILL} | paper.CONDITIONS
    for name, *figures in zip(("as recorded", *every), *columns, strict=True):
        sheet.add(shareable_spec(name), figures, (None, None, theirs.get(name)))
    return sheet


def _without(bench: Bench, title: str, parts: Mapping[str, str]) -> Sheet:
    whole = bench.trial()
    rows: dict[str, tuple[Trial, Sequence[float]]] = {whole.name: (whole, paper.WHOLE)}
    for part, words in parts.items():
        if part not in whole.experiment.plan.without:
            trial = bench.trial(without=(*bench.options.without, part))
            rows[f"without {words}"] = trial, paper.WITHOUT.get(part, ())
    return _action_and_identity(bench, title, "model", rows)


def modules(bench: Bench) -> Sheet:
    parts = {"cfsa": "CFSA", "crop": "the crop", "ifns": "IFNS and CFSA"}
    sheet = _without(bench, "the worth of IFNS and CFSA", parts)
    if len(sheet.rows) > len(parts):
        sheet.notes.append("The crop follows the residuals, so it goes when IFNS does.")
    return sheet


def residuals(bench: Bench) -> Sheet:
    parts = {name: f"the {name} frame" for name in ("previous", "next", "mean")}
    return _without(bench, "the worth of each residual", parts)


def steps(bench: Bench) -> Sheet:
    rows = {
        str(count): (bench.trial(step_s=count / _PAPER_FPS), theirs)
        for count, theirs in paper.STEPS.items()
    }
    sheet = _action_and_identity(bench, "the step of IFNS", "step", rows)
    sheet.notes.append(f"A step is 1/{_PAPER_FPS} s, rounded to the footage's own frames.")
    return sheet
