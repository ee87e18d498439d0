"""The ways in which attackers look at a surface. Each view has one row per row, on disk."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam._spill import chunks, spill
from veilcam.audit._foreground import describe_figure, geometry
from veilcam.audit._gaps import finite, with_gaps_marked
from veilcam.audit._resnet import resnet_features

PROBE_SIZE = 32
_PICTURE = 8  # pixels along the shorter side
_FEW_TOKENS = 32  # with more, integers may be a quantity, and are also attacked as one
_WIDEST = 4096
_BAG_BINS = 1024
_MOST_FRAMES = 8


class Views:
    """A surface's shape decides its views, and so its ladder; see "Shapes" in docs/audit.md."""

    def __init__(self, values: np.ndarray) -> None:
        self._made: dict[str, np.ndarray] = {}
        self._makers: dict[str, Callable[[Tensor], Tensor]] = {}
        if values[0].size == 1 and _is_discrete(values):
            self._made["tokens"] = np.unique(values, return_inverse=True)[1].reshape(-1, 1)
            if values.dtype.kind in "US" or self._made["tokens"].max() < _FEW_TOKENS:
                return
        if values.dtype.kind in "US":
            values = np.unique(values, return_inverse=True)[1].reshape(values.shape)
        self._values = values = values.reshape(len(values), *(_squeezed(values.shape[1:])))
        if values.ndim == 2:
            self._add_vector_views()
        elif (
            values.shape[-1] in (3, 4) and values.ndim > 3 and min(values.shape[-3:-1]) >= _PICTURE
        ):
            self._add_picture_views(lambda chunk: _clips(chunk[..., :3].movedim(-1, -3)))
        elif values.ndim > 3 and values.shape[-3] == 3 and min(values.shape[-2:]) >= _PICTURE:
            self._add_picture_views(_clips)
        else:
            # Grey pictures, sequences and feature maps cannot be told apart, so all are tried.
            if min(values.shape[-2:]) >= _PICTURE:
                self._add_picture_views(lambda chunk: _clips(chunk.unsqueeze(-3)))
            self._makers.setdefault("statistics", _order_statistics)
            self._makers |= {"vector": _flat, "pooled": _pooled}

    @classmethod
    def of_vectors(cls, values: np.ndarray) -> Self:
        """Finite values that attackers get exactly as they are."""
        views = cls.__new__(cls)
        views._made, views._makers = {"vector": values}, {}
        return views

    @property
    def probe(self) -> str | None:
        """The view that the matched probes read: pictures at 32 x 32, anything else as it is."""
        if "frames" in self and "pooled" not in self:
            return "vector"
        if "frames" in self and min(self._values.shape[-2:]) >= PROBE_SIZE:
            return "small"
        return "vector" if "vector" in self else None

    def __contains__(self, name: str) -> bool:
        return name in self._made or name in self._makers

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._made:
            self._made[name] = spill(
                self._makers[name](torch.from_numpy(finite(chunk).astype(np.float32)))
                .nan_to_num(0, 0, 0)
                .numpy()
                for chunk in chunks(self._values)
            )
        return self._made[name]

    def _add_vector_views(self) -> None:
        values = self._values
        self._makers = {"vector": _flat, "statistics": _order_statistics}
        if values.shape[1] <= _WIDEST:
            self._made["vector"] = with_gaps_marked(values)
        if values.dtype.kind in "iu" and values.shape[1] > 1:
            span = int(min(_BAG_BINS, float(values.max()) - float(values.min()) + 1))
            self._made["bag"] = spill(_bag(chunk, span) for chunk in chunks(values, 4 * _BAG_BINS))

    def _add_picture_views(self, as_clips: Callable[[Tensor], Tensor]) -> None:
        makers: dict[str, Callable[[Tensor], Tensor]] = {
            "vector": _probe_vector,
            "small": _probe_vector,
            "statistics": _geometry_and_intensity,
            "colour": _colour,
            "resnet": resnet_features,
            "frames": _small_frames,
        }
        if as_clips(torch.empty(1, *self._values.shape[1:])).shape[1] > 1:
            makers["motion"] = _what_moves
        self._makers = {name: partial(_on_clips, as_clips, make) for name, make in makers.items()}


def _is_discrete(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool((np.isnan(values) | (values == np.round(values))).all())


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(side for side in shape if side > 1) or (1,)


def _clips(pictures: Tensor) -> Tensor:
    """(rows, frames, channels, height, width), from no axis of frames or several."""
    return pictures.reshape(len(pictures), -1, *pictures.shape[-3:])


def _on_clips(
    as_clips: Callable[[Tensor], Tensor], make: Callable[[Tensor], Tensor], chunk: Tensor
) -> Tensor:
    return make(as_clips(chunk))


def _flat(chunk: Tensor) -> Tensor:
    """Every value; a very wide row is folded with random signs, which keeps distances."""
    rows = chunk.flatten(1)
    if rows.shape[1] <= _WIDEST:
        return rows
    signs = torch.randint(2, rows.shape[1:], generator=torch.Generator().manual_seed(0)) * 2 - 1
    padded = functional.pad(rows * signs, (0, -rows.shape[1] % _WIDEST))
    return padded.unflatten(1, (-1, _WIDEST)).sum(1)


def _pooled(chunk: Tensor) -> Tensor:
    """Blind to order along either axis, as suits sequences (steps first or last) and maps."""
    rows = chunk.flatten(2)
    parts = [
        part
        for axis in (1, 2)
        for part in (
            *torch.std_mean(rows, axis, correction=0),
            rows.diff(dim=axis).abs().mean(axis),
        )
    ]
    return _flat(torch.cat(parts, 1))


def _bag(tokens: np.ndarray, span: int) -> np.ndarray:
    """How often each token occurs, and each token in each place."""
    tokens = tokens.astype(np.int64) % span
    places = min(_BAG_BINS - 3, span * tokens.shape[1])
    placed = span + (tokens + span * np.arange(tokens.shape[1])) % places
    counts = np.zeros((len(tokens), span + places), np.float32)
    np.add.at(counts, (np.arange(len(tokens))[:, None], np.hstack([tokens, placed])), 1)
    return counts


def _small_frames(clips: Tensor) -> Tensor:
    return _shrink(clips[:, :: -(-clips.shape[1] // _MOST_FRAMES)], PROBE_SIZE)


def _shrink(pictures: Tensor, side: int) -> Tensor:
    size = [min(side, extent) for extent in pictures.shape[-2:]]
    small = functional.interpolate(pictures.flatten(0, -4), size, mode="area")
    return small.unflatten(0, pictures.shape[:-3])


def _order_statistics(chunk: Tensor) -> Tensor:
    vectors = chunk.flatten(1)
    low, middle, high = vectors.amin(1), vectors.median(1).values, vectors.amax(1)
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
