"""The results of a study, as frames, tables and a figure."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import pandas as pd
from matplotlib.figure import Figure
from pydantic import PrivateAttr

from veilcam.core.errors import InputError
from veilcam.formats import Predictions, Results, Setting
from veilcam.outputs import PRIVATE_PREDICTIONS
from veilcam.report import (
    DataTable,
    early_release_caveat,
    frontier_figure,
    goal_of,
    percent,
    span,
    study_tables,
)
from veilcam.results._frames import (
    LEAKAGE_COLUMNS,
    RISK_COLUMNS,
    Record,
    frame_of,
    leakage_records,
    risk_records,
)
from veilcam.results._predictions import (
    IDENTITY,
    predictions_frame,
    read_predictions,
    results_digest,
)
from veilcam.results._stored import StoredResults, Summary


class StudyResults(StoredResults, Results):
    """What `study`, `demo` and `harden` found. Its attributes are the keys of results.json."""

    _file: Path | None = PrivateAttr(None)
    _digest: str | None = PrivateAttr(None)

    @classmethod
    def load(cls, path: Path) -> Self:
        results = super().load(path).stored_at(path)
        # Of the file, since a later release may add keys to the same results.
        results._digest = results_digest(path.read_bytes())
        return results

    def stored_at(self, file: Path) -> Self:
        """Note the place of results.json, beside which `predictions` looks, and return self."""
        self._file = file.parent.resolve() / file.name
        return self

    @property
    def file(self) -> Path | None:
        """The results.json that holds these results."""
        return self._file

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each setting, surface and target, with the leakage in `value`.

        The columns and their types are always the same. What was not measured is missing, and
        fractions are in 0..1.

        - `setting`, `optic`: the setting's name, and its optic alone.
        - `surface`, `target`: what the attacker read, and what it guessed, which is `subject` for
          identity or else an `attr_` column.
        - `value`, `low`, `high`: the balanced accuracy, and its 95% interval.
        - `baseline`, `limit`, `times_chance`: what guessing gives, the limit on leakage, and
          `value / baseline`.
        - `verdict`, `decided_by`: the verdict, and any risk that made it worse than `value` would.
        - `attacker`, `via`: the attacker that counts, and the surface that it read.
        - `scene_only`, `person_only`, `clear`, `utility`: the three controls, and the task's figure
          in its `metric`. Each has columns that end in `_low` and `_high`.
        - `may_leave`: whether the surface may leave the device. That depends on all its targets
          and risks, so it can be false in a row that is `within-limit`.
        - `classes`, `rows`, `units`, `unit`: the numbers of classes and of tested rows, and what
          the interval counts.
        - `doubts`: why a failed attack shows nothing here, if there is such a reason.
        - `preliminary`: whether the study was a quick one.
        """
        caveat = early_release_caveat(self)
        records = (
            record | self._columns_of(setting)
            for setting in self.settings
            for record in leakage_records(
                setting.leakage, setting.standings, caveat, setting.utility
            )
        )
        return frame_of(records, LEAKAGE_COLUMNS)

    def risks_frame(self) -> pd.DataFrame:
        """Return a row for each setting, surface, target and risk that was tested.

        The columns are named as in `to_frame`. `control` is the same attack where it cannot
        succeed, and `releases` is the number of outputs that the attacker saw together.
        """
        records = (
            record | self._columns_of(setting)
            for setting in self.settings
            for record in risk_records(setting.leakage)
        )
        return frame_of(records, RISK_COLUMNS)

    def confusion_matrix(self, setting: str | None = None) -> pd.DataFrame:
        """Return the counts of held-out rows, with true labels down and predicted ones across.

        Args:
            setting: Its name, as in `to_frame`. It may be left out if there is only one.
        """
        utility = self._setting(setting).utility
        if not (utility and utility.confusion):
            raise InputError(
                f"This study of the task {self.task} has no confusion matrix, since it predicts no "
                "labels. See to_frame() for what it measured."
            )
        true, predicted = (pd.Index(utility.labels, name=name) for name in ("true", "predicted"))
        return pd.DataFrame(utility.confusion, true, predicted)

    def predictions(self) -> pd.DataFrame:
        """Return a row for each setting and tested clip. It names clips and people.

        It is read from private-predictions.json in the study's folder. If that is missing, or is
        from another run, this raises `InputError`. A cell is missing where a clip was tested for
        the task but not for identity, or the reverse.

        - `setting`, `row`: the setting, and the clip's place in the data, from 0.
        - `clip`, `start`, `end`, `person`, `group`: as in the label table. Write `frame["clip"]`,
          since `clip` is also a method of a frame.
        - `true`, `predicted`: the label or answer, and that of the model which never saw the clip.
          Gaze has `true_yaw`, `true_pitch`, `predicted_yaw` and `predicted_pitch` instead.
        - `question`: for the task `describe`, which has a row for each question.
        - `score`: 1 if the answer is right, or else 0. For gaze it is the error in degrees.
        - `identified_SURFACE`, `person_only_SURFACE`: 1 if the attacker named the person from that
          surface. For a learned surface it is the fraction of the folds' models with which it did.
        """
        return predictions_frame(self.stored_predictions())

    def stored_predictions(self) -> Predictions:
        """Return what private-predictions.json holds, if the same run wrote it."""
        if self._file is None:
            raise InputError("These results are in no folder. Open them with load_results.")
        digest = self._digest or results_digest(self.model_dump_json())
        return read_predictions(self._file.with_name(PRIVATE_PREDICTIONS), digest)

    def plot_frontier(self, surfaces: str | Sequence[str] | None = None) -> Figure:
        """Return a Matplotlib figure of utility against identity leakage.

        Args:
            surfaces: Those that get a panel. By default all do.
        """
        return frontier_figure(self, surfaces)

    def tables(self) -> dict[str, DataTable]:
        """Return every table that has rows, by name.

        A study writes the same to its folder `tables`. In CSV, the 95% interval of a column `x` is
        in `x_low` and `x_high`. Under pdflatex, characters that are neither Latin nor Greek print
        as code points, while XeLaTeX and LuaLaTeX get the characters themselves.

        - The answer: `settings`, which is the main table, `surfaces`, `safe-intervals` and
          `differences`.
        - The audit: `leakage`, `attackers`, `risks`, `controls` and `analyses`.
        - Images: `attacks`, `galleries` and `quality`.
        - The task: `classes`, `confusion`, `questions`, `other-optics` (from `test_on`),
          `released` (its metric when only one surface is released) and `task-control`.
        """
        return study_tables(self)

    def _columns_of(self, setting: Setting) -> Record:
        return {"setting": setting.name, "optic": setting.optic, "preliminary": self.preliminary}

    def _setting(self, name: str | None) -> Setting:
        named = [setting for setting in self.settings if name in (None, setting.name)]
        if len(named) == 1:
            return named[0]
        fault = "several settings" if name is None else f"no setting {name!r}"
        names = ", ".join(repr(setting.name) for setting in self.settings)
        raise InputError(f"This study has {fault}. Name one of {names}.")

    def _summary(self) -> Summary:
        goal, rows = goal_of(self), []
        for setting in self.settings:
            utility, leak = setting.utility, setting.leakage.get("sensor", {}).get(IDENTITY)
            cells = [setting.name]
            if goal and utility:
                metric = goal.metric
                cells.append(f"{metric.number(utility.value)} ({metric.span(utility.interval)})")
            for figure in (leak, leak and leak.person_only):
                cells.append(f"{percent(figure.value)} ({span(figure.interval)})" if figure else "")
            leaving = [name for name, standing in setting.standings.items() if standing.may_leave]
            rows.append([*cells, ", ".join(leaving) or "nothing"])
        headings = ["identity at the sensor", "person only", "may leave"]
        title = (
            f"{'Preliminary study' if self.preliminary else 'Study'} of {self.task} on "
            f"{self.data.rows:,} rows of {self.data.people:,} people. "
            f"Recommended: {self.answer.recommended or 'no setting'}. {early_release_caveat(self)}"
        ).strip()
        return Summary(title, ["setting", *([goal.metric.name] if goal else []), *headings], rows)
