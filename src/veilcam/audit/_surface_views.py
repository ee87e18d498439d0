"""From a surface, real or a control, to the views that attackers get of it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from veilcam.audit._attack import Outcome
from veilcam.audit._faces import add_face_views
from veilcam.audit._folds import numbered
from veilcam.audit._surface import Surface
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.data import Row

_CLEAR_LEAD = 0.1  # in balanced accuracy


def views_of(surface: Surface, version: int, rows: Sequence[Row]) -> Views:
    """Return every view of one version, with those that need more than its values."""
    views = views_of_values(surface, rows, surface.versions[version]())
    if surface.per_version:
        surface = surface.per_version[version]
    if surface.restored:
        views.add_restored(surface.restored)
    views.add_footage(surface.footage, surface.undo)
    add_face_views(views, surface)
    return views


def views_of_values(surface: Surface, rows: Sequence[Row], values: np.ndarray) -> Views:
    """Return the views of `values` alone, which are encoded as those of `surface` are."""
    labels = numbered(row.label for row in rows)
    return Views(values, labels, any_encoding=surface.any_encoding)


def as_read_best(
    views: Callable[[], Views], outcome: Outcome, attackers: Mapping[str, Attacker]
) -> Views:
    """Return the surface as digits, if their attackers clearly beat those that read quantities."""
    readers = [name for name in attackers if attackers[name].view in ("ranks", "digits")]
    reads_digits = np.isin(outcome.attackers, readers)
    merit = outcome.merit.mean(1)
    best = [merit[side].max(initial=0) for side in (reads_digits, ~reads_digits)]
    return views().as_digits() if best[0] > best[1] + _CLEAR_LEAD else views()
