"""A recording as overlapping windows, which the action pipeline's stages transform lazily."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from veilcam.data import CachedClip
from veilcam.nn import as_array


@dataclass(frozen=True)
class Windows:
    """Batches of windows that are made only as they are read, so memory stays constant."""

    batches: Callable[[], Iterable[Any]]
    clip: CachedClip | None = None  # their source, if the frame cache holds it
    audited: Callable[[], Any] | None = None  # one batch that is spread over that clip

    def map(self, function: Callable[[Any], Any]) -> "Windows":
        batches, audited = self.batches, self.audited
        return replace(
            self,
            batches=lambda: map(function, batches()),
            audited=audited and (lambda: function(audited())),
        )


def each_window(function: Callable[[Any], Any]) -> Callable[[Sequence[Windows]], list[Windows]]:
    """Turn a function of a batch of windows into a stage's function, of a batch of recordings."""
    return lambda recordings: [windows.map(function) for windows in recordings]


def stills(recordings: Sequence[Windows]) -> np.ndarray:
    """Sample frames spread over each recording: (rows, frames, height, width, channels).

    Frame n is the nth frame of the nth window, and so just what the network would be given.
    """
    batches = (windows.audited() for windows in recordings if windows.audited)
    return np.stack([as_array(b.diagonal().permute(3, 1, 2, 0).contiguous()) for b in batches])
