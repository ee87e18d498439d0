"""A comparison as two tables. Studies may differ in their metric, so print has cells of text."""

from collections.abc import Mapping, Sequence
from typing import Any

from veilcam.formats import (
    ComparedFigure,
    ComparedStudies,
    ComparedStudy,
    MeanOverSeeds,
    Metric,
    Standing,
    StudyDifference,
)
from veilcam.report import Column, DataTable, percent, span
from veilcam.results._frames import Record
from veilcam.results.comparing._repeats import FIGURES

_STUDIES = (
    "Studies side by side. Identity is balanced accuracy from the sensor's stream; person only is "
    "the same attack with background, light and framing made independent of the person. Brackets "
    "hold 95% intervals. Repeats give their mean, and the standard deviation (SD) over seeds. A "
    f"surface may leave the device only if, with every seed, {Standing.MAY_LEAVE}."
)
_DIFFERENCES = (
    "Each study minus an earlier one. Fractions differ in percentage points. The intervals of one "
    "figure against one setting hold together at 95%. They count people, however many seeds ran."
)


def figure_name(figure: ComparedFigure, metric: Metric | None) -> str:
    return metric.name if figure == "utility" and metric else figure.replace("_", " ")


def studies_table(compared: ComparedStudies) -> DataTable:
    """Return a row for each study and setting."""
    rows: list[Record] = []
    printed: list[Record] = []
    for study in compared.studies:
        for setting in study.settings:
            names = {"study": study.name, "setting": setting.name}
            rows.append(
                names
                | {"task": study.task, "metric": study.metric and study.metric.key}
                | {
                    "people": study.people,
                    "n": max((f.n for f in setting.figures.values()), default=0),
                }
                | {str(name): mean for name, mean in setting.figures.items()}
                | {f"{name}_sd": mean.sd for name, mean in setting.figures.items()}
                | {"baseline": setting.baseline, "limit": setting.limit}
                | {"may_leave": ", ".join(setting.may_leave), "preliminary": study.preliminary}
            )
            printed.append(
                names
                | {name: _in_words(mean, name, study) for name, mean in setting.figures.items()}
                | {"chance": setting.baseline and percent(setting.baseline)}
                | {"may leave": ", ".join(setting.may_leave) or "nothing"}
            )
    columns = [
        *(Column(key, key) for key in ("study", "setting", "task", "metric")),
        *(Column(key, key, "count") for key in ("people", "n")),
        *(
            Column(key, key, "number", interval=key == figure)
            for figure in FIGURES
            for key in (figure, f"{figure}_sd")
        ),
        *(Column(key, key, "share") for key in ("baseline", "limit")),
        Column("may_leave", "may leave"),
        Column("preliminary", "preliminary"),
    ]
    metrics = _metric_names(compared.studies)
    headings = {key: key.replace("_", " ") for key in ("study", "setting", *FIGURES)}
    headings |= {"utility": " or ".join(metrics), "chance": "chance", "may leave": "may leave"}
    caption = "\n".join([_STUDIES, *compared.notes])
    return DataTable("studies", caption, columns, rows, _layout(headings, printed))


def differences_table(compared: ComparedStudies) -> DataTable:
    """Return a row for each pair of settings and each figure."""
    metrics = {study.name: study.metric for study in compared.studies}
    notes = list(dict.fromkeys(note for found in compared.differences for note in found.notes))
    comparable = {(d.study, d.against_study) for d in compared.differences if d.difference}
    printed: list[Record] = []
    for found in compared.differences:
        numbers = ", ".join(str(number) for number, n in enumerate(notes, 1) if n in found.notes)
        row = {"study": found.study, "against": found.against_study, "notes": numbers}
        row["difference"] = _difference_in_words(found, metrics[found.study])
        if (found.study, found.against_study) in comparable:
            row["study"] += f": {found.setting}"
            row["against"] += f": {found.against_setting}"
            row["figure"] = figure_name(found.figure, metrics[found.study])
        if found.difference:
            row["pairing"] = f"{found.people} people" if found.paired else "unpaired"
        if row not in printed:
            printed.append(row)
    texts = ("study", "setting", "against_study", "against_setting", "figure")
    columns = [
        *(Column(key, key) for key in texts),
        Column("difference", "difference", "number", interval=True),
        Column("paired", "paired"),
        *(Column(key, key, "count") for key in ("people", "rows")),
        Column("notes", "notes"),
    ]
    rows = [dict(found) | {"notes": " ".join(found.notes)} for found in compared.differences]
    headings = {key: key for key in ("study", "against", "figure", "difference")}
    headings |= {"pairing": "paired on", "notes": "notes"}
    caption = "\n".join([_DIFFERENCES, *(f"({n}) {note}" for n, note in enumerate(notes, 1))])
    return DataTable("differences", caption, columns, rows, _layout(headings, printed))


def _layout(headings: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> DataTable:
    columns = [
        Column(key, heading, names_row=place < 2)
        for place, (key, heading) in enumerate(headings.items())
        if any(row.get(key) for row in rows)
    ]
    return DataTable("", "", columns, rows)


def _metric_names(studies: Sequence[ComparedStudy]) -> list[str]:
    return list(dict.fromkeys(study.metric.name for study in studies if study.metric))


def _in_words(mean: MeanOverSeeds, figure: ComparedFigure, study: ComparedStudy) -> str:
    metric = study.metric if figure == "utility" else None
    number, ends = (metric.number, metric.span) if metric else (percent, span)
    spread = "" if mean.sd is None else f", SD {number(mean.sd)}"
    spread += f", n = {mean.n}" * (mean.n != len(study.seeds))  # or else its name gives n
    return f"{number(mean.value)} ({ends(mean.interval)}){spread}"


def _difference_in_words(found: StudyDifference, metric: Metric | None) -> str:
    if found.difference is None:
        return "not comparable"
    if found.figure == "utility" and metric and metric.unit != "%":
        value, low, high = (
            "+" * (number > 0) + metric.number(number).replace("-", "\N{MINUS SIGN}")
            for number in (found.difference.value, *found.difference.interval)
        )
        return f"{value} ({low} to {high})"
    return Column("", "", "change", interval=True).text(found.difference)
