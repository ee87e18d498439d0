"""What the audit takes from a module's batches of input: a small copy, and a noisy twin."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from veilcam.audit._inputs import Size, as_clips, shrunk, thumbnail_size

_NOISE = 10 ** (-30 / 20)  # of the values' range: a PSNR of 30 dB
_ROWS_FOR_A_RANGE = 8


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
    """Makes similar inputs of the first `rows` floating-point inputs."""

    def __init__(self, seed: int, rows: int) -> None:
        self._random, self._wanted = torch.Generator().manual_seed(seed), rows

    def added_to(self, batch: Any) -> Any:
        """Return a noisy copy of `batch`, or None from the first batch on that gets none."""
        main = _main_input(batch) if self._wanted > 0 else None
        if main is None or not main[1].is_floating_point():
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


def _like(original: Tensor | np.ndarray, values: Tensor) -> Tensor:
    return values.to(torch.as_tensor(original))


def _main_input(batch: Any) -> tuple[str | None, Tensor] | None:
    """The module's argument on the CPU or, of a mapping's, the largest and its name."""
    first = batch[0] if isinstance(batch, list | tuple) else batch
    given: Mapping[Any, Any] = batch if isinstance(batch, Mapping) else {None: first}
    tensors = [
        (name, torch.as_tensor(value))
        for name, value in given.items()
        if isinstance(value, Tensor | np.ndarray) and value.ndim and 0 not in value.shape
    ]
    if not tensors:
        return None
    name, tensor = max(tensors, key=lambda pair: (pair[1].numel(), "mask" not in str(pair[0])))
    return name, tensor.detach().cpu().to_dense()
