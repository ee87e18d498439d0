"""An ONNX Runtime session that takes batches of any size, and gives a row for each input."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from veilcam.core.errors import InputError
from veilcam.nn import pick_device

_PROBE_ROWS = 5
_ROUNDING = 0.1  # how far a row may change with its place in a batch, of the rows' differences

Feeds = dict[str, np.ndarray]


class Input(NamedTuple):
    """As the graph declares it."""

    name: str
    dtype: np.dtype
    shape: tuple[int | None, ...]  # None for a dynamic axis

    def __str__(self) -> str:
        sides = ", ".join("any" if side is None else str(side) for side in self.shape)
        return f"{self.name!r}, {self.dtype} of shape ({sides})"


class Session:
    """Gives `outputs` of a model, which is `serialised` from the file at `path`."""

    def __init__(
        self, path: Path, serialised: bytes, inputs: Sequence[Input], outputs: Sequence[str]
    ) -> None:
        self._path, self._outputs = path, list(outputs)
        self._inputs = {entry.name: entry for entry in inputs}
        self._batch_axes: dict[str, int] = {}
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # an error comes as an exception too
        folder = str(path.absolute().parent)
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", folder
        )
        onnxruntime.disable_telemetry_events()
        wanted = ["CUDAExecutionProvider"] * (pick_device().type == "cuda")
        providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(
                serialised, options, [*providers, "CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(
                f"{path}: ONNX Runtime cannot load it ({_cause(error)}). Export it again, and keep "
                "any data file beside it."
            ) from error

    def __call__(self, feeds: Feeds) -> dict[str, np.ndarray]:
        """Return each output, rows first. A scalar or a single row in `feeds` serves all rows."""
        rows = max(len(values) if values.ndim else 1 for values in feeds.values())
        batched = [name for name, values in feeds.items() if values.shape[:1] == (rows,)]
        main = max(batched or feeds, key=lambda name: feeds[name].size)
        fixed = next(iter(self._inputs[main].shape), None)
        shared = {name: values for name, values in feeds.items() if values.shape[:1] == (1,)}
        batched += [name for name in shared if self._inputs[name].shape[:1] in ((None,), (fixed,))]
        batched = [
            name for name in batched if self._inputs[name].shape[:1] in ((), (None,), (fixed,))
        ]

        def run(order: np.ndarray) -> dict[str, np.ndarray]:
            return self._run(
                feeds | {name: feeds[name].take(order, 0, mode="wrap") for name in batched}
            )

        if not self._batch_axes and fixed != 1:
            order = np.arange(fixed or _PROBE_ROWS) % rows
            runs = run(order), run(order), run(np.roll(order, 1))
            self._batch_axes = {
                name: self._batch_axis(name, len(order), *(values[name] for values in runs))
                for name in self._outputs
            }
        size = fixed or rows
        # A last batch is filled up with the first rows, whose outputs are then dropped.
        parts = [run(np.arange(first, first + size) % rows) for first in range(0, rows, size)]
        return {
            name: np.concatenate(list(self._rows_first(name, parts, size, fixed == 1)))[:rows]
            for name in self._outputs
        }

    def _run(self, feeds: Feeds) -> dict[str, np.ndarray]:
        try:
            values = self._session.run(self._outputs, feeds)
        except Exception as error:
            given = ", ".join(str(values.shape) for values in feeds.values())
            raise InputError(
                f"{self._path}: cannot run on inputs of shape {given} ({_cause(error)}). "
                f"It takes {'; '.join(map(str, self._inputs.values()))}. Give those."
            ) from error
        return {name: self._array(name, v) for name, v in zip(self._outputs, values, strict=True)}

    def _array(self, name: str, values: Any) -> np.ndarray:
        if isinstance(values, list) and values and isinstance(values[0], Mapping):
            # The class probabilities of a converted scikit-learn model.
            values = np.array([[row[key] for key in sorted(row)] for row in values])
        if not isinstance(values, np.ndarray):
            raise InputError(f"{self._path}: {name!r} is no tensor. Name others with --layer.")
        if values.dtype == np.float16:
            return values.astype(np.float32)
        return values.astype(str) if values.dtype == object else values

    def _batch_axis(
        self, name: str, rows: int, values: np.ndarray, again: np.ndarray, rolled: np.ndarray
    ) -> int:
        """The axis that follows the order of the inputs, since another may be as long by chance."""
        axes = [axis for axis, size in enumerate(values.shape) if size == rows]
        if not values.shape == again.shape == rolled.shape:
            axes = []
        elif not _distance(values, again):  # or else the model adds noise, and the length decides
            slack = _ROUNDING * _distance(values, rolled)
            axes = [
                axis
                for axis in axes
                if _distance(np.roll(values, 1, axis), rolled) <= slack + _rounding(values)
            ]
        if not axes:
            raise self._no_rows(name, values, rows)
        return axes[0]

    def _rows_first(
        self, name: str, parts: Sequence[Feeds], rows: int, one_by_one: bool
    ) -> Iterator[np.ndarray]:
        for part in parts:
            values, axis = part[name], self._batch_axes.get(name, 0)
            if values.shape != parts[0][name].shape:
                raise self._no_rows(name, values, rows)
            if values.shape[axis : axis + 1] == (rows,):
                yield np.moveaxis(values, axis, 0)
            elif one_by_one:  # all of it belongs to the one input
                yield values[None]
            else:
                raise self._no_rows(name, values, rows)

    def _no_rows(self, name: str, values: np.ndarray, rows: int) -> InputError:
        return InputError(
            f"{self._path}: {name!r} has no row of one size for each input: its shape is "
            f"{values.shape} for a batch of {rows}. Name other tensors with --layer."
        )


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    if first.dtype.kind != "f":
        return float((first != second).sum())
    return float(np.abs(_finite(first) - _finite(second)).sum())


def _rounding(values: np.ndarray) -> float:
    return 1e-6 * float(np.abs(_finite(values)).sum()) if values.dtype.kind == "f" else 0.0


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)


def _cause(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())[:300]
