"""Linkability for each comparator on its own, with its ROC curve."""

import numpy as np

from veilcam.audit.analyses._context import Context
from veilcam.audit.risks._comparators import Comparators, Method
from veilcam.audit.risks._error_rates import ErrorRates
from veilcam.audit.risks._linkability import PEOPLE_TO_SPLIT, sample_of, sides, trained
from veilcam.audit.risks._pairs import Pairs, area_under_roc
from veilcam.formats import Analysis

_METHODS: dict[str, Method] = {
    "plain": Comparators.plain,
    "adapted": Comparators.adapted,
    "PLDA": Comparators.plda,
}


def linking(context: Context) -> Analysis | None:
    everyone = sample_of(context.rows, context.problem, np.random.default_rng(context.seed))
    if everyone.people_count < PEOPLE_TO_SPLIT:
        return None
    halves = [
        (trained(context.views.plain, training), strangers.rows, Pairs(strangers))
        for training, strangers in sides(everyone)
    ]
    figures, curves = {}, {}
    for name, method in _METHODS.items():
        found = [pairs.compare(method(comparators, rows)) for comparators, rows, pairs in halves]
        rates = ErrorRates(found)
        figures[f"equal error rate, {name}"] = rates.equal_error_rate()
        figures[f"area under ROC, {name}"] = area_under_roc(found)
        curves[name] = rates.roc_curve()
    return Analysis(
        title="Linking people who were never enrolled",
        summary="Pairs of rows from different groups are scored by similarity: plain, adapted on "
        "the other half of the people, and by PLDA. Guessing has an equal error rate and an area "
        "of 50%; a lower rate is worse. Intervals count people.",
        figures=figures,
        curves=curves,
        axes=("false links", "true links"),
    )
