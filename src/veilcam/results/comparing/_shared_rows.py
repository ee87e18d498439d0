"""The rows that two studies both tested. They are told by content, since ids recur across data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from veilcam.formats import (
    ComparedFigure,
    Predictions,
    RowScores,
    ScoreColumns,
    SettingPredictions,
)

_KEY = ["digest", "copy", "question", "turn"]


@dataclass(frozen=True)
class SharedRows:
    """One figure of two settings, on the rows that both tested.

    Attributes:
        own: The first one's results. Each row's score is its mean over the seeds.
        others: The other one's, in the same order.
        complete: Whether neither tested any other row.
        agree: Whether both give every row the same right answer. People may have other names.
    """

    own: RowScores
    others: RowScores
    complete: bool
    agree: bool

    @property
    def people(self) -> int:
        return len(np.unique(self.own.units))

    @classmethod
    def of(
        cls,
        own: tuple[Sequence[Predictions], str],
        other: tuple[Sequence[Predictions], str],
        figure: ComparedFigure,
    ) -> Self | None:
        """Return the shared rows, or None if there are none.

        Args:
            own: The predictions of each seed of a study, and the name of one of its settings.
            other: The same of another study.
            figure: Which of their figures.
        """
        left, right = _mean_scores(*own, figure), _mean_scores(*other, figure)
        if left is None or right is None:
            return None
        both = left.join(right.add_suffix("_other"), how="inner")
        if both.empty:
            return None
        first, second = (pd.factorize(both[name])[0] for name in ("unit", "unit_other"))
        units = _joined_units(first, second)
        if figure == "utility":
            classes, agree = None, both["truth"].tolist() == both["truth_other"].tolist()
        else:
            classes, agree = units, np.array_equal(first, second)
        worst = both["worst"].iloc[0] or None
        scores = RowScores(np.arange(len(both)), both["score"].to_numpy(), units, classes)
        scores = scores._replace(worst=worst)
        others = scores._replace(scores=both["score_other"].to_numpy())
        return cls(scores, others, len(both) == len(left) == len(right), agree)


def _mean_scores(
    runs: Sequence[Predictions], name: str, figure: ComparedFigure
) -> pd.DataFrame | None:
    """Average over the seeds first: a seed tests the same people again, and adds none."""
    frames = [
        _keyed(run, scores, figure)
        for run in runs
        for setting in run.settings
        if setting.name == name and (scores := _scores(setting, figure))
    ]
    if not frames:
        return None
    columns = {"score": "mean", "unit": "first", "truth": "first", "worst": "first"}
    return pd.concat(frames).groupby(_KEY).agg(columns)


def _scores(setting: SettingPredictions, figure: ComparedFigure) -> ScoreColumns | None:
    return setting.utility if figure == "utility" else getattr(setting, figure).get("sensor")


def _keyed(run: Predictions, scores: ScoreColumns, figure: ComparedFigure) -> pd.DataFrame:
    clips = pd.DataFrame(dict(run.clips))
    # Files with equal content are numbered by name, which does not depend on the rows' order.
    clips["copy"] = clips.sort_values("clip", kind="stable").groupby("digest").cumcount()
    rows = clips.iloc[scores.rows].reset_index(drop=True)
    rows = rows.assign(
        score=scores.scores,
        unit=scores.units if figure == "utility" else rows["person"],
        truth=list(map(str, scores.truth)) if scores.truth else "",
        question=scores.questions or "",
        worst=scores.worst or 0.0,
    )
    return rows.assign(turn=rows.groupby(_KEY[:-1]).cumcount())


def _joined_units(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the rows so that those which either study counts as one unit stay together."""
    count = len(first)
    links = coo_array((np.ones(count), (first, second + count)), shape=(2 * count,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][first])
