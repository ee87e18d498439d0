"""Fills the templates and writes the page."""

import inspect
import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from veilcam.core.files import write_text
from veilcam.formats import AuditResults, Control, Preview, Results, Standing
from veilcam.report import (
    _answer,
    _controls,
    _decisions,
    _differences,
    _galleries,
    _headline,
    _questions,
    _risks,
    _warnings,
    _wording,
)
from veilcam.report._exports import write_exports
from veilcam.report._scope import Scope
from veilcam.report._task import goal_of, surface_descriptions, utilities_of, utility_scale
from veilcam.report.html._grid import audit_grid, study_grids
from veilcam.report.html._preview import attack_table, draw
from veilcam.report.html._risks import audit_sheets, study_sheets
from veilcam.report.plots._analyses import cards_of
from veilcam.report.plots._confusion import confusion_of
from veilcam.report.plots._frontier import frontier_key, frontier_panels

# What the page shares with the terminal: constants by name, and functions as filters.
_SHARED = (
    *(_answer, _controls, _decisions, _differences, _galleries),
    *(_headline, _questions, _risks, _warnings, _wording),
)


def write_study_report(
    results: Results,
    previews: dict[str, dict[str, Preview]],
    path: Path,
    *,
    strips: Mapping[str, Mapping[str, Preview]] = {},
) -> None:
    """Write a study as one offline page, and its tables and figures as files beside that.

    Args:
        results: What the study found.
        previews: A setting's name -> surface -> example.
        path: The file to write.
        strips: A setting's name -> the name of one of its `attacks` -> up to four images.
    """
    goal, utilities = goal_of(results), utilities_of(results).values()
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
        about=_answer.answer_setting(results),
        metric=goal and goal.metric,
        goal=goal,
        scale=goal and utility_scale(results, goal),
        descriptions=surface_descriptions(results),
        panels=frontier_panels(results),
        legend=frontier_key(results),
        exports=write_exports(results, path.parent),
        attack_tables=[
            attack_table(number, setting, strips.get(setting.name, {}))
            for number, setting in enumerate(results.settings, 1)
            if setting.attacks
        ],
        explainer=_decisions.Explainer(),
        grids=study_grids(results),
        sheets=study_sheets(results),
        scope=Scope.of_study(results),
        drawings=drawings,
        cards=[
            (number, setting.name, cards)
            for number, setting in enumerate(results.settings, 1)
            if (cards := cards_of(setting.leakage, number))
        ],
        confusions=[confusion_of(utility) for utility in utilities if utility.confusion],
    )
    write_text(path, page)


def write_audit_report(
    results: AuditResults, path: Path, *, rebuilt: Mapping[str, Preview] = {}
) -> None:
    """Write an audit as one offline page, and its tables and figures as files beside that.

    Args:
        results: What the audit found.
        path: The file to write.
        rebuilt: A surface -> up to eight images of the user's data, to show what inversion rebuilt.
    """
    page = _render(
        "audit.html",
        results=results,
        sheets=audit_sheets(results, rebuilt),
        scope=Scope.of_audit(results),
        grids=[audit_grid(results)],
        cards=cards_of(results.leakage),
        exports=write_exports(results, path.parent),
    )
    write_text(path, page)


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
    environment.filters["breakable"] = _breakable
    environment.filters["sentence"] = lambda clause: f"{clause[:1].upper()}{clause[1:]}."
    environment.filters["as_json"] = partial(json.dumps, ensure_ascii=False)
    environment.globals |= {"Control": Control, "Standing": Standing}
    for module in _SHARED:
        environment.globals |= {name: text for name, text in vars(module).items() if name.isupper()}
        environment.filters.update(inspect.getmembers(module, inspect.isroutine))
    return environment.get_template(template).render(context)
