"""The ways in which attackers look at a surface. Each view has one row per row, on disk."""

import tempfile
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.audit._foreground import describe_figure, geometry
from veilcam.audit._resnet import resnet_features

PROBE_SIZE = 32
_CHUNK_VALUES = 4_000_000


def spill(chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Join chunks of rows in a nameless temporary file, so that size is bounded by the disk."""
    rows = 0
    with tempfile.TemporaryFile() as file:
        for chunk in chunks:
            file.write(chunk.tobytes())
            rows += len(chunk)
        file.flush()
        return np.memmap(file, chunk.dtype, "r", shape=(rows, *chunk.shape[1:]))


class Views:
    """Views of tokens (rows,), vectors (rows, values) or clips (rows, frames, h, w, channels)."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values
        self._made: dict[str, np.ndarray] = {}
        self._makers: dict[str, Callable[[Tensor], Tensor]] = {}
        if values.ndim == 1:
            self._made["tokens"] = np.unique(values, return_inverse=True)[1][:, None]
        elif values.ndim == 2:
            self._made["vector"] = values
            self._makers = {"statistics": _order_statistics}
        else:
            self._makers = {
                "vector": _probe_vector,
                "statistics": _geometry_and_intensity,
                "colour": _colour,
                "resnet": resnet_features,
                "frames": lambda clips: _shrink(clips, PROBE_SIZE),
            }
            if values.shape[1] > 1:
                self._makers["motion"] = _what_moves

    def __contains__(self, name: str) -> bool:
        return name in self._made or name in self._makers

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._made:
            size = max(1, _CHUNK_VALUES // self._values[0].size)
            self._made[name] = spill(
                self._makers[name](self._chunk(first, first + size)).numpy()
                for first in range(0, len(self._values), size)
            )
        return self._made[name]

    def _chunk(self, first: int, stop: int) -> Tensor:
        chunk = torch.from_numpy(np.array(self._values[first:stop], np.float32))
        return chunk.movedim(-1, 2) if chunk.ndim == 5 else chunk


def _shrink(pictures: Tensor, side: int) -> Tensor:
    size = [min(side, extent) for extent in pictures.shape[-2:]]
    small = functional.interpolate(pictures.flatten(0, -4), size, mode="area")
    return small.unflatten(0, pictures.shape[:-3])


def _order_statistics(vectors: Tensor) -> Tensor:
    low, middle, high = vectors.quantile(torch.tensor([0.0, 0.5, 1.0]), dim=1)
    spread = vectors.std(1, correction=0)
    return torch.stack([vectors.mean(1), spread, low, middle, high, vectors.abs().mean(1)], 1)


def _probe_vector(clips: Tensor) -> Tensor:
    parts = [_shrink(clips.mean(1), PROBE_SIZE)]
    if clips.shape[1] > 1:
        parts.append(_shrink(_deviation(clips).abs().mean(1), PROBE_SIZE // 2))
    return torch.cat([part.flatten(1) for part in parts], 1)


def _geometry_and_intensity(clips: Tensor) -> Tensor:
    grey = clips.mean((1, 2))
    intensity = [grey.mean((1, 2)), grey.std((1, 2), correction=0)]
    return torch.stack(intensity + geometry(grey.abs()), 1)


def _colour(clips: Tensor) -> Tensor:
    return torch.cat([clips.mean((1, 3, 4)), clips.std((1, 3, 4), correction=0)], 1)


def _deviation(clips: Tensor) -> Tensor:
    return clips - clips.mean(1, keepdim=True)


def _what_moves(clips: Tensor) -> Tensor:
    clips = _shrink(clips, 2 * PROBE_SIZE)
    return describe_figure(clips, clips.median(1, keepdim=True).values)
