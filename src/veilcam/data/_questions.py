"""The questions that a table answers: four fixed ones, and any of the user's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from veilcam.core.errors import InputError, warn
from veilcam.data.tables._cells import Problem
from veilcam.data.tables._spelling import spelling_key
from veilcam.data.tables._table import Dataset, Row, refuse
from veilcam.data.tables._tokens import YES_OR_NO

# Stored models were trained on these very words, so they must never change.
QUESTIONS = {
    "anomaly": "Is anything abnormal?",
    "count": "How many people are there?",
    "scene": "Which scene is this?",
    "activity": "What activity is taking place?",
}
FREE = "free"
MOST_PEOPLE = 9  # one digit, so that one step of a language model weighs every count
MOST_CHARACTERS = 500

_COLUMNS = {"anomaly": "abnormal", "count": "people", "scene": "scene", "activity": "label"}
_IS_ABNORMAL = YES_OR_NO | {"abnormal": True, "normal": False}
_FILLERS = re.compile(
    r"\b(in (the|this) (image|picture|photo|frame|clip|video|scene|room)|taking place|going on"
    r"|(can|do) you see|is|are|there|this|it|here|any|anything|something|happening|shown|visible"
    r"|present|in it|s)\b"
)
_WORDINGS = {
    "anomaly": r"abnormal|anomalous|unusual|(an )?anomaly",
    "count": r"how many (people|persons)",
    "scene": r"(which|what) (the )?scene",
    "activity": r"(which|what) (the )?activity",
}


@dataclass(frozen=True)
class Exchange:
    kind: str  # a key of QUESTIONS, or FREE
    question: str
    answer: str  # "yes" or "no" for an anomaly, and one digit for a count


def recognised(question: str) -> tuple[str, str]:
    """The kind of a question, and the words in which a model is asked it.

    >>> recognised("How many people are there in this picture?")
    ('count', 'How many people are there?')
    >>> recognised("How many people are lying down?")
    ('free', 'How many people are lying down?')
    """
    words = " ".join(re.findall(r"\w+", question.lower()))
    reworded = re.sub(r"^what (is|s) (happening|going on)", "what activity", words)
    gist = " ".join(_FILLERS.sub(" ", reworded).split())
    for kind, wording in _WORDINGS.items():
        if words == kind or re.fullmatch(wording, gist):
            return kind, QUESTIONS[kind]
    return FREE, " ".join(question.split())


def read_exchanges(dataset: Dataset, abnormal: Sequence[str] = ()) -> list[list[Exchange]]:
    """For each row, what it answers. `abnormal` names labels, in place of that column."""
    labels = {row.label for row in dataset.rows if row.label}
    if unknown := [name for name in abnormal if name not in labels]:
        raise InputError(
            f"{dataset.source}: has no label {' or '.join(map(repr, unknown))} to count as "
            f"abnormal. It has {', '.join(map(repr, sorted(labels))) or 'no labels'}."
        )
    problems: list[Problem] = []
    found = []
    recordings: dict[object, tuple[Row, dict[str, str]]] = {}
    for row in dataset.rows:
        before, exchanges = len(problems), []
        for column, kind, question, cell in _cells(row, abnormal, problems):
            try:
                exchanges.append(Exchange(kind, question, _answer(kind, cell)))
            except ValueError as error:
                problems.append((row.line, f"{column} {cell[:40]!r} {error}"))
        exchanges = list(dict.fromkeys(exchanges))
        first, known = recordings.setdefault((row.path, row.start, row.end), (row, {}))
        if any(known.setdefault(new.question, new.answer) != new.answer for new in exchanges):
            problems.append(
                (row.line, "answers a question about one picture in two ways; keep one")
            )
        if row.group != first.group:
            cause = f"shows the same picture as line {first.line}, in another group"
            problems.append((row.line, f"{cause}; give them one `group`"))
        if not exchanges and len(problems) == before:
            problems.append((row.line, "answers no question; fill it in or remove it"))
        found.append(exchanges)
    if not any(
        row.label or {"question", *_COLUMNS.values()} & {*row.extra} for row in dataset.rows
    ):
        raise InputError(
            f"{dataset.source}: has nothing to describe. Add some of the columns "
            f"{', '.join(_COLUMNS.values())}, or question and answer."
        )
    refuse(dataset.source, problems)
    if len({asked.answer for row in found for asked in row if asked.kind == "anomaly"}) == 1:
        warn("All rows agree on `abnormal`, so it cannot be learnt.", about=dataset.source)
    return found


def _cells(
    row: Row, abnormal: Sequence[str], problems: list[Problem]
) -> Iterator[tuple[str, str, str, str]]:
    """The column, kind, question and cell of each answer."""
    cells = row.extra | {"label": row.label or ""}
    if abnormal:
        cells["abnormal"] = ("yes" if row.label in abnormal else "no") if row.label else ""
    for kind, column in _COLUMNS.items():
        if cell := cells.get(column):
            yield column, kind, QUESTIONS[kind], cell
    question, answer = cells.get("question"), cells.get("answer")
    if question and len(question) > MOST_CHARACTERS:
        problems.append((row.line, f"question is over {MOST_CHARACTERS} characters; shorten it"))
    elif question and answer:
        yield "answer", *recognised(question), answer
    elif question or answer:
        problems.append((row.line, f"{'answer' if question else 'question'} is empty; fill it in"))


def _answer(kind: str, cell: str) -> str:
    if kind == "anomaly":
        if (abnormal := _IS_ABNORMAL.get(cell.lower().removesuffix("."))) is None:
            raise ValueError("is unknown; write yes or no")
        return "yes" if abnormal else "no"
    if kind == "count":
        # A spreadsheet may show a whole number as 2.0 or 2,00, but 2,000 may be thousands.
        digit = spelling_key(cell)
        if not re.fullmatch("[0-9]", digit) or re.search(r"[.,]000$", cell):
            raise ValueError(f"is no count; write a whole number from 0 to {MOST_PEOPLE}")
        return digit
    if len(cell) > MOST_CHARACTERS:
        raise ValueError(f"is over {MOST_CHARACTERS} characters; shorten it")
    return " ".join(cell.split())
