"""The room on disk that a study needs, counted from its rows' lengths and sizes."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from veilcam.core.cache_folder import CACHE_VARIABLE, cache_folder
from veilcam.core.errors import InputError
from veilcam.core.progress import console
from veilcam.data import LIMIT_VARIABLE, cache_size, chosen_cache_limit, is_cached
from veilcam.formats import DiskUse, rough_size
from veilcam.optics import Optic
from veilcam.tasks.base.costs import CacheEntry, cache_limit
from veilcam.tasks.base.sensing import Sensing

_SURE_SHARE = 0.8  # a header may promise more frames than its file holds
_SURFACES_AT_ONCE = 4  # the surface, its `clips` view, the clear images, and the smaller views
_LEAST_OUTPUT = 100_000  # a report and its results


class Need(NamedTuple):
    """The bytes that a study will add to a folder: as expected, and at the very least."""

    purpose: str
    folder: Path
    expected: int
    least: int
    fix: str


def frames_limit(experiments: Sequence[Sensing], workers: int) -> int:
    """Return the size at which the frame cache starts to evict, in a study of `experiments`."""
    return cache_limit((part.cache_entries() for part in experiments), workers)


def frames_need(
    experiments: Sequence[Sensing],
    limit: int,
    controlled: Sequence[Sensing] | None = None,
    further: int = 0,
) -> Need:
    """Count the recordings that the frame cache lacks, as far as it will hold them at once.

    Args:
        experiments: Those to record.
        limit: See `frames_limit`.
        controlled: Those whose controls are to be recorded too. By default, all that have
            controls, unless the cache holds every recording and so probably those as well.
        further: Other bytes that the cache will get.
    """
    missing = missing_entries(entry for part in experiments for entry in part.cache_entries())
    least = _SURE_SHARE * sum(entry.size for entry in missing if entry.certain)
    if controlled is None:
        controlled = [part for part in experiments if missing and part.separates_people]
    # Each of the two controls has footage of its own, which then passes every optic.
    control = sum(part.decoded_bytes for part in controlled[:1])
    control += sum(entry.size for part in controlled for entry in entries_behind(part, part.optic))
    lasting = sum(entry.size for entry in missing if entry.lasting)
    evictable = further + 2 * control + sum(entry.size for entry in missing if not entry.lasting)
    # A model raises the default limit for what it caches, but never the user's limit.
    expected = lasting + min(evictable, chosen_cache_limit() or limit + further)
    # New entries may take the place of those that the cache holds already.
    least = min(least, max(0, _SURE_SHARE * limit - cache_size()))
    fix = f"lower {LIMIT_VARIABLE}, or name another folder in {CACHE_VARIABLE}"
    return Need("the frame cache", cache_folder(), expected, int(least), fix)


def entries_behind(experiment: Sensing, optic: Optic) -> Iterator[CacheEntry]:
    return (entry for entry in experiment.entries_through(optic) if not entry.is_scene)


def missing_entries(entries: Iterable[CacheEntry]) -> list[CacheEntry]:
    distinct = {entry.name: entry for entry in entries}
    return [entry for entry in distinct.values() if not is_cached(entry.name)]


def arrays_need(experiments: Sequence[Sensing], workers: int) -> Need:
    """Count the audit's surfaces, which lie in temporary files while they are attacked."""
    sizes = [
        4 * len(part.rows) * part.shape.frames * math.prod(part.sensor_size) * 3
        for part in experiments
    ]
    # A plugin's sensor may be any size.
    sure = (
        size
        for size, part in zip(sizes, experiments, strict=True)
        if part.optic.imaging and not part.NOT_SEPARABLE
    )
    expected = _SURFACES_AT_ONCE * workers * max(sizes, default=0)
    folder, fix = Path(tempfile.gettempdir()), "name another folder in TMPDIR"
    return Need("the audit's arrays", folder, expected, max(sure, default=0), fix)


def output_need(out: Path, expected: int = _LEAST_OUTPUT) -> Need:
    return Need("the output", out, expected, _LEAST_OUTPUT, "choose another --out")


def disk_uses(needs: Sequence[Need]) -> list[DiskUse]:
    """Set each need against the free space of its disk, which it may share with others."""
    return [
        DiskUse(
            purpose=need.purpose,
            folder=need.folder,
            needed=need.expected,
            free=(free := _free(need)),
            fits=sum(other.expected for other in _on_same_disk(need, needs)) <= free,
        )
        for need in needs
    ]


def check_disk(needs: Sequence[Need]) -> None:
    """Refuse a study that clearly will not fit, and say so if it may not."""
    disks = {_existing(need.folder).stat().st_dev: need for need in needs}
    for disk in disks.values():
        sharing, free = _on_same_disk(disk, needs), _free(disk)
        if sum(need.expected for need in sharing) <= free:
            continue
        listed = _joined(
            f"{rough_size(need.expected)} for {need.purpose} in {need.folder}" for need in sharing
        )
        fixes = ", or ".join(need.fix for need in sharing)
        said = f"This needs about {listed}, but that disk has {rough_size(free)} free."
        if sum(need.least for need in sharing) > free:
            raise InputError(f"There is no room. {said} Free some space, or {fixes}.")
        # Not a warning, which would be kept with the results.
        console.print(f"The disk may fill. {said} If it does, the same command resumes.")


def _joined(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def _on_same_disk(need: Need, needs: Sequence[Need]) -> list[Need]:
    device = _existing(need.folder).stat().st_dev
    return [other for other in needs if _existing(other.folder).stat().st_dev == device]


def _free(need: Need) -> int:
    return shutil.disk_usage(_existing(need.folder)).free


def _existing(folder: Path) -> Path:
    place = folder.resolve()
    return next(parent for parent in (place, *place.parents) if parent.exists())
