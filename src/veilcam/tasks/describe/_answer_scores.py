"""Answers graded as in Table 2 of the SP-VLM paper: accuracy, counting error and ROUGE-L."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Literal, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from veilcam.audit import ATTACKERS, Arrays, Audit, Tally, Views, attack, numbered
from veilcam.data import FREE, MOST_PEOPLE, QUESTIONS, Exchange
from veilcam.formats import Estimate, QuestionScore, RowScores, Utility
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.splits import Split, accuracy_utility, mean_by_unit

_CONTROLLED_QUESTIONS = 8  # to rarer ones, the control gives the commonest answer
_METRICS: dict[str, Literal["accuracy", "mae"]] = {"anomaly": "accuracy", "count": "mae"}


class Graded(NamedTuple):
    row: int
    truth: Exchange
    tuned: str
    untuned: str


class _Words:
    """The library's own tokeniser would drop every letter outside a to z."""

    @staticmethod
    def tokenize(text: str) -> list[str]:
        return re.findall(r"\w+", text.casefold())


def rouge_l(truth: str, said: str) -> float:
    """The F-measure of the longest common subsequence of words.

    >>> rouge_l("washing hands", "A person is washing their hands.")
    0.5
    """
    from rouge_score.rouge_scorer import RougeScorer  # slow to import

    return float(RougeScorer(["rougeL"], tokenizer=_Words()).score(truth, said)["rougeL"].fmeasure)


def describe_utility(
    graded: Sequence[Graded],
    exchanges: Sequence[Sequence[Exchange]],
    split: Split,
    frames: Views,
    audit: Audit,
    artifacts: ArtifactCache,
) -> Utility:
    """The headline is the share of right answers to the first kind of question that is tested."""
    problem = split.problem
    usual = {fold: _commonest(exchanges, problem.folds != fold) for fold in problem.test_folds}

    def guess(reply: Graded) -> str:
        answers = usual[problem.folds[reply.row]]
        return (
            answers.get(reply.truth.question)
            or answers.get(reply.truth.kind)
            or _silent(reply.truth)
        )

    kinds = {
        kind: [reply for reply in graded if reply.truth.kind == kind] for kind in (*QUESTIONS, FREE)
    }
    kinds = {kind: found for kind, found in kinds.items() if found}
    questions = {
        kind: QuestionScore(
            metric=_METRICS.get(kind, "rouge-l"),
            answers=len(found),
            tuned=_score(found, [reply.tuned for reply in found], problem.units),
            untuned=_score(found, [reply.untuned for reply in found], problem.units),
            commonest=_score(found, list(map(guess, found)), problem.units),
        )
        for kind, found in kinds.items()
    }

    kind, first = next(iter(kinds.items()))
    truth = [_plain(reply.truth.answer) for reply in first]
    said = [_plain(reply.tuned) for reply in first]
    rows, right = np.array([reply.row for reply in first]), np.array(truth) == np.array(said)
    accuracy = Tally.of(right, problem.units[rows])
    # Each question has a commonest answer of its own, which needs no look at the frame.
    guessed = np.array([_plain(guess(reply)) for reply in first]) == np.array(truth)
    baseline = max(max(Counter(truth).values()) / len(truth), float(guessed.mean()))
    asked = Counter(reply.truth.question for reply in first)
    for question, _ in asked.most_common(_CONTROLLED_QUESTIONS):
        hits = _control(question, exchanges, split, frames, audit, artifacts)
        for place, reply in enumerate(first):
            if reply.truth.question == question:
                guessed[place] = hits.get(reply.row, guessed[place])
    control = Tally.of(guessed, problem.units[[reply.row for reply in first]])
    classes = ["no", "yes"]
    return accuracy_utility(
        accuracy,
        control,
        baseline,
        split,
        labels=["normal", "abnormal"] if kind == "anomaly" else [],
        confusion=confusion_matrix(truth, said, labels=classes).tolist()
        if kind == "anomaly"
        else [],
        questions=questions,
    ).with_row_scores(
        RowScores(
            rows,
            right,
            problem.units[rows],
            truth=np.array([reply.truth.answer for reply in first], object),
            predicted=np.array([reply.tuned for reply in first], object),
            questions=np.array([reply.truth.question for reply in first], object),
        )
    )


def _plain(text: str) -> str:
    return " ".join(_Words.tokenize(text))


def _silent(truth: Exchange) -> str:
    """For a kind of question that the training side never answers."""
    return {"anomaly": "no", "count": "0"}.get(truth.kind, "")


def _commonest(exchanges: Sequence[Sequence[Exchange]], among: np.ndarray) -> dict[str, str]:
    """By question; and by kind, for a question that is new."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for exchange in chain.from_iterable(compress(exchanges, among)):
        counts[exchange.question][exchange.answer] += 1
        counts[exchange.kind][exchange.answer] += 1
    return {name: answers.most_common(1)[0][0] for name, answers in counts.items()}


def _score(graded: Sequence[Graded], said: Sequence[str], units: np.ndarray) -> Estimate:
    units, truth = units[[reply.row for reply in graded]], [reply.truth.answer for reply in graded]
    match graded[0].truth.kind:
        case "count":
            errors = np.abs(np.array(truth, int) - np.array(said, int))
            return mean_by_unit(errors, units, MOST_PEOPLE)
        case "anomaly":
            return Tally.of(np.array(truth) == np.array(said), units).estimate()
    return Tally.of(np.array(list(map(rouge_l, truth, said))), units).estimate()


def _control(
    question: str,
    exchanges: Sequence[Sequence[Exchange]],
    split: Split,
    frames: Views,
    audit: Audit,
    artifacts: ArtifactCache,
) -> dict[int, bool]:
    """By row, whether six summary numbers of the first frame give the answer."""
    answers = [
        next((given.answer for given in row if given.question == question), None)
        for row in exchanges
    ]
    rows = np.flatnonzero([answer is not None for answer in answers])
    whole = split.problem
    folds = whole.folds[rows]
    problem = replace(
        whole,
        rows=rows,
        classes=numbered(_plain(answers[row] or "") for row in rows),
        units=whole.units[rows],
        folds=folds,
        test_folds=tuple(fold for fold in whole.test_folds if fold in folds),
    )
    if len(set(folds.tolist())) < 2 or problem.class_count < 2:
        return {}

    def classify() -> Arrays:
        attackers = {"statistics": ATTACKERS["statistics"]}
        return {"ranks": attack(frames, problem, attackers, audit.seed, nested=False).ranks[0]}

    hits = artifacts.arrays(("summary numbers", question), classify)["ranks"] == 0
    return dict(zip(rows.tolist(), hits.tolist(), strict=True))
