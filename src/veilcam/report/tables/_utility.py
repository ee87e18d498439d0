"""The tables of how well a study's task is done."""

from collections.abc import Mapping

from veilcam.formats import Estimate, Metric, Utility
from veilcam.report._questions import QUESTIONS_KEY
from veilcam.report.tables._columns import SETTING, SURFACE, details, in_metric, share
from veilcam.report.tables._table import Column, DataTable, Row

_MOST_MATRIX_CLASSES = 16

Utilities = Mapping[str, Utility]  # by the setting's name


def utility_tables(utilities: Utilities, metric: Metric) -> list[DataTable]:
    return [
        *(_questions(utilities), _classes(utilities), _confusion(utilities)),
        *(_elsewhere(utilities, metric), _released(utilities, metric)),
        _task_control(utilities, metric),
    ]


def _questions(utilities: Utilities) -> DataTable:
    models = "tuned", "untuned", "commonest"
    columns = [
        *(SETTING, Column("question", "Question", names_row=True), Column("metric", "Metric")),
        *(Column(model, model.capitalize(), "number", interval=True) for model in models),
        Column("answers", "Answers", "count", printed=False),
    ]
    rows = [
        {"setting": name, "question": question, **dict(score)}
        for name, utility in utilities.items()
        for question, score in utility.questions.items()
    ]
    return DataTable("questions", f"Answers by question. {QUESTIONS_KEY}", columns, rows)


def _classes(utilities: Utilities) -> DataTable:
    columns = [
        SETTING,
        Column("class", "Class", names_row=True),
        Column("camera", "Camera", names_row=True),
        share("accuracy", "Accuracy"),
    ]
    rows: list[Row] = []
    for name, utility in utilities.items():
        cells: dict[tuple[str | None, str | None], Estimate | float] = {
            (label, None): found for label, found in utility.by_class.items()
        }
        for camera, found in utility.by_camera.items():
            cells[None, camera] = found
            by_class = utility.by_camera_and_class.get(camera, {})
            cells |= {(label, camera): value for label, value in by_class.items()}
        rows += [
            {"setting": name, "class": label, "camera": camera, "accuracy": cell}
            for (label, camera), cell in cells.items()
        ]
    caption = "Accuracy by class, on held-out rows."
    if any(utility.by_camera for utility in utilities.values()):
        caption = "Accuracy by class and camera, on held-out rows. An empty name stands for all."
    return DataTable("classes", caption, columns, rows)


def _confusion(utilities: Utilities) -> DataTable:
    true = Column("true", "True class", names_row=True)
    columns = [
        SETTING,
        true,
        Column("predicted", "Predicted class"),
        Column("count", "Rows", "count"),
        *details("true_number", "predicted_number"),
    ]
    by_true = [
        (name, label, dict(zip(utility.labels, counts, strict=True)))
        for name, utility in utilities.items()
        if utility.confusion
        for label, counts in zip(utility.labels, utility.confusion, strict=True)
    ]
    classes = list(dict.fromkeys(label for _, label, _ in by_true))
    number = {label: str(place) for place, label in enumerate(classes, 1)}
    few = len(classes) <= _MOST_MATRIX_CLASSES
    rows: list[Row] = [
        {
            "setting": name,
            "true": label,
            "predicted": predicted,
            "count": count,
            "true_number": int(number[label]),
            "predicted_number": int(number[predicted]),
        }
        for name, label, counts in by_true
        for predicted, count in counts.items()
        if count or few
    ]
    if not few:
        caption = "Confusion among the classes. Pairs that never occur are left out."
        return DataTable("confusion", caption, columns, rows)
    matrix = DataTable(
        "confusion",
        "",
        [SETTING, true, *(Column(place, place, "count") for place in number.values())],
        [
            {"setting": name, "true": f"{number[label]}. {label}"}
            | {number[predicted]: count for predicted, count in counts.items()}
            for name, label, counts in by_true
        ],
    )
    caption = "Confusion among the classes. Each column counts the rows taken for that class."
    return DataTable("confusion", caption, columns, rows, layout=matrix)


def _elsewhere(utilities: Utilities, metric: Metric) -> DataTable:
    columns = [
        SETTING,
        Column("tested_on", "Tested on", names_row=True),
        in_metric("value", metric),
    ]
    rows: list[Row] = [
        {"setting": name, "tested_on": optic, "value": found}
        for name, utility in utilities.items()
        for optic, found in utility.elsewhere.items()
    ]
    return DataTable("other-optics", "Each setting's models behind other optics.", columns, rows)


def _released(utilities: Utilities, metric: Metric) -> DataTable:
    rows: list[Row] = [
        {"setting": name, "surface": surface, "value": found}
        for name, utility in utilities.items()
        for surface, found in utility.by_surface.items()
    ]
    caption = f"The {metric.name} when only one surface is released."
    return DataTable("released", caption, [SETTING, SURFACE, in_metric("value", metric)], rows)


def _task_control(utilities: Utilities, metric: Metric) -> DataTable:
    baseline = in_metric("baseline", metric, "Baseline")
    columns = [
        SETTING,
        in_metric("control", metric, metric.control.capitalize()),
        in_metric("model", metric, "Model"),
        Column(baseline.key, baseline.heading, baseline.kind, decimals=baseline.decimals),
        Column("passed", "Passed"),
    ]
    rows: list[Row] = [
        {
            "setting": name,
            "control": Estimate(value=utility.static_control, interval=utility.static_interval),
            "model": utility,
            "baseline": utility.baseline,
            "passed": not utility.still_gives_label_away,
        }
        for name, utility in utilities.items()
    ]
    caption = f"{metric.control_title}. {metric.control_text} Figures are the {metric.name}."
    return DataTable("task-control", caption, columns, rows)
