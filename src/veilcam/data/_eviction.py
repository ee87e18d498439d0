"""The frame cache's size limit, and which entries make way when it is reached."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from random import SystemRandom

from veilcam.core.cache_folder import frames_folder
from veilcam.core.errors import InputError
from veilcam.core.files import write_text

LIMIT_VARIABLE = "VEILCAM_CACHE_GB"
SMALLEST_DEFAULT_LIMIT = 10_000_000_000

_LIMIT_FILE = "limit"
_CHECKS_PER_FILL, _SHARE_LEFT = 64, 0.9
_ENTRY_BYTES = 6000  # its index, and the unused part of its last block
_IN_USE_S = 2.0  # an entry that was read so recently is not evicted

_random = SystemRandom()  # forked workers would share the state of another generator


class Tier(Enum):
    """A kind of entry that may be evicted, in the order of eviction. Each has a subfolder."""

    SCENES = "scenes"  # clear footage; its index stays, so that its times are known
    EXCERPTS = "excerpts"  # large, and read once
    RECORDINGS = "recordings"  # read again and again


def chosen_cache_limit() -> int | None:
    """Return the limit in bytes that the user has set, if any."""
    if not (text := os.environ.get(LIMIT_VARIABLE)):
        return None
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return math.ceil(float(text) * 1e9)
    raise InputError(f"{LIMIT_VARIABLE} is {text!r}. Give a number of gigabytes above 0.")


def raise_cache_limit(size: int) -> None:
    """Let the frame cache hold at least `size` bytes, in every process that shares it."""
    if chosen_cache_limit() or size <= SMALLEST_DEFAULT_LIMIT:
        return
    if size > _default_limit(folder := frames_folder()):
        write_text(folder / _LIMIT_FILE, str(size))


def _default_limit(folder: Path) -> int:
    try:
        return int((folder / _LIMIT_FILE).read_text())
    except (OSError, ValueError):
        return SMALLEST_DEFAULT_LIMIT


def enforce_limit(folder: Path, added: Path) -> None:
    """Evict other entries if the cache is nearly full, now that `added` has been stored.

    Listing the cache is slow, so it is done at random, in proportion to the bytes that are stored.
    Processes then need to keep no common count.
    """
    limit = chosen_cache_limit() or _default_limit(folder)
    if _random.random() * limit > (added.stat().st_size + _ENTRY_BYTES) * _CHECKS_PER_FILL:
        return
    entries = [(tier, *entry) for tier in Tier for entry in sorted(_entries(folder / tier.value))]
    excess, now_s = sum(size for _, _, size, _ in entries) - _SHARE_LEFT * limit, time.time()
    for tier, used_s, size, file in entries:
        if excess > 0 and abs(now_s - used_s) > _IN_USE_S and file != str(added):
            excess -= size
            with suppress(OSError):  # another process was quicker, or Windows has it open
                Path(file).unlink()
                if tier is not Tier.SCENES:
                    Path(file).with_suffix(".json").unlink()


def _entries(folder: Path) -> Iterator[tuple[float, int, str]]:
    """Yield the time of last use, the size and the path of each entry."""
    with suppress(FileNotFoundError), os.scandir(folder) as files:
        for file in files:
            if file.name.endswith(".frames"):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    yield status.st_mtime, status.st_size + _ENTRY_BYTES, file.path
