"""A model's batches of input, and what the audit takes from them: a small and a noisy copy."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import RandomSampler, SubsetRandomSampler, WeightedRandomSampler

from veilcam.audit._inputs import Size, as_clips, shrunk, thumbnail_size
from veilcam.core.errors import InputError

BATCH_ROWS = 64
_NOISE = 10 ** (-30 / 20)  # of the values' range: a PSNR of 30 dB
_ROWS_FOR_A_RANGE = 8


def in_batches(inputs: Any) -> Iterable[Any]:
    """Return `inputs` as batches, in their own order.

    Args:
        inputs: An array or a tensor; a mapping of the model's input names to those, in which a
            scalar or a single row serves all rows; or batches already, such as a DataLoader.
    """
    shuffling = RandomSampler | SubsetRandomSampler | WeightedRandomSampler
    if isinstance(getattr(inputs, "sampler", None), shuffling):
        raise InputError(
            "The batches are shuffled, so they do not match the labels. Set shuffle=False."
        )
    if isinstance(inputs, Mapping):
        return _split(inputs)
    if isinstance(inputs, Tensor | np.ndarray):
        return (batch[""] for batch in _split({"": inputs}))
    if not isinstance(inputs, Iterable):
        raise InputError(
            f"inputs: {type(inputs).__name__} cannot be read. Give an array, a tensor or batches."
        )
    return inputs


def _split(inputs: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    arrays = {
        name: values if isinstance(values, Tensor) else np.asarray(values)
        for name, values in inputs.items()
        if np.ndim(values)
    }
    counts = {name: len(values) for name, values in arrays.items()}
    rows = max(counts.values(), default=0)
    if set(counts.values()) - {1, rows}:
        raise InputError(f"inputs: their numbers of rows differ: {counts}. Give each all the rows.")
    for first in range(0, rows, BATCH_ROWS):
        part = slice(first, first + BATCH_ROWS)
        yield {**inputs} | {
            name: _copy(values[part] if len(values) == rows else values)
            for name, values in arrays.items()
        }


def _copy(values: Tensor | np.ndarray) -> Tensor | np.ndarray:
    """So that a model which works in place leaves the user's inputs alone."""
    if isinstance(values, Tensor):
        return values.clone()
    return np.array(values, values.dtype.newbyteorder("="), order="C")


class InputRecorder:
    """Gives every batch's rows one shape and type, the first batch's, with images shrunk."""

    def __init__(self) -> None:
        self.complete = True  # whether every batch so far could be recorded
        self._first: np.ndarray | None = None
        self._size: Size | None = None

    def record(self, batch: Any) -> np.ndarray:
        main = _main_input(batch)
        rows = None if main is None else self._reduced(main[1])
        if self._first is None:
            self._first = np.zeros(1) if rows is None else rows[:1].copy()
        first = self._first
        if rows is None or rows.ndim != first.ndim:
            self.complete = False
            return first
        # Sequences may be padded to another length in each batch.
        fitted = np.zeros((len(rows), *first.shape[1:]), first.dtype)
        shared = tuple(slice(extent) for extent in np.minimum(fitted.shape, rows.shape))
        fitted[shared] = rows[shared]
        return fitted

    def _reduced(self, tensor: Tensor) -> np.ndarray:
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        rows = (tensor.float() if narrow else tensor).numpy()
        if rows.dtype.kind == "c" or (clips := as_clips(rows)) is None:
            return rows
        self._size = self._size or thumbnail_size(clips)
        return shrunk(clips, self._size) / (255 if rows.dtype == np.uint8 else 1)


class Noise:
    """Makes similar inputs of the first `rows` inputs, if they are floats or images of bytes."""

    def __init__(self, seed: int, rows: int) -> None:
        self._random, self._wanted = torch.Generator().manual_seed(seed), rows

    def added_to(self, batch: Any) -> Any:
        """Return a noisy copy of `batch`, or None from the first batch on that gets none."""
        main = _main_input(batch) if self._wanted > 0 else None
        if main is None or not _takes_noise(main[1]):
            self._wanted = 0
            return None
        name, tensor = main
        self._wanted -= len(tensor)
        finite = tensor.float().nan_to_num(0, 0, 0)
        # The columns of a vector may each have their own unit.
        by_column = tensor.ndim == 2 and len(tensor) >= _ROWS_FOR_A_RANGE
        low, high = finite.aminmax(dim=0 if by_column else None)
        noise = _NOISE * (high - low) * torch.randn(tensor.shape, generator=self._random)
        if name is None:
            original = batch[0] if isinstance(batch, list | tuple) else batch
            return _like(original, tensor + noise)
        return {**batch, name: _like(batch[name], tensor + noise)}


def _takes_noise(tensor: Tensor) -> bool:
    """Other integers may be tokens, of which a near value is nothing similar."""
    return tensor.is_floating_point() or (
        tensor.dtype == torch.uint8 and as_clips(tensor.numpy()) is not None
    )


def _like(original: Tensor | np.ndarray, values: Tensor) -> Tensor | np.ndarray:
    model = _as_tensor(original)
    values = (values if model.is_floating_point() else values.round().clamp(0, 255)).to(model)
    return values if isinstance(original, Tensor) else values.numpy()


def _as_tensor(values: Tensor | np.ndarray) -> Tensor:
    return torch.as_tensor(values if isinstance(values, Tensor) else _copy(values))


def _main_input(batch: Any) -> tuple[str | None, Tensor] | None:
    """The model's argument on the CPU or, of a mapping's, the largest and its name."""
    first = batch[0] if isinstance(batch, list | tuple) else batch
    given: Mapping[Any, Any] = batch if isinstance(batch, Mapping) else {None: first}
    tensors = [
        (name, _as_tensor(value))
        for name, value in given.items()
        if isinstance(value, Tensor)
        or (isinstance(value, np.ndarray) and value.dtype.kind in "biufc")
        if value.ndim and 0 not in value.shape
    ]
    if not tensors:
        return None
    name, tensor = max(
        tensors, key=lambda pair: (len(pair[1]) > 1, pair[1].numel(), "mask" not in str(pair[0]))
    )
    return name, tensor.detach().cpu().to_dense()
