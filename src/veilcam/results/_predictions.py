"""The owner-only file of each tested row's result: writing it, and reading it back."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from veilcam.core.errors import InputError, printable
from veilcam.core.keys import key
from veilcam.data import Dataset, recording_digests
from veilcam.formats import (
    ClipColumns,
    Estimate,
    Predictions,
    Results,
    ScoreColumns,
    Setting,
    SettingPredictions,
)
from veilcam.outputs import open_private
from veilcam.results._frames import Record, frame_of, number_columns, text_columns

IDENTITY = "subject"
_CLIP_COLUMNS = {
    **text_columns("setting"),
    "row": "int64",
    **text_columns("clip"),
    **number_columns("start", "end"),
    **text_columns("person", "group"),
}
_GAZE = ("true_yaw", "true_pitch", "predicted_yaw", "predicted_pitch")


def results_digest(text: str | bytes) -> str:
    """Return a digest of the text of a results.json, whatever its white space."""
    return key(json.dumps(json.loads(text), sort_keys=True))


def write_predictions(path: Path, results: Results, dataset: Dataset) -> None:
    """Write each tested row's result to a new file that only its owner can read.

    Args:
        path: In the draft of an `Output`.
        results: As they are saved beside it, and still with their `row_scores`.
        dataset: The rows that those refer to.
    """
    predictions = Predictions(
        results_digest=results_digest(results.model_dump_json()),
        clips=_clips(dataset),
        settings=[_predictions_of(setting) for setting in results.settings],
    )
    with open_private(path) as file:
        file.write(predictions.model_dump_json() + "\n")


def read_predictions(path: Path, digest: str) -> Predictions:
    """Return the predictions in `path`, if they belong to the results that have `digest`."""
    if not os.path.lexists(path):
        raise InputError(
            f"{path}: there is no such file. It is left out of shared results, and early releases "
            "did not write it. Use the study's own folder, or run the study again."
        )
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: only its owner can read it, since it names people. Ask them.")
    predictions = Predictions.load(path)
    if predictions.results_digest != digest:
        raise InputError(
            f"{path}: is from another run than these results. Load the results that were written "
            "with it, or run the study again."
        )
    return predictions


def predictions_frame(predictions: Predictions) -> pd.DataFrame:
    """Return a row for each setting and tested clip, and for each question that it was asked."""
    records = [
        record
        for setting in predictions.settings
        for record in _records(setting, predictions.clips)
    ]
    present = dict.fromkeys(name for record in records for name in record)
    task = text_columns("question", "true", "predicted") | number_columns(*_GAZE, "score")
    columns = _CLIP_COLUMNS | {name: kind for name, kind in task.items() if name in present}
    identity = number_columns(*(name for name in present if name not in columns))
    return frame_of(records, columns | identity)


def _clips(dataset: Dataset) -> ClipColumns:
    rows, source = dataset.rows, dataset.source
    folder = (source if source.is_dir() else source.parent).resolve()

    def relative(path: str | Path) -> str:
        return printable(Path(os.path.relpath(path, folder)).as_posix())

    return ClipColumns(
        clip=[relative(row.path or folder) for row in rows],
        start=[row.start for row in rows],
        end=[row.end for row in rows],
        person=[row.subject and printable(row.subject) for row in rows],
        # Without a `group` column, a row's group is its file.
        group=[
            (relative if Path(row.group).is_absolute() else printable)(row.group) for row in rows
        ],
        digest=[
            key(list(recording_digests(row).values()), row.start, row.end, row.sample)
            for row in rows
        ],
    )


def _predictions_of(setting: Setting) -> SettingPredictions:
    leaks = {name: found[IDENTITY] for name, found in setting.leakage.items() if IDENTITY in found}
    plain = {surface: _stored(leak) for surface, leak in leaks.items()}
    person_only = {surface: _stored(leak.person_only) for surface, leak in leaks.items()}
    return SettingPredictions(
        name=setting.name,
        utility=_stored(setting.utility),
        identity={surface: scores for surface, scores in plain.items() if scores},
        person_only={surface: scores for surface, scores in person_only.items() if scores},
    )


def _stored(figure: Estimate | None) -> ScoreColumns | None:
    if figure is None or (scores := figure.row_scores) is None:
        return None
    fields = scores._replace(scores=scores.scores.astype(float))._asdict()
    return ScoreColumns(
        **{
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in fields.items()
        }
    )


def _records(setting: SettingPredictions, clips: ClipColumns) -> Iterator[Record]:
    columns = {f"identified_{surface}": found for surface, found in setting.identity.items()}
    columns |= {f"person_only_{surface}": found for surface, found in setting.person_only.items()}
    identified: dict[int, Record] = {}
    for column, found in columns.items():
        for row, score in zip(found.rows, found.scores, strict=True):
            identified.setdefault(row, {})[column] = score
    answers: dict[int, list[Record]] = {}
    if utility := setting.utility:
        for place, row in enumerate(utility.rows):
            answers.setdefault(row, []).append(_answer(utility, place))
    for row in sorted(identified.keys() | answers):
        clip = {name: column[row] for name, column in clips if name in _CLIP_COLUMNS}
        for answer in answers.get(row, [{}]):
            yield {"setting": setting.name, "row": row, **clip, **answer, **identified.get(row, {})}


def _answer(utility: ScoreColumns, place: int) -> Record:
    record: Record = {"score": utility.scores[place]}
    if utility.questions:
        record["question"] = utility.questions[place]
    for name, answers in (("true", utility.truth), ("predicted", utility.predicted)):
        match answers and answers[place]:
            case str(text):
                record[name] = text
            case (yaw, pitch):
                record |= {f"{name}_yaw": yaw, f"{name}_pitch": pitch}
    return record
