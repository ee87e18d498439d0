"""The ways in which attackers look at a surface. Each view has one row per row, on disk."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from itertools import chain
from typing import Self

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from veilcam.audit._encodings import digits, ranks
from veilcam.audit._gaps import finite, flat_rows, whole_rows
from veilcam.audit._images import (
    PROBE_SIZE,
    image_views,
    region_indices,
    region_means,
)
from veilcam.audit.figures._descriptors import Undo, figure_views
from veilcam.core.memmap import chunks, to_memmap

_MIN_IMAGE_SIDE = 8  # pixels along the shorter side
_MIN_FIGURE_SIDE = 16  # of grey clips; smaller ones are more likely feature maps
_FEW_TOKENS = 32  # with more, integers may be a quantity, and are also attacked as one
_WIDEST = 4096
_BINS = 1024
_ROWS_TO_CENTRE = 4


class Views:
    """A surface's shape decides its views, and so its attackers.

    Rows of over 4,096 values are standardised and folded into that many with random signs. NaN and
    infinity are filled in, and their places are attacked too. Far outliers are pulled in.

    Args:
        values: The surface, rows first.
        labels: Numbers each row's task label, which an attacker is assumed to know.
        any_encoding: Whether to add the views for a surface whose encoding is not known.
    """

    frames_per_row = 1  # of images

    def __init__(
        self, values: np.ndarray, labels: np.ndarray | None = None, *, any_encoding: bool = False
    ) -> None:
        self.values, self._labels = values, labels
        self.tokens: np.ndarray | None = None  # (rows, columns), numbered from 0
        # For images that are screened by region and not by pixel: each region's flat indices.
        self.regions: list[np.ndarray] = []
        self._made: dict[str, np.ndarray] = {}
        self._makers: dict[str, Callable[[], Iterable[np.ndarray]]] = {}
        self._plain = "vector"
        if values[0].size == 1 and _is_discrete(values):
            tokens = self.tokens = self._made["tokens"] = _numbered(values).reshape(-1, 1)
            self._makers["one-hot"], self._plain = partial(_one_hot, tokens), "one-hot"
            if values.dtype.kind in "US" or tokens.max() < _FEW_TOKENS:
                return
        if values.dtype.kind in "US":
            values = _numbered(values)
            self.tokens = values.reshape(len(values), -1)
        values = values.reshape(len(values), *([n for n in values.shape[1:] if n > 1] or [1]))
        self._makers["vector"] = partial(_folded, partial(flat_rows, values))
        self._makers["statistics"] = partial(_each, _order_statistics, values)
        if values.ndim > 2:
            self._add_array_views(values)
        elif values.shape[1] > 1 and all(map(_is_discrete, chunks(values))):
            self._makers["bag"] = partial(_bags, values)
        if labels is not None and labels.any():
            self._makers["centred"] = lambda: _centred(self["vector"], labels)
        if any_encoding:
            self._add_encoding_views(values)
        elif not self.regions:
            self._makers["ranks"] = partial(ranks, values, None)

    @classmethod
    def of_vectors(cls, values: np.ndarray) -> Self:
        """Finite values that attackers get exactly as they are."""
        views = cls.__new__(cls)
        views._made, views._makers, views._plain = {"vector": values}, {}, "vector"
        views.values, views.tokens, views.regions, views._labels = values, None, [], None
        return views

    @property
    def plain(self) -> np.ndarray:
        """One vector a row: images at 32 x 32, tokens one-hot, anything else as it is."""
        return self[self._plain]

    def as_digits(self) -> Self:
        """The same views, with the bits and digits of integers as the plain one."""
        views = copy(self)
        views._plain = "digits" if "digits" in self else self._plain
        return views

    def of_other(self, values: np.ndarray) -> "Views":
        """Views of other values, whose plain one is of the same kind as this one's."""
        packed = self._plain == "digits"
        return Views(values, any_encoding=True).as_digits() if packed else Views(values)

    def add(self, name: str, make: Callable[[], Iterable[np.ndarray]]) -> None:
        """Offer a further view. `make` yields its rows in chunks, when it is first read."""
        self._makers[name] = make

    def add_restored(self, load: Callable[[], np.ndarray]) -> None:
        """A view of each row's frames beside those of `load()`: the same with the optic undone."""

        def side_by_side() -> Iterator[np.ndarray]:
            pairs = zip(self["frames"], Views(load())["frames"], strict=True)
            return (np.stack(pair)[None] for pair in pairs)

        if "frames" in self and self["frames"].shape[-2:] == (PROBE_SIZE, PROBE_SIZE):
            self._makers["restored"] = side_by_side

    def add_footage(
        self, footage: Callable[[], Iterable[np.ndarray]] | None, undo: Undo | None
    ) -> None:
        """Give the attackers that look at the person more to go on than the values alone.

        Args:
            footage: Yields each row's consecutive frames, (frames, height, width, 3) or (frames,
                readings). Without it, the values are the frames.
            undo: The optic's inverse, from such frames to images.
        """
        if footage and (undo or self.values.ndim > 3):
            self._add_figure_views(footage, undo, moving=True)
        elif undo:
            moving = self.values.ndim in (3, 5)
            self._add_figure_views(
                lambda: self.values if moving else self.values[:, None], undo, moving
            )

    def make(self, names: Iterable[str]) -> bool:
        """Make those of these views that it offers. Return whether any had not been made."""
        before = len(self._made)
        for name in filter(self.__contains__, names):
            self[name]
        return len(self._made) > before

    def __contains__(self, name: str) -> bool:
        return name == "features" or name in self._made or name in self._makers

    def __getitem__(self, name: str) -> np.ndarray:
        if name == "features":  # a matrix for any surface, as scikit-learn wants it
            name = "vector" if "vector" in self else "one-hot"
        if name not in self._made:
            self._made[name] = to_memmap(self._makers[name]())
        return self._made[name]

    def _add_figure_views(
        self, clips: Callable[[], Iterable[np.ndarray]], undo: Undo | None, moving: bool
    ) -> None:
        labels = self._labels
        centred = None if labels is None else partial(_centred, labels=labels)
        self._makers |= figure_views(clips, undo, centred, moving=moving)

    def _add_encoding_views(self, values: np.ndarray) -> None:
        is_image = "detail" in self or self._plain == "small"
        packed = None if is_image and values.itemsize < 8 else digits(values)
        self.regions = []
        self._makers["ranks"] = partial(ranks, values, packed, low_bits=not is_image)
        if packed is not None:
            self._makers["digits"] = partial(_folded, lambda: map(finite, chunks(packed)))

    def _add_array_views(self, values: np.ndarray) -> None:
        shape = values.shape[1:]
        as_image: Callable[[Tensor], Tensor]
        if len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) >= _MIN_IMAGE_SIDE:
            as_image = partial(torch.movedim, source=-1, destination=-3)
        elif len(shape) > 2 and shape[-3] == 3 and min(shape[-2:]) >= _MIN_IMAGE_SIDE:
            as_image = torch.as_tensor
        else:
            # Grey images, sequences and feature maps cannot be told apart, so all are tried.
            self._makers["pooled"] = partial(_folded, partial(_each, _pooled, values))
            if min(shape[-2:]) < _MIN_IMAGE_SIDE:
                return
            as_image = partial(torch.unsqueeze, dim=-3)

        def as_clips(chunk: Tensor) -> Tensor:
            images = as_image(chunk)
            return images.reshape(len(chunk), -1, *images.shape[-3:])

        def on_clips(make: Callable[[Tensor], Tensor]) -> Iterator[np.ndarray]:
            return _each(lambda chunk: make(as_clips(chunk)), values)

        _, frames, _, *size = as_clips(torch.empty(1, *shape)).shape
        self.frames_per_row = frames
        self._makers |= {
            name: partial(on_clips, make) for name, make in image_views(frames).items()
        }
        if "pooled" not in self or (frames > 1 and min(size) >= _MIN_FIGURE_SIDE):
            order = as_clips(torch.arange(values[0].size).view(1, *shape))[0].movedim(1, 3).numpy()
            self._add_figure_views(lambda: (row.ravel()[order] for row in values), None, frames > 1)
        if "pooled" not in self:
            # Pixels share a unit, and rescaling would raise the noise of those that never change.
            self._makers |= {
                "detail": lambda: map(_fold, flat_rows(values)),
                "vector": self._makers["small"],
            }
        elif min(size) >= PROBE_SIZE:
            self._plain = "small"
        else:
            return
        self.regions = region_indices(as_clips(torch.arange(values[0].size).view(1, *shape))[0])
        self._makers["ranks"] = lambda: ranks(to_memmap(on_clips(region_means)), None)


def _is_discrete(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool((np.isnan(values) | (values == np.round(values))).all())


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].reshape(values.shape)


def _each(make: Callable[[Tensor], Tensor], values: np.ndarray) -> Iterator[np.ndarray]:
    return (finite(make(torch.from_numpy(chunk)).numpy()) for chunk in whole_rows(values))


def _one_hot(tokens: np.ndarray) -> Iterator[np.ndarray]:
    columns = np.eye(min(_BINS, int(tokens.max()) + 1), dtype=np.float32)
    return (columns[chunk[:, 0] % _BINS] for chunk in chunks(tokens, len(columns)))


def _folded(make: Callable[[], Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
    """Columns are standardised before they are folded, or the large would drown the small."""
    made = make()
    first = next(made)
    if first.shape[1] <= _WIDEST:
        return chain([first], made)
    scaler = StandardScaler()
    for chunk in chain([first], made):
        scaler.partial_fit(chunk)
    return (_fold(scaler.transform(chunk)) for chunk in make())


def _fold(rows: np.ndarray) -> np.ndarray:
    """A very wide row is folded with random signs, which keeps distances."""
    if rows.shape[1] <= _WIDEST:
        return rows
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), rows.shape[1])
    padded = np.pad(rows * signs, ((0, 0), (0, -rows.shape[1] % _WIDEST)))
    return np.asarray(padded.reshape(len(rows), -1, _WIDEST).sum(1))


def _pooled(chunk: Tensor) -> Tensor:
    """Blind to order along either axis, as suits sequences (steps first or last) and maps."""
    rows, parts = chunk.flatten(2), []
    for axis in (1, 2):
        parts += [*torch.std_mean(rows, axis, correction=0), rows.diff(dim=axis).abs().mean(axis)]
    return torch.cat(parts, 1)


def _bags(sequences: np.ndarray) -> Iterator[np.ndarray]:
    """How often each token occurs, and each token in each place."""
    ends = [int(end(_integers(chunk))) for chunk in chunks(sequences) for end in (np.min, np.max)]
    span = min(_BINS, max(ends) - min(ends) + 1)
    places = min(_BINS - 3, span * sequences.shape[1])
    for chunk in chunks(sequences, span + places):
        tokens = _integers(chunk) % span
        placed = span + (tokens + span * np.arange(tokens.shape[1])) % places
        counts = np.zeros((len(tokens), span + places), np.float32)
        np.add.at(counts, (np.arange(len(tokens))[:, None], np.hstack([tokens, placed])), 1)
        yield counts


def _integers(tokens: np.ndarray) -> np.ndarray:
    """Tokens that were padded with NaN are floats."""
    if tokens.dtype.kind == "f":
        tokens = np.nan_to_num(tokens.astype(np.float64), nan=-1).clip(-(2**62), 2**62)
    return tokens.astype(np.int64)


def _centred(vectors: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Less the mean of each label, which would otherwise swamp the person. It needs no names."""
    common = np.bincount(labels)[labels] >= _ROWS_TO_CENTRE
    labels = _numbered(np.where(common, labels, -1))
    parts = np.array_split(np.arange(len(labels)), 1 + vectors.size // 4_000_000)
    means = np.zeros((labels.max() + 1, vectors.shape[1]))
    for part in parts:
        np.add.at(means, labels[part], vectors[part])
    means /= np.bincount(labels)[:, None]
    # Where the label explains a column fully, only rounding error would be left of it.
    floor = 1e-5 * np.abs(means).max(0)
    for part in parts:
        rest = vectors[part] - means[labels[part]]
        yield (rest * (np.abs(rest) > floor)).astype(np.float32)


def _order_statistics(chunk: Tensor) -> Tensor:
    vectors = chunk.flatten(1)
    low, middle, high = vectors.amin(1), vectors.median(1).values, vectors.amax(1)
    spread = vectors.std(1, correction=0)
    return torch.stack([vectors.mean(1), spread, low, middle, high, vectors.abs().mean(1)], 1)
