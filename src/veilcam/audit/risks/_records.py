"""Two sets of values for a surface's rows, and the search for one's rows among the other's."""

from collections.abc import Iterator, Sequence

import numpy as np

from veilcam.audit._surface import Surface, Variant
from veilcam.audit._views import Views
from veilcam.audit.attackers._enrolment import sample_evenly
from veilcam.core.memmap import chunks, to_memmap


def load_both(surface: Surface, variant: Variant) -> list[np.ndarray]:
    return [(load or surface.versions[0])() for load in variant]


def viewed_together(
    views: Views, sides: Sequence[np.ndarray], rows: Sequence[np.ndarray] | None = None
) -> Views:
    """Views of one side after the other, so that a token or a gap means the same on both.

    Args:
        views: Those of the surface, whose kind of plain view is kept.
        sides: Values in one encoding.
        rows: Those to take from each side; by default all.
    """
    kind = np.result_type(*sides)

    def pieces() -> Iterator[np.ndarray]:
        for side, taken in zip(
            sides, rows or [np.arange(len(side)) for side in sides], strict=True
        ):
            yield from (side[part].astype(kind) for part in chunks(taken, side[0].size))

    return views.of_other(to_memmap(pieces()))


def from_each_group(groups: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, in random order, from as many groups as there can be."""
    return np.random.default_rng(seed).permutation(sample_evenly(groups, most, seed))[:most]


def closeness(probes: np.ndarray, records: np.ndarray) -> np.ndarray:
    """(probes, records) scores in the order of Euclidean distance. Equal records tie exactly."""
    firsts: dict[bytes, int] = {}
    copies = [firsts.setdefault(record.tobytes(), place) for place, record in enumerate(records)]
    records = records.astype(np.float64)
    scores: np.ndarray = probes.astype(np.float64) @ records.T
    scores -= (records**2).sum(1) / 2
    return scores if len(firsts) == len(records) else scores[:, copies]


def search_merit(scores: np.ndarray, own: np.ndarray) -> float:
    """The mean reciprocal rank of the probes' own records, to choose a method by."""
    return float(np.mean(1 / (scores >= scores[np.arange(len(own)), own, None]).sum(1).clip(min=1)))
