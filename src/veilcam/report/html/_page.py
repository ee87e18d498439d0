"""Fills the templates and writes the page."""

import re
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from veilcam.core.files import write_text
from veilcam.formats import AuditResults, Leak, Leakage, Preview, Results, Verdict
from veilcam.report import _wording
from veilcam.report._attacks import attack_table
from veilcam.report._galleries import gallery_details, gallery_key, gallery_tables
from veilcam.report._metric import goal_of, utilities_of
from veilcam.report._questions import QUESTION_COLUMNS, QUESTIONS_KEY, question_rows
from veilcam.report._sweeps import sweeps_of
from veilcam.report._warnings import MOST_SHOWN, files_key, grouped_warnings
from veilcam.report.html._grid import audit_grid, study_grids
from veilcam.report.html._preview import draw
from veilcam.report.plots._analyses import cards_of
from veilcam.report.plots._confusion import confusion_of
from veilcam.report.plots._frontier import frontier_panels


def write_study_report(
    results: Results,
    previews: dict[str, dict[str, Preview]],
    path: Path,
    *,
    strips: Mapping[str, Mapping[str, Preview]] = {},
) -> None:
    """Write a study as one offline page.

    Args:
        results: What the study found.
        previews: A setting's name -> surface -> example.
        path: The file to write.
        strips: A setting's name -> the name of one of its `attacks` -> up to four pictures.
    """
    goal, sweeps = goal_of(results), sweeps_of([setting.name for setting in results.settings])
    drawings = {
        setting.name: {
            surface: draw(surface, preview, setting.utility.labels if setting.utility else [])
            for surface, preview in previews[setting.name].items()
        }
        for setting in results.settings
        if previews.get(setting.name)
    }
    page = _render(
        "study.html",
        results=results,
        about=next((s for s in results.settings if s.name == results.answer.about), None),
        metric=goal and goal.metric,
        goal=goal,
        glosses=_wording.glosses(results.task),
        release_lists=_wording.release_lists(results.answer),
        caveat=_wording.realism_caveat(results),
        sweeps=sweeps,
        panels=frontier_panels(results, goal, sweeps) if goal else [],
        attack_tables=[
            attack_table(number, setting, strips.get(setting.name, {}))
            for number, setting in enumerate(results.settings, 1)
            if setting.attacks
        ],
        grids=study_grids(results),
        drawings=drawings,
        cards=[
            (number, setting.name, cards)
            for number, setting in enumerate(results.settings, 1)
            if (cards := cards_of(setting.leakage))
        ],
        confusions=[confusion_of(one) for one in utilities_of(results).values() if one.confusion],
    )
    write_text(path, page)


def write_audit_report(results: AuditResults, path: Path) -> None:
    """Write an audit of feature arrays as one offline page."""
    page = _render(
        "audit.html",
        results=results,
        headline=_audit_headline(results.leakage),
        verdicts={name: _worst(leaks) for name, leaks in results.leakage.items() if leaks},
        grids=[audit_grid(results.leakage)],
        cards=cards_of(results.leakage),
    )
    write_text(path, page)


def _worst(leaks: dict[str, Leak]) -> Verdict:
    return min((leak.verdict for leak in leaks.values()), key=list(_wording.VERDICTS).index)


def _audit_headline(leakage: Leakage) -> str:
    verdicts = [(name, leak.verdict) for leaks in leakage.values() for name, leak in leaks.items()]
    leaking = dict.fromkeys(target for target, verdict in verdicts if verdict == "leaks")
    if _wording.IDENTITY in leaking:
        return "These features identify people"
    if leaking:
        return f"These features give away: {', '.join(map(_wording.target_name, leaking))}"
    if any(verdict == "inconclusive" for _, verdict in verdicts):
        return "The audit is inconclusive"
    if (_wording.IDENTITY, "within-limit") in verdicts:
        return "Every attack stayed within the limit"
    return "Identity leakage was not measured"


def _breakable(spec: str) -> Markup:
    """Let a long optic spec wrap after its separators and not in the middle of a number."""
    return Markup("<wbr>").join(re.split(r"(?<=[:,+/])", spec))


def _render(template: str, **context: object) -> str:
    environment = Environment(
        loader=PackageLoader("veilcam.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        breakable=_breakable,
        cosine=_wording.cosine,
        counted=_wording.counted,
        faces_key=_wording.faces_key,
        files_key=files_key,
        further_figures=_wording.further_figures,
        gallery_details=gallery_details,
        gallery_key=gallery_key,
        gallery_tables=gallery_tables,
        grouped_warnings=grouped_warnings,
        critical_rates=_wording.critical_rates,
        listed=_wording.listed,
        percent=_wording.percent,
        quality_figures=_wording.quality_figures,
        question_rows=question_rows,
        safe_values=_wording.safe_values,
        signed=_wording.signed,
        span=_wording.span,
        target_name=_wording.target_name,
        held_out_remark=_wording.held_out_remark,
    )
    environment.globals.update(
        ATTACKS_KEY=_wording.ATTACKS_KEY,
        FLOOR=_wording.FLOOR,
        IDENTITY=_wording.IDENTITY,
        LEVELS=_wording.LEVELS,
        MOST_WARNINGS=MOST_SHOWN,
        NOT_MEASURED=_wording.NOT_MEASURED,
        QUALITY_COLUMNS=_wording.QUALITY_COLUMNS,
        QUALITY_KEY=_wording.QUALITY_KEY,
        QUESTION_COLUMNS=QUESTION_COLUMNS,
        QUESTIONS_KEY=QUESTIONS_KEY,
        VERDICTS=_wording.VERDICTS,
    )
    return environment.get_template(template).render(context)
