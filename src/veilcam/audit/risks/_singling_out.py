"""Singling out: can someone who holds a similar input find its record among all records?"""

import numpy as np

from veilcam.audit._folds import numbered
from veilcam.audit._views import Views
from veilcam.audit.attackers._enrolment import Enrolment
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._matching import match_all
from veilcam.audit.risks._records import (
    closeness,
    from_each_group,
    load_both,
    search_merit,
    viewed_together,
)
from veilcam.formats import MeasuredRisk

_MOST_RECORDS, _MOST_PROBES, _MOST_VALUES = 10_000, 1000, 8_000_000
_PROBES_TO_CHOOSE_ON = 100
_ASSUMED_CHANGE = 0.1  # in standard deviations
_ASSUMED = (
    " No similar inputs were given, so one is assumed to move each continuous value by a tenth of "
    "its spread, and to leave tokens and whole numbers as they are."
)


def singling_out(context: RiskContext) -> MeasuredRisk | None:
    """How often the nearest record is the right one, or None if all rows are of one group."""
    surface, random = context.surface, np.random.default_rng(context.seed)
    groups = numbered(row.group for row in context.rows)
    sides = load_both(surface, surface.similar) if surface.similar else None
    probed = from_each_group(groups[: len(sides[0]) if sides else None], _MOST_PROBES, context.seed)
    others = random.permutation(np.setdiff1d(np.arange(len(groups)), probed))
    most = min(_MOST_RECORDS, _MOST_VALUES // _vectors(context.views).shape[1])
    searched = np.concatenate([probed, others])[: max(most, len(probed))]
    own, groups = np.arange(len(probed)), groups[searched]

    if sides:
        both = _vectors(viewed_together(context.views, sides, [probed, searched]))
        probes, records = np.split(_standardised(np.array(both)), [len(probed)])
        scores = _search(probes, records, groups[own])
    else:
        values = np.array(_vectors(context.views)[searched])
        records = _standardised(values)
        moves = _ASSUMED_CHANGE * (values != values.round()).any(0) * records.std(0)
        scores = closeness(records[own] + moves * random.normal(size=records[own].shape), records)
    found = match_all(scores, own, groups, context.seed)
    if found is None:
        return None
    sampled = f", a sample of the {len(context.rows):,}" * (len(searched) < len(context.rows))
    method = (
        f"For each of {len(probed):,} rows, someone with a similar input takes the nearest of "
        f"{len(searched):,} records{sampled}. Any row of the same group counts as its record."
    )
    return found.as_risk(method + _ASSUMED * (not sides), assumed=not sides)


def _vectors(views: Views) -> np.ndarray:
    """A single token is read as its number, since the one-hot view merges many tokens."""
    if "tokens" in views:
        return views["tokens"]
    return views.plain


def _standardised(values: np.ndarray) -> np.ndarray:
    return Enrolment(values, np.zeros(len(values), int)).standardised


def _search(probes: np.ndarray, records: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each half of the probes' groups is searched for in the way that suits the other half.

    A probe's own record is the one at its place.
    """
    half = numbered(groups.tolist()) % 2
    if not half.any():
        return closeness(probes, records)
    directions = _directions(probes), _directions(records)
    scores = np.empty((len(probes), len(records)))
    for tested in (half == 0, half == 1):
        known = np.flatnonzero(~tested)
        # Columns count for less the more that a similar input changes them.
        change = ((probes[known] - records[known]) ** 2).mean(0)
        scale = np.sqrt(change + change.mean() / len(known) + 1e-6)
        ways = [(probes / scale, records / scale), directions]
        known = known[:_PROBES_TO_CHOOSE_ON]
        asked, held = max(
            ways, key=lambda way: search_merit(closeness(way[0][known], way[1]), known)
        )
        scores[tested] = closeness(asked[tested], held)
    return scores


def _directions(rows: np.ndarray) -> np.ndarray:
    """Blind to an offset or a gain that the similar inputs bring."""
    centred = rows - rows.mean(0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12))
