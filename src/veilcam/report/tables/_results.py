"""Every table of a study or an audit, beginning with those that sum it up."""

from collections.abc import Sequence
from dataclasses import replace

from veilcam.formats import AuditResults, Metric, Results, Standing
from veilcam.report._differences import differences_key
from veilcam.report._headline import not_anonymous
from veilcam.report._surfaces import (
    AuditedSurface,
    audited_surfaces,
    provenance,
)
from veilcam.report._task import goal_of, surfaces_of
from veilcam.report._wording import IDENTITY, percent
from veilcam.report.tables._columns import (
    GUESSING,
    LIMIT,
    SETTING,
    SURFACE,
    csv_only,
    details,
    in_metric,
    share,
)
from veilcam.report.tables._findings import LEAKAGE_KEY, PERSON_KEY, finding_tables
from veilcam.report.tables._images import image_tables
from veilcam.report.tables._table import Column, DataTable, Row, Value
from veilcam.report.tables._utility import utility_tables

_STANDING = Column("standing", "Standing")
_RULE = f"A surface may leave the device only if {Standing.MAY_LEAVE}."
_NO_LEAK = f"No leak is found if {Standing.NO_LEAK_FOUND}."


def study_tables(results: Results) -> dict[str, DataTable]:
    """Return each table of a study that has rows, by name. "settings" sums the study up.

    Args:
        results: What a study, or `harden`, found.
    """
    goal, surfaces = goal_of(results), audited_surfaces(results)
    metric = goal.metric if goal else None
    utilities = {setting.name: setting.utility for setting in results.settings if setting.utility}
    tables = [
        *(_settings(results, surfaces, metric), _surfaces(surfaces)),
        *(_safe_intervals(results), _differences(results, metric)),
        *finding_tables(surfaces),
        *image_tables(results.settings),
        *(utility_tables(utilities, metric) if metric else []),
    ]
    if results.preliminary:
        tables = list(map(_marked_preliminary, tables))
    return _captioned(tables, provenance(results))


def audit_tables(results: AuditResults) -> dict[str, DataTable]:
    """Return each table of an audit that has rows, by name. "surfaces" sums the audit up.

    Args:
        results: What an audit found.
    """
    surfaces = audited_surfaces(results)
    return _captioned([_surfaces(surfaces), *finding_tables(surfaces)], provenance(results))


def _captioned(tables: Sequence[DataTable], source: str) -> dict[str, DataTable]:
    def caption(table: DataTable) -> str:
        brackets = any(column.interval for column in table.columns)
        parts = [table.caption, "Brackets hold 95% intervals." * brackets, source]
        return " ".join(filter(None, parts))

    return {table.name: replace(table, caption=caption(table)) for table in tables if table.rows}


def _marked_preliminary(table: DataTable) -> DataTable:
    """CSV has no caption, so there the mark is a column."""
    rows = [{**row, "preliminary": True} for row in table.rows]
    return replace(table, columns=[*table.columns, *details("preliminary")], rows=rows)


def _rule(surfaces: Sequence[AuditedSurface]) -> str:
    """With the warning on singling out, which the report gives beside every such pass."""
    named = [found for found in surfaces if found.standing.may_leave and found.standing.singled_out]
    if not named:
        return _RULE
    names = ", ".join(dict.fromkeys(found.name for found in named))
    warning = not_anonymous(found.standing for found in named)
    return f"{_RULE} For {names}, {warning}: they can be singled out."


def _identity(surface: AuditedSurface) -> Row:
    row: dict[str, Value] = {
        "setting": surface.setting,
        "surface": surface.name,
        "standing": surface.standing.words,
    }
    row |= {"no_leak_found": surface.standing.no_leak_found}
    if not (leak := surface.leaks.get(IDENTITY)):
        return row
    figures = {"identity": leak, "person_only": leak.person_only}
    return {**row, **figures, "baseline": leak.baseline, "limit": leak.limit}


def _settings(
    results: Results, surfaces: Sequence[AuditedSurface], metric: Metric | None
) -> DataTable:
    first = next(iter(surfaces_of(results)), "")
    columns = [
        SETTING,
        *details("optic"),
        *([in_metric(metric.key, metric)] if metric else []),
        *(share("identity", "Identity"), share("person_only", "Person alone")),
        *csv_only(SURFACE, GUESSING, LIMIT, _STANDING),
        Column("may_leave", "May leave"),
        *details("recommended", "simulated"),
    ]
    rows: list[Row] = []
    for setting in results.settings:
        own = {found.name: found for found in surfaces if found.setting == setting.name}
        rows.append(
            {
                **(_identity(own[first]) if first in own else {}),
                **({metric.key: setting.utility} if metric else {}),
                "may_leave": ", ".join(name for name in own if own[name].standing.may_leave),
                "setting": setting.name,
                "optic": setting.optic,
                "recommended": setting.name == results.answer.recommended,
                "simulated": setting.simulated,
            }
        )
    said = [f"The settings, with their {metric.name}." if metric else "The settings."]
    if leaks := [s.leaks[IDENTITY] for s in surfaces if s.name == first and IDENTITY in s.leaks]:
        said = [
            f"The settings, with their {f'{metric.name} and ' if metric else ''}identity leakage.",
            f"Identity is the balanced accuracy of an attacker who holds the {first} surface, "
            f"among {leaks[0].classes:,} people (guessing: {percent(leaks[0].baseline)}).",
            *[PERSON_KEY] * any(leak.person_only for leak in leaks),
            _rule(surfaces)
            if any(row["may_leave"] for row in rows)
            else "No surface may leave the device under any setting.",
        ]
    else:
        said.append("Identity leakage was not measured.")
    return DataTable("settings", " ".join(said), columns, rows)


def _surfaces(surfaces: Sequence[AuditedSurface]) -> DataTable:
    columns = [
        *[SETTING] * any(surface.setting for surface in surfaces),
        *(SURFACE, share("identity", "Identity leakage"), GUESSING, LIMIT, _STANDING),
        *details("no_leak_found"),
    ]
    caption = f"How each surface stands. {LEAKAGE_KEY} {_rule(surfaces)}"
    return DataTable("surfaces", caption, columns, list(map(_identity, surfaces)))


def _safe_intervals(results: Results) -> DataTable:
    columns = [
        Column("family", "Optic", names_row=True),
        Column("parameter", "Parameter", names_row=True),
        SURFACE,
        Column("value", "Value", "count", names_row=True),
        Column("safe", "Useful, and may leave"),
        Column("unsettled", "Useful, and no leak found yet"),
    ]
    rows: list[Row] = [
        {key: getattr(interval, key) for key in ("family", "parameter", "surface")}
        | {"value": value, "safe": value in interval.safe, "unsettled": value in interval.unsettled}
        for interval in results.safe_intervals
        for value in interval.tested
    ]
    caption = "Safe values of each swept parameter. Values between them were not tested. "
    caption += f"{_RULE} {_NO_LEAK}"
    return DataTable("safe-intervals", caption, columns, rows)


def _differences(results: Results, metric: Metric | None) -> DataTable:
    columns = [SETTING, Column("against", "Minus", names_row=True)]
    if metric:
        utility = in_metric("utility", metric)
        points = replace(utility, kind="change", heading=utility.heading.replace("(%)", "(points)"))
        columns.append(points if utility.kind == "share" else utility)
    columns.append(Column("identity", "Identity (points)", "change", interval=True))
    columns += details("identity_figure", "paired", "people_to_settle")
    caption = f"How the settings differ. {differences_key(results)}"
    return DataTable("differences", caption, columns, list(map(dict, results.differences)))
