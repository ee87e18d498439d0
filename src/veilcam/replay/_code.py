"""The marks' code. Recordings outlive releases, so a change here needs a new manifest format.

A mark turns the whole screen dark and bright in turn. The lengths of these runs spell a word, so
that every bit ends in an edge, which neither blur nor auto-exposure can hide.

Mark n stands before clip n, and one more follows the last. Runs are counted in beats of 0.2 s,
rounded up to whole frames. A mark is a guard of 3 beats, the word, a run of 1 beat if the last
guard needs it to contrast with the next clip, and another guard. The word is the first `bits` bits
of the SHA-256 of `KEY:n`, with 1 beat for a 0 and 2 beats for a 1.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from veilcam.formats import ReplayManifest

SHORTEST_BEAT_S = 0.2  # 2.5 flashes a second at most, and two frames of a 10 fps camera
GUARD_BEATS = 3
HELD_FRAMES = 1  # a clip's first and last frames are repeated, to be cut off with the mark
_CHECK_BITS = 14
_FEWEST_NUMBER_BITS = 6


class Mark(NamedTuple):
    starts_bright: bool
    runs: list[int]  # in beats

    def is_bright(self, run: int) -> bool:
        return self.starts_bright == (run % 2 == 0)


def word_length(clips: int) -> int:
    """Long enough that about one word in 16,000, at most, belongs to a mark."""
    return max(clips.bit_length(), _FEWEST_NUMBER_BITS) + _CHECK_BITS


def word(key: str, number: int, bits: int) -> int:
    """A hash, so that neighbours, and the marks of other videos, differ all along their length."""
    digest = hashlib.sha256(f"{key}:{number}".encode()).digest()
    return int.from_bytes(digest[:8]) >> (64 - bits)


def spell(key: str, number: int, bits: int, *, after_dark: bool, before_dark: bool) -> Mark:
    """Both ends contrast with the picture that they meet, so the cut itself can be seen.

    >>> "".join(map(str, spell("key", 7, 20, after_dark=False, before_dark=False).runs))
    '32111121111211211111213'
    """
    runs = [1 + int(bit) for bit in f"{word(key, number, bits):0{bits}b}"]
    if (len(runs) % 2 == 1) != (after_dark == before_dark):
        runs.append(1)
    return Mark(after_dark, [GUARD_BEATS, *runs, GUARD_BEATS])


def mark_of(manifest: ReplayManifest, number: int) -> Mark:
    clips = manifest.clips
    return spell(
        manifest.key,
        number,
        manifest.bits,
        after_dark=number > 0 and clips[number - 1].ends_dark,
        before_dark=number < len(clips) and clips[number].starts_dark,
    )


def mean_light(pixels: np.ndarray) -> float:
    """Linear light, where white is 1: blur moves light about, and keeps only this mean."""
    return float(np.mean(pixels**2.2))
