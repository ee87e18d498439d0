"""Findings as pandas frames, whose columns and types do not depend on what was measured."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from veilcam.formats import Estimate, Leakage, Risks, Standing, Utility

Record = dict[str, Any]
CONTROLS = ("scene_only", "person_only", "clear")


def text_columns(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "string")


def number_columns(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "float64")


def with_ends(name: str) -> tuple[str, str, str]:
    """Return the columns of a figure and of its interval."""
    return (name, "low", "high") if name == "value" else (name, f"{name}_low", f"{name}_high")


LEAKAGE_COLUMNS = {
    **text_columns("setting", "optic", "surface", "target"),
    **number_columns(*with_ends("value"), "baseline", "limit", "times_chance"),
    **text_columns("verdict", "decided_by", "attacker", "via"),
    **number_columns(*(column for name in CONTROLS for column in with_ends(name))),
    **number_columns(*with_ends("utility")),
    **text_columns("metric"),
    "may_leave": "bool",
    **dict.fromkeys(("classes", "rows", "units"), "int64"),
    **text_columns("unit", "doubts"),
    "preliminary": "bool",
}
RISK_COLUMNS = {
    **text_columns("setting", "optic", "surface", "target", "risk"),
    **number_columns(*with_ends("value"), "baseline", "limit"),
    **text_columns("verdict", "via"),
    **number_columns(*with_ends("control")),
    "control_passed": "bool",
    "releases": "Int64",
    "preliminary": "bool",
}


def frame_of(records: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    """Return a frame with exactly `columns`, in their types. A missing key is a missing value."""
    return pd.DataFrame(list(records), columns=list(columns), dtype=object).astype(columns)


def cells_of(name: str, figure: Estimate | None) -> Record:
    """Return a figure under the columns of `with_ends`."""
    if figure is None:
        return {}
    return dict(zip(with_ends(name), (figure.value, *figure.interval), strict=True))


def leakage_records(
    leakage: Leakage, standings: Mapping[str, Standing], caveat: str, utility: Utility | None = None
) -> Iterator[Record]:
    """Yield each finding. Those that are within the limit get the `caveat` among their doubts."""
    for surface, leaks in leakage.items():
        for target, leak in leaks.items():
            record = {name: value for name, value in leak if name in LEAKAGE_COLUMNS}
            for name in CONTROLS:
                record |= cells_of(name, getattr(leak, name))
            doubts = leak.doubts or [caveat] * (leak.verdict == "within-limit")
            yield {
                **record,
                **cells_of("value", leak),
                **cells_of("utility", utility),
                "surface": surface,
                "target": target,
                "times_chance": leak.times_chance,
                "metric": utility and utility.metric,
                "may_leave": standings[surface].may_leave,
                "doubts": " ".join(doubts) or None,
            }


def risk_records(leakage: Leakage, record_risks: Mapping[str, Risks] = {}) -> Iterator[Record]:
    """Yield the risks of each finding, then those of surfaces with no finding on identity."""
    groups: list[tuple[str, str | None, Risks]] = [
        (surface, target, leak.risks)
        for surface, leaks in leakage.items()
        for target, leak in leaks.items()
    ]
    groups += [(surface, None, risks) for surface, risks in record_risks.items()]
    for surface, target, risks in groups:
        for name, risk in risks.items():
            yield {
                **dict(risk),
                **cells_of("value", risk),
                **cells_of("control", risk.control),
                "surface": surface,
                "target": target,
                "risk": name,
                "control_passed": risk.control.passed,
            }
