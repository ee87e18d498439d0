"""A figure with its interval and, in memory only, the result of each row behind it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Self

from pydantic import BaseModel, PrivateAttr

if TYPE_CHECKING:
    import numpy as np


class RowScores(NamedTuple):
    """Each tested row's result, by which two settings are compared on the same rows.

    It tells who was recognised, so it never goes into results.json.

    Attributes:
        rows: Indices into the data set. A row may occur more than once.
        scores: A rate of success in 0..1, or an error.
        units: The person or group of each row, as a number. Intervals count these.
        classes: Where each class counts equally, as in balanced accuracy, each row's class.
        worth: What a unit counts for, where units are not quite independent.
        worst: The largest possible error, or None where the scores are rates of success.
        truth: Of a task, each row's right answer: text, or yaw and pitch in degrees.
        predicted: The model's answer, in the same form.
        questions: What each row was asked, if the task asks questions.
    """

    rows: np.ndarray
    scores: np.ndarray
    units: np.ndarray
    classes: np.ndarray | None = None
    worth: float = 1.0
    worst: float | None = None
    truth: np.ndarray | None = None
    predicted: np.ndarray | None = None
    questions: np.ndarray | None = None


class Estimate(BaseModel):
    """A figure with its 95% interval."""

    value: float
    interval: tuple[float, float]
    _scored: tuple[float, RowScores | None] | None = PrivateAttr(None)

    @property
    def row_scores(self) -> RowScores | None:
        """What `value` is the mean of. None once that is replaced, or if read from a file."""
        return self._scored[1] if self._scored and self._scored[0] == self.value else None

    def with_row_scores(self, scores: RowScores | None) -> Self:
        """Return a copy that holds `scores`."""
        copy = self.model_copy()
        copy._scored = self.value, scores
        return copy

    def __eq__(self, other: object) -> bool:
        """Compare the stored fields alone, so that a figure equals itself read from a file."""
        return type(self) is type(other) and vars(self) == vars(other)

    __hash__ = None  # type: ignore[assignment]
