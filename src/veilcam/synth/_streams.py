"""A random stream per purpose, so that asking for more never changes what was there."""

import zlib
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


def stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    key = (zlib.crc32(purpose.encode()), *numbers)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def pick(rng: np.random.Generator, *options: Item) -> Item:
    return options[rng.integers(len(options))]
