"""Findings arranged as tables, so that a study and a bare audit share their templates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from veilcam.formats import AuditResults, Leak, Leakage, Reconstruction, Results
from veilcam.report._answer import explainer_of
from veilcam.report._decisions import Explainer
from veilcam.report._task import surfaces_of
from veilcam.report._wording import IDENTITY, route, target_meaning, target_name

_MAX_COLUMNS = 5  # more would not fit the page


@dataclass(frozen=True)
class Cell:
    surface: str
    target: str
    leak: Leak | None = None
    route: str = ""  # the attacker, and what it read
    reason: str = ""  # the figure that decided the verdict, in words
    kept_by: str = (
        ""  # where identity passes: the other figure that keeps the surface on the device
    )


@dataclass(frozen=True)
class Row:
    name: str
    number: int | None  # of the setting
    cells: list[Cell]


@dataclass(frozen=True)
class Grid:
    title: str
    corner: str
    columns: list[str]
    rows: list[Row]

    @property
    def leaks(self) -> list[Leak]:
        return [cell.leak for row in self.rows for cell in row.cells if cell.leak]

    @property
    def bands(self) -> list["Grid"]:
        """The columns, dealt evenly into as few tables as fit the page."""
        count = len(self.columns)
        width = math.ceil(count / math.ceil(count / _MAX_COLUMNS))
        parts = [slice(start, start + width) for start in range(0, count, width)]
        return [
            replace(
                self,
                columns=self.columns[part],
                rows=[replace(row, cells=row.cells[part]) for row in self.rows],
            )
            for part in parts
        ]


def _targets_of(leakages: Iterable[Leakage]) -> list[str]:
    """Identity comes first, measured or not: its absence is a finding too."""
    targets = (target for leakage in leakages for leaks in leakage.values() for target in leaks)
    return list(dict.fromkeys([IDENTITY, *targets]))


def study_grids(results: Results) -> list[Grid]:
    """One grid per target. Settings run down the page, since they are many and long."""
    surfaces, grids = surfaces_of(results), []
    for target in _targets_of(setting.leakage for setting in results.settings):
        rows = []
        for number, setting in enumerate(results.settings, 1):
            explainer = explainer_of(setting, results)
            cells = [
                _cell(setting.leakage, explainer, name, target, setting.attacks)
                for name in surfaces
            ]
            rows.append(Row(setting.name, number, cells))
        title = target_name(target)
        if target != IDENTITY:
            title += f": {target_meaning(target, results.data.rendered)}"
        grids.append(Grid(title, "Setting", surfaces, rows))
    return grids


def audit_grid(results: AuditResults) -> Grid:
    targets = _targets_of([results.leakage])
    explainer = Explainer(list(results.standings), results.not_measured)
    rows = [
        Row(
            surface,
            None,
            [_cell(results.leakage, explainer, surface, target) for target in targets],
        )
        for surface in results.leakage
    ]
    return Grid("", "Surface", [target_name(target) for target in targets], rows)


def _cell(
    leakage: Leakage,
    explainer: Explainer,
    surface: str,
    target: str,
    attacks: Sequence[Reconstruction] = (),
) -> Cell:
    leak = leakage.get(surface, {}).get(target)
    if leak is None:
        return Cell(surface, target)
    reason = explainer.finding(surface, target, leak)
    attacker = route(surface, leak, leakage, attacks)
    kept_by = ""
    if target == IDENTITY and leak.verdict == "within-limit":
        decision = explainer.surface(surface, leakage[surface], leak.risks)[0]
        if decision.verdict != "within-limit" and decision.words != reason:
            kept_by = decision.words
    return Cell(surface, target, leak, attacker, reason, kept_by)
