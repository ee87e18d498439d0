"""Each tested row's result in a study. It names clips and people, so it is not shared."""

from typing import Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

from veilcam.formats._stored import Stored

Answers = list[str] | list[tuple[float, float]]  # labels or words; or yaw and pitch, in degrees


class _Columns(BaseModel):
    """Its lists are the columns of one table, which keeps the file small."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    @model_validator(mode="after")
    def _columns_are_equally_long(self) -> Self:
        if len({len(column) for _, column in self if isinstance(column, list)}) > 1:
            raise ValueError("its columns differ in length")
        return self


class ClipColumns(_Columns):
    """Every row of the data set, in order."""

    clip: list[str]  # relative to the data's folder
    start: list[float | None]  # seconds into the file; None for its beginning
    end: list[float | None]  # seconds into the file; None for its end
    person: list[str | None]  # None where the row has no `subject`
    group: list[str]
    digest: list[str]  # of the recording's content and span, by which studies are paired


class ScoreColumns(_Columns):
    """Each tested row's result. The lists are the columns of one table."""

    rows: list[NonNegativeInt]  # indices into the clips; a row may occur more than once
    scores: list[float]  # each row's rate of success in 0..1, or its error
    units: list[NonNegativeInt]  # each row's person or group, as a number; intervals count these
    classes: list[NonNegativeInt] | None = None  # each row's class, where each class counts equally
    worth: float = 1.0  # what a unit counts for, where units are not quite independent
    worst: float | None = None  # the largest possible error; None for rates of success
    # Of a task, each row's right answer: text, or yaw and pitch in degrees.
    truth: Answers | None = None
    predicted: Answers | None = None  # the model's answer, in the same form
    questions: list[str] | None = None  # what each row was asked, if the task asks questions


class SettingPredictions(BaseModel):
    name: str
    utility: ScoreColumns | None  # None for the `identity` task
    identity: dict[str, ScoreColumns]  # by surface
    person_only: dict[str, ScoreColumns]  # by surface, from the person alone


class Predictions(Stored):
    results_digest: str  # of the results.json that the same run wrote
    clips: ClipColumns
    settings: list[SettingPredictions]  # in the order of the results

    @model_validator(mode="after")
    def _rows_are_among_the_clips(self) -> Self:
        for setting in self.settings:
            for scores in (
                setting.utility,
                *setting.identity.values(),
                *setting.person_only.values(),
            ):
                if scores and max(scores.rows, default=0) >= len(self.clips.clip):
                    raise ValueError(f"{setting.name} has a row that is not among the clips")
        return self
