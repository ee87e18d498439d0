"""Linking across keys: can a record under this key be found among those under another?"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from veilcam.audit._folds import numbered
from veilcam.audit.risks._alignments import Alignment, alignments
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._matching import Matching, match_all
from veilcam.audit.risks._records import (
    closeness,
    from_each_group,
    load_both,
    search_merit,
    viewed_together,
)
from veilcam.formats import MeasuredRisk

NO_ROWS_KNOWN = "no rows known"
_KNOWN_ROWS = (10, 100)
_MOST_ROWS, _MOST_TESTED, _MOST_VALUES = 4000, 1000, 4_000_000
_MOST_TO_CHOOSE_ON = 200
_FEWEST_GROUPS = 4


class KeyAttack(NamedTuple):
    name: str  # what the attacker has
    alignment: Alignment
    used: np.ndarray  # the rows that it was fitted or chosen on, whose groups are never tested
    linked: Matching


def linking_across_keys(context: RiskContext) -> MeasuredRisk | None:
    """How often the strongest attacker links a record, or None without rows under two keys."""
    if context.surface.two_keys is None:
        return None
    groups = numbered(row.group for row in context.rows)
    rows = _sampled(groups, context.views.plain.shape[1], context.seed)
    sides = load_both(context.surface, context.surface.two_keys)
    other, this = np.split(viewed_together(context.views, sides, [rows, rows]).plain, 2)
    attacks = list(key_attacks(other, this, groups[rows], context.seed))
    if not attacks:
        return None
    worst = max(attacks, key=lambda attack: attack.linked.tally.value)
    return worst.linked.as_risk(
        f"Each of {worst.linked.candidates:,} records under this key is sought among the same "
        "records under another key, through a map that was learnt from other groups. A "
        f"stolen key gives the attacker {len(attacks[-1].used):,} rows under both. The figure is "
        f"that of the strongest case: {worst.name}, with {worst.alignment.name}.",
        figures={attack.name: attack.linked.tally.estimate() for attack in attacks},
    )


def key_attacks(
    other: np.ndarray, this: np.ndarray, groups: np.ndarray, seed: int
) -> Iterator[KeyAttack]:
    """Yield attackers who know more and more rows under both keys. All are tested on the same rows.

    Args:
        other: One vector a row, under the other key.
        this: The same rows under this key.
        groups: Numbers each row's group.
        seed: For the split and the control.
    """
    rows = _sampled(groups, this.shape[1], seed)
    place = numbered(groups[rows].tolist())
    count = place.max() + 1
    if count < _FEWEST_GROUPS:
        return
    # Half of the groups are tested or, if that is more than is needed, fewer.
    tested_groups = max(2, int(count * min(0.5, _MOST_TESTED / len(rows))))
    choosing_groups = max(1, int(count * min(0.125, _MOST_TO_CHOOSE_ON / len(rows))))
    part = np.digitize(place, [tested_groups, tested_groups + choosing_groups])
    tested, choosing, pool, spare = (
        rows[among] for among in (part == 0, part == 1, part == 2, part > 0)
    )

    def read(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.array(other[chosen], np.float64), np.array(this[chosen], np.float64)

    def scores(alignment: Alignment, probed: np.ndarray, searched: np.ndarray) -> np.ndarray:
        records, probes = np.array(other[searched], np.float64), np.array(this[probed], np.float64)
        # A map may round equal rows differently, and they must still tie.
        copies = numbered(record.tobytes() for record in records)
        distinct = records[np.unique(copies, return_index=True)[1]]
        return closeness(alignment.this(probes), alignment.other(distinct))[:, copies]

    def merit(alignment: Alignment) -> float:
        # Among only a few records, a poor map would look as good as the best.
        searched = np.concatenate([choosing, pool[:_MOST_TO_CHOOSE_ON]])
        return search_merit(scores(alignment, choosing, searched), np.arange(len(choosing)))

    first, second = (np.where(np.ptp(side, 0) > 0, side.std(0), 1) for side in read(spare))
    spreads = first, second
    discrete = all(np.array_equal(side, side.round()) for side in read(spare))
    own = np.arange(len(tested))
    cases = {NO_ROWS_KNOWN: pool[:0]}
    for known in _KNOWN_ROWS:
        if known <= len(pool):
            cases[f"{known} rows known"] = pool[from_each_group(groups[pool], known, seed)]
    for name, pairs in (cases | {"key stolen": pool}).items():
        maps = list(alignments(*read(pairs), spreads, discrete))
        best = int(np.argmax([merit(found) for found in maps]))
        chosen = maps[best]
        if pairs is pool and best:
            chosen = next(islice(alignments(*read(spare), spreads, discrete), best, None))
        linked = match_all(scores(chosen, tested, tested), own, groups[tested], seed)
        if linked:
            used = spare if pairs is pool else np.concatenate([pairs, choosing])
            yield KeyAttack(name, chosen, used, linked)


def _sampled(groups: np.ndarray, width: int, seed: int) -> np.ndarray:
    return from_each_group(groups, min(_MOST_ROWS, _MOST_VALUES // width), seed)
