"""Table 2 of the SP-VLM paper: each question, for the tuned model and what it has to beat."""

from typing import NamedTuple

from veilcam.formats import Estimate, Utility
from veilcam.report._wording import percent, span

QUESTION_COLUMNS = ("tuned", "untuned", "commonest")
QUESTIONS_KEY = (
    "Untuned is the published backbone, shown the same reconstructions at the same size. "
    "Commonest always gives the commonest answer of the training side. Less is better for the "
    "mean absolute error (MAE) alone."
)
_METRICS = {"accuracy": "accuracy", "mae": "MAE", "rouge-l": "ROUGE-L"}


class Cell(NamedTuple):
    figure: str
    interval: str


def question_rows(utility: Utility) -> dict[str, list[Cell]]:
    return {
        f"{kind}, {_METRICS[score.metric]}": [
            _cell(getattr(score, column), score.metric) for column in QUESTION_COLUMNS
        ]
        for kind, score in utility.questions.items()
    }


def _cell(estimate: Estimate, metric: str) -> Cell:
    if metric == "accuracy":
        return Cell(percent(estimate.value), span(estimate.interval))
    return Cell(f"{estimate.value:.2f}", "{:.2f}\N{EN DASH}{:.2f}".format(*estimate.interval))
