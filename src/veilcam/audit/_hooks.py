"""The outputs of a torch module's named layers, as arrays with a row for each input."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import RandomSampler, SubsetRandomSampler, WeightedRandomSampler

from veilcam.audit._batches import InputRecorder, Noise
from veilcam.core.errors import InputError, warn
from veilcam.core.memmap import to_memmap

_BATCH = 64
_SIMILAR_ROWS = 500

Arrays = dict[str, np.ndarray]
Batches = Tensor | np.ndarray | Iterable[Any]


class ModuleRun(NamedTuple):
    outputs: Arrays
    inputs: np.ndarray | None  # with images shrunk; None if the batches hold no array
    similar: Arrays  # the outputs for the first inputs with slight noise, if they can take any


def run_module(module: nn.Module, inputs: Batches, layers: Sequence[str], seed: int) -> ModuleRun:
    """Run `module` in evaluation mode, and leave it as it was. `inputs` is read only once.

    Args:
        module: Any module.
        inputs: One tensor, or batches: tensors, sequences that start with one, or mappings.
        layers: Names from `module.named_modules()`.
        seed: Draws the noise of the similar inputs.
    """
    outputs: list[Arrays] = []
    similar: list[Arrays] = []
    recorder, noise = InputRecorder(), Noise(seed, _SIMILAR_ROWS)

    def recorded(run: Callable[[Any], Arrays]) -> Iterator[np.ndarray]:
        for batch in _batches(inputs):
            # Both are made first, since the module may change its input in place.
            kept, noisy = recorder.record(batch), noise.added_to(batch)
            outputs.append(run(batch))
            if noisy is not None:
                similar.append(run(noisy))
            yield kept

    with _tapped(module, layers) as run:
        pieces = recorded(run)
        first = next(pieces, None)
        kept = None if first is None else to_memmap(chain([first], pieces))
    return ModuleRun(_joined(outputs), kept if recorder.complete else None, _joined(similar))


def _batches(inputs: Batches) -> Iterable[Any]:
    if isinstance(
        getattr(inputs, "sampler", None),
        RandomSampler | SubsetRandomSampler | WeightedRandomSampler,
    ):
        raise InputError(
            "The batches are shuffled, so they do not match the labels. Set shuffle=False."
        )
    if isinstance(inputs, Tensor | np.ndarray):
        return torch.as_tensor(inputs).split(_BATCH)
    return inputs


@contextmanager
def _tapped(module: nn.Module, layers: Sequence[str]) -> Iterator[Callable[[Any], Arrays]]:
    """A function from one batch to the outputs of `layers`."""
    known = dict(module.named_modules(remove_duplicate=False))
    for name in layers:
        if name not in known:
            near = get_close_matches(name, known, 5, 0.3) or list(known)[1:6]
            raise InputError(
                f"The module has no layer {name!r}. Some that it has: {', '.join(near)}."
            )
    held = (*module.parameters(), *module.buffers())
    weight = next((tensor for tensor in held if tensor.is_floating_point()), None)
    batch_axes: dict[str, int | None] = {}
    outputs: Arrays = {}
    calls = dict.fromkeys(layers, 0)

    def keep(name: str, _layer: nn.Module, _arguments: object, output: object) -> None:
        calls[name] += 1
        tensors = dict(_tensors(output, name or "output"))
        if not tensors:
            raise InputError(f"The layer {name!r} does not return a tensor. Name another.")
        batch = next(iter(tensors.values())).shape[:1]
        for part, tensor in tensors.items():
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


def _tensors(output: object, name: str) -> Iterator[tuple[str, Tensor]]:
    """Every tensor that a layer returns, since any of them may be the one that leaks."""
    if isinstance(output, Tensor):
        yield name, output
    elif isinstance(output, list | tuple | Mapping):
        for place, part in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from _tensors(part, f"{name}[{place}]")


def _joined(batches: Sequence[Arrays]) -> Arrays:
    names = dict.fromkeys(name for batch in batches for name in batch)
    return {
        name: _concatenated(name, [batch[name] for batch in batches if name in batch])
        for name in names
    }


def _concatenated(name: str, parts: list[np.ndarray]) -> np.ndarray:
    try:
        return np.concatenate(parts)
    except ValueError as error:
        raise InputError(
            f"The outputs of {name!r} cannot be joined ({error}). Give "
            "inputs of one size, and name a layer whose first axis is the batch."
        ) from error
