"""Figures of a chosen setting that are not flattered by its having been chosen.

The best of many equal settings looks better than it is. So the people are dealt into parts, the
choice is made again without each part, and that part is scored under the setting chosen without it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from veilcam.audit import IDENTITY, numbered, people_units, verdict_of
from veilcam.data import Row
from veilcam.formats import Estimate, Leak, RowScores, Setting
from veilcam.study.conclusions._paired import estimate_of

Figure = TypeVar("Figure", bound=Estimate)
_MOST_PARTS = 10


def people_of(rows: Sequence[Row]) -> np.ndarray:
    """Number each row's person. People who share a group count as one, unless all do.

    Args:
        rows: Those of the data set.
    """
    people = people_units(rows)
    return people if people.any() else numbered(row.subject for row in rows)


@dataclass(frozen=True)
class CrossFit:
    """The setting that was chosen without each part of the people.

    Attributes:
        parts: The part of each of the data set's rows.
        chosen: One for each part. Empty where there was no choice, or no way to repeat it.
    """

    parts: np.ndarray
    chosen: Sequence[Setting]

    @classmethod
    def of(
        cls,
        settings: Sequence[Setting],
        choose: Callable[[Sequence[Setting]], Setting],
        people: np.ndarray | None,
    ) -> Self:
        """Repeat a choice without each part of the people.

        Args:
            settings: With the results of their rows.
            choose: Returns one of the settings that it is given.
            people: See `people_of`.
        """
        if people is None or not people.any() or len(settings) < 2:
            return cls(np.zeros(0, int), [])
        parts, chosen = people % _MOST_PARTS, []
        for part in range(parts.max() + 1):
            reduced = [_setting_among(setting, parts != part) for setting in settings]
            winner = choose(reduced)
            chosen.append(settings[[setting is winner for setting in reduced].index(True)])
        return cls(parts, chosen)

    @property
    def counts(self) -> dict[str, int]:
        """How often each setting was chosen, the commonest first."""
        return dict(Counter(setting.name for setting in self.chosen).most_common())

    def figure(self, own: Figure, pick: Callable[[Setting], Estimate | None]) -> Figure:
        """Return `own` with the value and interval of each part under the setting chosen for it.

        Args:
            own: The figure of the setting that was chosen on everybody.
            pick: Finds the same figure in another setting.
        """
        figures = [pick(setting) for setting in self.chosen]
        scores = [figure.row_scores for figure in figures if figure and figure.row_scores]
        if len(scores) < len(figures) or all(figure is own for figure in figures):
            return own
        pieces = [_rows_among(rows, self.parts == part) for part, rows in enumerate(scores)]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(piece, name) for piece in pieces])
            for name in _arrays(pieces[0])
        }
        return _measured_on(own, pieces[0]._replace(**joined))


def _arrays(rows: RowScores) -> list[str]:
    return [name for name, value in rows._asdict().items() if isinstance(value, np.ndarray)]


def _rows_among(rows: RowScores, kept: np.ndarray) -> RowScores:
    return rows._replace(**{name: getattr(rows, name)[kept[rows.rows]] for name in _arrays(rows)})


def _measured_on(figure: Figure, rows: RowScores, copies: float = 1.0) -> Figure:
    found = estimate_of(rows, copies)
    return figure.model_copy(update=dict(found)).with_row_scores(found.row_scores)


def _figure_among(figure: Figure, kept: np.ndarray) -> Figure:
    """The interval is as wide as on all rows, so that the rule is as strict as it was there."""
    every = figure.row_scores
    if every is None or not kept[every.rows].any():
        return figure
    rows = _rows_among(every, kept)
    return _measured_on(figure, rows, len(every.rows) / len(rows.rows))


def _leak_among(leak: Leak, kept: np.ndarray) -> Leak:
    reduced = _figure_among(leak, kept)
    update: dict[str, object] = {
        name: _figure_among(figure, kept)
        for name in ("person_only", "unseen")
        if (figure := getattr(leak, name))
    }
    # A verdict that a control or a risk decided does not follow from the rows' results.
    if leak.verdict == verdict_of(leak.interval, leak.limit):
        verdict = verdict_of(reduced.interval, leak.limit)
        # Doubts deny a pass on any rows. A finding that leaks does not record whether it has any.
        unearned = verdict == "within-limit" and (leak.doubts or leak.verdict == "leaks")
        update["verdict"] = "inconclusive" if unearned else verdict
    return reduced.model_copy(update=update)


def _setting_among(setting: Setting, kept: np.ndarray) -> Setting:
    leakage = {
        surface: {
            target: _leak_among(leak, kept) if target == IDENTITY else leak
            for target, leak in leaks.items()
        }
        for surface, leaks in setting.leakage.items()
    }
    utility = setting.utility and _figure_among(setting.utility, kept)
    return setting.model_copy(update={"utility": utility, "leakage": leakage})
