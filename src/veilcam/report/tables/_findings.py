"""The tables of what attackers found, for a study and an audit alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from veilcam.formats import Control, Leak
from veilcam.report._surfaces import AuditedSurface
from veilcam.report._wording import IDENTITY, ranked_attackers
from veilcam.report.tables._columns import (
    GUESSING,
    LIMIT,
    SETTING,
    SURFACE,
    TARGET,
    VERDICT,
    csv_only,
    details,
    share,
)
from veilcam.report.tables._table import Column, DataTable, Row

LEAKAGE_KEY = "Leakage is an attacker's balanced accuracy."
PERSON_KEY = (
    "Person alone is the same attack with background, light and framing made independent of the "
    "person."
)


def finding_tables(surfaces: Sequence[AuditedSurface]) -> list[DataTable]:
    """Return the tables of leakage, attackers, risks, controls and analyses."""
    attributes = any(target != IDENTITY for surface in surfaces for target in surface.leaks)
    place = [SETTING] * any(surface.setting for surface in surfaces)
    place += [SURFACE, replace(TARGET, printed=attributes)]
    makers = _leakage, _attackers, _risks, _controls, _analyses
    tables = [make(surfaces, place) for make in makers]
    target = "" if attributes else " The attacker's target is identity."
    return [replace(table, caption=table.caption + target) for table in tables]


def _findings(surfaces: Sequence[AuditedSurface]) -> Iterator[tuple[Row, Leak]]:
    for surface in surfaces:
        for target, leak in surface.leaks.items():
            yield {"setting": surface.setting, "surface": surface.name, "target": target}, leak


def _leakage(surfaces: Sequence[AuditedSurface], place: list[Column]) -> DataTable:
    columns = [
        *(*place, share("value", "Leakage"), GUESSING, LIMIT, VERDICT),
        Column("decided_by", "Decided by"),
        share("person_only", "Person alone"),
        share("scene_only", "Nobody in view"),
        share("clear", "No optic"),
        *csv_only(
            *(
                share(key, key)
                for key in (
                    *("clear_person_only", "top_5", "mean_average_precision"),
                    *("seen", "unseen", "off_the_shelf"),
                )
            )
        ),
        *details("times_chance", "advantage", "accuracy", "commonest", "attacker", "via"),
        *details("classes", "rows", "units", "unit", "reliably_named", "people_to_settle"),
    ]
    rows = [
        {**dict(leak), **where}
        | {"value": leak, "times_chance": leak.times_chance, "top_5": leak.top_k.get(5)}
        for where, leak in _findings(surfaces)
    ]
    caption = (
        f"Leakage from each surface. {LEAKAGE_KEY} A verdict is on one target, so a surface with "
        "one that is within the limit may still have to stay on the device."
    )
    if any(leak.person_only or leak.scene_only or leak.clear for _, leak in _findings(surfaces)):
        caption += f" {PERSON_KEY} It is also run with nobody in view, and with no optic."
    return DataTable("leakage", caption, columns, rows)


def _attackers(surfaces: Sequence[AuditedSurface], place: list[Column]) -> DataTable:
    columns = [
        *place,
        Column("attacker", "Attacker", names_row=True),
        Column("value", "Leakage (%)", "share"),
    ]
    rows = [
        {**where, "attacker": attacker, "value": value}
        for where, leak in _findings(surfaces)
        for attacker, value in ranked_attackers(leak)
    ]
    caption = (
        f"Every attacker on each surface alone. {LEAKAGE_KEY} The attacker that counts is chosen "
        "on enrolment rows and may read a derived surface, so its figure may differ from these."
    )
    return DataTable("attackers", caption, columns, rows)


def _risks(surfaces: Sequence[AuditedSurface], place: list[Column]) -> DataTable:
    columns = [
        *(*place, Column("risk", "Risk", names_row=True)),
        *(share("value", "Success"), GUESSING, LIMIT, VERDICT),
        Column("releases", "Releases", "count"),
        *details("control", "control_passed"),
        *details("via", "assumed", "psnr", "baseline_psnr", "people_to_settle"),
    ]
    rows = []
    for surface in surfaces:
        by_target = {IDENTITY: surface.risks} | {t: leak.risks for t, leak in surface.leaks.items()}
        rows += [
            dict(risk)
            | {"setting": surface.setting, "surface": surface.name, "target": target}
            | {"risk": name, "value": risk, "control_passed": risk.control.passed}
            for target, risks in by_target.items()
            for name, risk in risks.items()
        ]
    caption = (
        "Risks beyond naming a person from one row. Success is how often the attack is right; for "
        "linkability it is the area under the ROC curve. Singling out decides no verdict."
    )
    return DataTable("risks", caption, columns, rows)


def _controls(surfaces: Sequence[AuditedSurface], place: list[Column]) -> DataTable:
    confidence = f"{Control.CONFIDENCE:.1%}"
    columns = [
        *(*place, Column("control", "Control", names_row=True)),
        Column("value", "Result (%)", "share"),
        Column("judged_low", "Judged from (%)", "share"),
        Column("judged_high", "to (%)", "share"),
        Column("expected", "Expected (%)", "share"),
        Column("passed", "Passed"),
    ]
    rows: list[Row] = []
    for where, leak in _findings(surfaces):
        low, high = leak.shuffled.judged_on or (None, None)
        figures = {"judged_low": low, "judged_high": high, "expected": leak.baseline}
        rows.append({**where, "control": "shuffled labels", **dict(leak.shuffled), **figures})
        if planted := leak.planted:
            rows.append(
                {**where, "control": "planted signal", **dict(planted), "expected": planted.ideal}
            )
    caption = (
        f"Controls of the attack. On shuffled labels, its {confidence} interval must include "
        "guessing. A planted signal must be caught; an ideal attacker would reach the expected "
        "figure on it."
    )
    return DataTable("controls", caption, columns, rows)


def _analyses(surfaces: Sequence[AuditedSurface], place: list[Column]) -> DataTable:
    columns = [
        *place,
        Column("analysis", "Analysis", names_row=True),
        Column("figure", "Figure", names_row=True),
        share("value", "Value"),
    ]
    rows: list[Row] = []
    for where, leak in _findings(surfaces):
        figures = {kind: analysis.figures for kind, analysis in leak.analyses.items()}
        figures["top-k"] = {f"top-{k}": found for k, found in leak.top_k.items()}
        figures["difference"] = {f"minus {name}": found for name, found in leak.differences.items()}
        rows += [
            {**where, "analysis": kind, "figure": name, "value": found}
            for kind, named in figures.items()
            for name, found in named.items()
        ]
    return DataTable("analyses", "Further analyses of each finding.", columns, rows)
