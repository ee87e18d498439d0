"""The outputs of a torch module's named layers, as arrays with a row for each input."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.audit._batches import in_batches
from veilcam.audit._model_run import Arrays, Forward, ModuleRun, run_batches
from veilcam.core.errors import InputError, warn

_OUTPUT = "output"


def run_module(module: nn.Module, inputs: Any, layers: Sequence[str], seed: int) -> ModuleRun:
    """Run `module` in evaluation mode, and leave it as it was. `inputs` is read only once.

    Args:
        module: Any module.
        inputs: What `in_batches` takes.
        layers: Names from `module.named_modules()`. `name[part]` is one tensor of several.
        seed: Draws the noise of the similar inputs.
    """
    batches = in_batches(inputs)
    with _tapped(module, layers) as forward:
        return run_batches(forward, batches, seed)


def unknown_layer(name: str, known: Iterable[str]) -> InputError:
    """Return the error for a layer that a model lacks, with the nearest names that it has."""
    named = [layer for layer in known if layer]
    near = get_close_matches(name, named, 5, 0.3) or named[:5] or [_OUTPUT]
    return InputError(f"The model has no layer {name!r}. Some that it has: {', '.join(near)}.")


def _owner(name: str, known: Mapping[str, nn.Module]) -> str:
    """The layer that returns the surface `name`."""
    layer = name if name in known else name.partition("[")[0]
    if layer not in known and layer != _OUTPUT:
        raise unknown_layer(name, known)
    return layer if layer in known else ""


@contextmanager
def _tapped(module: nn.Module, layers: Sequence[str]) -> Iterator[Forward]:
    """A function from one batch to the outputs of `layers`."""
    known = dict(module.named_modules(remove_duplicate=False))
    wanted: dict[str, list[str]] = {}
    for name in layers:
        wanted.setdefault(_owner(name, known), []).append(name or _OUTPUT)
    held = (*module.parameters(), *module.buffers())
    weight = next((tensor for tensor in held if tensor.is_floating_point()), None)
    batch_axes: dict[str, int | None] = {}
    outputs: Arrays = {}
    calls = dict.fromkeys(wanted, 0)

    def keep(name: str, _layer: nn.Module, _arguments: object, output: object) -> None:
        calls[name] += 1
        tensors = dict(_tensors(output, name or _OUTPUT))
        if not tensors:
            raise InputError(f"The layer {name!r} does not return a tensor. Name another.")
        batch = next(iter(tensors.values())).shape[:1]
        for part, tensor in _chosen(tensors, wanted[name]).items():
            if part not in batch_axes:
                # A recurrent layer's state has the batch on its second axis.
                axes = (axis for axis, size in enumerate(tensor.shape[:2]) if (size,) == batch)
                batch_axes[part] = next(axes, None)
            if (axis := batch_axes[part]) is None:
                warn(f"{part} is not audited: it has no row for each input.")
                continue
            # A copy, since a later layer may work in place.
            copy = tensor.detach().to("cpu", copy=True).to_dense().movedim(axis, 0)
            narrow = copy.is_floating_point() and copy.element_size() < 4
            outputs[part] = (copy.float() if narrow else copy).numpy()

    def move(value: Any) -> Any:
        if not isinstance(value, Tensor | np.ndarray):
            return value
        tensor = torch.as_tensor(value)
        if weight is None:
            return tensor
        return tensor.to(weight) if tensor.is_floating_point() else tensor.to(weight.device)

    @torch.no_grad()
    def run(batch: Any) -> Arrays:
        outputs.clear()
        calls.update(dict.fromkeys(calls, 0))
        if isinstance(batch, Mapping):
            module(**{key: move(value) for key, value in batch.items()})
        else:
            module(move(batch[0] if isinstance(batch, list | tuple) else batch))
        if odd := [name for name in calls if calls[name] != 1]:
            raise InputError(
                f"The layer {odd[0]!r} does not run exactly once in a forward pass. "
                "Name one that does, such as the block around it."
            )
        return dict(outputs)

    modes = {part: part.training for part in module.modules()}
    hooks = [known[name].register_forward_hook(partial(keep, name)) for name in calls]
    try:
        module.eval()
        yield run
    finally:
        for hook in hooks:
            hook.remove()
        for part, training in modes.items():
            part.training = training


def _chosen(tensors: Mapping[str, Tensor], names: Sequence[str]) -> dict[str, Tensor]:
    chosen: dict[str, Tensor] = {}
    for name in names:
        parts = [part for part in tensors if f"{part}[".startswith(f"{name}[")]
        if not parts:
            raise unknown_layer(name, tensors)
        chosen |= {part: tensors[part] for part in parts}
    return chosen


def _tensors(output: object, name: str) -> Iterator[tuple[str, Tensor]]:
    """Every tensor that a layer returns, since any of them may be the one that leaks."""
    if isinstance(output, Tensor):
        yield name, output
    elif isinstance(output, list | tuple | Mapping):
        for place, part in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from _tensors(part, f"{name}[{place}]")
