"""Models that are Python objects: a torch module, or any other callable."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.audit import ModuleRun, run_batches, run_module, unknown_layer
from veilcam.core.errors import InputError
from veilcam.data.features import as_array
from veilcam.foreign._model import Model
from veilcam.formats import AuditedModel

_OUTPUT = "output"
_RETURN = "Return an array with a row for each input, or a tuple or a mapping of such arrays"


class TorchModel(Model):
    def __init__(self, module: nn.Module) -> None:
        self.module, self.description = module, AuditedModel(kind="torch")

    def layer_names(self) -> list[str]:
        never_run = nn.ModuleList | nn.ModuleDict
        named = self.module.named_modules()
        return [
            *(name for name, part in named if name and not isinstance(part, never_run)),
            _OUTPUT,
        ]

    def run(self, batches: Iterable[Any], layers: Sequence[str], seed: int) -> ModuleRun:
        return run_module(self.module, batches, layers or [""], seed)


class CallableModel(Model):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.description = function, AuditedModel(kind="callable")
        self._lists_rows: bool | None = None  # whether a list that it returns is one of rows

    def layer_names(self) -> list[str]:
        raise InputError("A callable has no layers to list. They are the arrays that it returns.")

    def run(self, batches: Iterable[Any], layers: Sequence[str], seed: int) -> ModuleRun:
        wanted = [name or _OUTPUT for name in layers]
        return run_batches(lambda batch: self._forward(batch, wanted), batches, seed)

    @torch.no_grad()
    def _forward(self, batch: Any, layers: Sequence[str]) -> dict[str, np.ndarray]:
        if isinstance(batch, list | tuple) and isinstance(batch[0], Tensor | np.ndarray):
            batch = batch[0]  # a DataLoader's inputs, without its targets
        if isinstance(batch, Mapping):
            rows = max(len(values) for values in batch.values() if np.ndim(values))
            returned = self._function(**batch)
        else:
            rows, returned = len(batch), self._function(batch)
        named = self._named(returned, rows)
        if unknown := [name for name in layers if name not in named]:
            raise unknown_layer(unknown[0], named)
        if not named:
            raise InputError(f"The callable returns nothing. {_RETURN}.")
        return {name: _checked(name, named[name], rows) for name in layers or named}

    def _named(self, returned: Any, rows: int) -> dict[str, Any]:
        if isinstance(returned, Mapping):
            return {str(name): values for name, values in returned.items()}
        if isinstance(returned, list) and self._lists_rows is None:
            self._lists_rows = len(returned) == rows
            if self._lists_rows and rows > 1 and np.shape(returned[0])[:1] == (rows,):
                raise InputError(f"The callable's list may hold rows or outputs. {_RETURN}.")
        if isinstance(returned, tuple) or (isinstance(returned, list) and not self._lists_rows):
            names = [f"{_OUTPUT}[{place}]" for place in range(len(returned))]
            return dict(zip(getattr(returned, "_fields", names), returned, strict=True))
        return {_OUTPUT: returned}


def _checked(name: str, returned: Any, rows: int) -> np.ndarray:
    values = as_array(returned)
    if values.dtype == object and all(isinstance(value, str) for value in values.flat):
        values = values.astype(str)
    if values.dtype == object or values.shape[:1] != (rows,):
        what = "is no regular array" if values.dtype == object else f"has the shape {values.shape}"
        raise InputError(
            f"The callable's {name!r} {what} for {rows} inputs. {_RETURN}, or name the others "
            "in `layers`."
        )
    return np.asarray(values)
