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
    start: list[float | None]
    end: list[float | None]
    person: list[str | None]
    group: list[str]
    digest: list[str]  # of the recording's content and span, by which studies are paired


class ScoreColumns(_Columns):
    """A `RowScores` as it is stored. `rows` are indices into the clips."""

    rows: list[NonNegativeInt]
    scores: list[float]
    units: list[NonNegativeInt]
    classes: list[NonNegativeInt] | None = None
    worth: float = 1.0
    worst: float | None = None
    truth: Answers | None = None
    predicted: Answers | None = None
    questions: list[str] | None = None


class SettingPredictions(BaseModel):
    name: str
    utility: ScoreColumns | None
    identity: dict[str, ScoreColumns]  # these two: by surface
    person_only: dict[str, ScoreColumns]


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
