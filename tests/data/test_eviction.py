"""The frame cache keeps to its limit, and nothing that reads it can tell."""

import os

import numpy as np
import pytest

from veilcam import InputError
from veilcam.core.cache_folder import frames_folder
from veilcam.data import Tier, _eviction, cached, is_cached, raise_cache_limit
from veilcam.media import Frame
from veilcam.tasks.base.costs import CacheEntry, cache_limit

CLIP_BYTES = 100_000


@pytest.fixture(autouse=True)
def room_for_four(tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path))
    monkeypatch.setenv("VEILCAM_CACHE_GB", str(5 * CLIP_BYTES / 1e9))
    monkeypatch.setattr(_eviction, "_IN_USE_S", -1)


def pixels(number):
    return np.random.default_rng(number).random((5, 100, 100), np.float32)


def clip(number, tier=Tier.RECORDINGS):
    return cached(f"{number}", lambda: map(Frame, range(5), pixels(number)), tier=tier)


def held(count):
    return [number for number in range(count) if is_cached(f"{number}")]


def test_the_cache_stays_within_its_limit_and_every_clip_still_reads():
    clips = [clip(number, [*Tier][number % 3]) for number in range(20)]
    for number, each in enumerate(clips):
        np.testing.assert_allclose(each.read(0, 5).pixels, pixels(number), atol=1e-5)
        sizes = [file.stat().st_size for file in frames_folder().rglob("*.frames")]
        assert sum(sizes) <= 5 * CLIP_BYTES


def test_scenes_go_first_then_the_least_recently_read_and_never_a_clip_without_a_tier():
    clips = [clip(0, None), clip(1), clip(2), clip(3), clip(4, Tier.SCENES)]
    for number, each in enumerate(clips):
        os.utime(each.file, (number, number))
    clips[1].read(0, 1)
    clip(5)
    assert held(7) == [0, 1, 2, 3, 5]
    clip(6)
    assert held(7) == [0, 1, 3, 5, 6]


def test_eviction_does_not_interrupt_a_reader():
    pieces = clip(0).pieces(2)
    first = next(pieces)
    for number in range(1, 6):
        clip(number)
    assert not is_cached("0")
    whole = np.concatenate([piece.pixels for piece in (first, *pieces)])
    np.testing.assert_allclose(whole, pixels(0), atol=1e-5)


def test_a_study_can_raise_the_default_limit(monkeypatch):
    monkeypatch.delenv("VEILCAM_CACHE_GB")
    monkeypatch.setattr(_eviction, "SMALLEST_DEFAULT_LIMIT", 5 * CLIP_BYTES)
    for size in (8, 6):
        raise_cache_limit(size * CLIP_BYTES)
    for number in range(10):
        clip(number)
    assert len(held(10)) == 6  # nine tenths of the limit, with each entry's index


def test_the_default_limit_does_not_grow_with_the_optics(monkeypatch):
    monkeypatch.delenv("VEILCAM_CACHE_GB")
    entries = [CacheEntry("input", 40 * 10**9), CacheEntry("scene", 10**12, reread=False)]
    assert cache_limit([entries]) == cache_limit([entries] * 9) == 50 * 10**9
    assert cache_limit([entries] * 9, workers=2) == 100 * 10**9


@pytest.mark.parametrize("text", ["0", "-1", "nan", "inf", "5 GB"])
def test_a_bad_limit_is_refused(text, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE_GB", text)
    with pytest.raises(InputError, match="Give a number of gigabytes"):
        clip(0)
