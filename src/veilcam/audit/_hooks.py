"""The outputs of a torch module's named layers, as arrays with a row for each input."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import RandomSampler, SubsetRandomSampler, WeightedRandomSampler

from veilcam.core.errors import InputError, warn

_BATCH = 64


def layer_outputs(
    module: nn.Module, inputs: Tensor | np.ndarray | Iterable[Any], layers: Sequence[str]
) -> dict[str, np.ndarray]:
    """Run `module` in evaluation mode, and leave it as it was."""
    known = dict(module.named_modules(remove_duplicate=False))
    for name in layers:
        if name not in known:
            near = get_close_matches(name, known, 5, 0.3) or list(known)[1:6]
            raise InputError(
                f"The module has no layer {name!r}. Some that it has: {', '.join(near)}."
            )
    if isinstance(
        getattr(inputs, "sampler", None),
        RandomSampler | SubsetRandomSampler | WeightedRandomSampler,
    ):
        raise InputError(
            "The batches are shuffled, so they do not match the labels. Set shuffle=False."
        )
    if isinstance(inputs, Tensor | np.ndarray):
        inputs = torch.as_tensor(inputs).split(_BATCH)
    held = (*module.parameters(), *module.buffers())
    weight = next((tensor for tensor in held if tensor.is_floating_point()), None)
    batch_axes: dict[str, int | None] = {}
    outputs: dict[str, list[np.ndarray]] = {}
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
            outputs.setdefault(part, []).append((copy.float() if narrow else copy).numpy())

    def move(value: Any) -> Any:
        if not isinstance(value, Tensor | np.ndarray):
            return value
        tensor = torch.as_tensor(value)
        if weight is None:
            return tensor
        return tensor.to(weight) if tensor.is_floating_point() else tensor.to(weight.device)

    modes = {part: part.training for part in module.modules()}
    hooks = [known[name].register_forward_hook(partial(keep, name)) for name in calls]
    try:
        module.eval()
        with torch.no_grad():
            for count, batch in enumerate(inputs, 1):
                if isinstance(batch, Mapping):
                    module(**{key: move(value) for key, value in batch.items()})
                else:
                    module(move(batch[0] if isinstance(batch, list | tuple) else batch))
                if odd := [name for name in calls if calls[name] != count]:
                    raise InputError(
                        f"The layer {odd[0]!r} does not run exactly once in a forward pass. "
                        "Name one that does, such as the block around it."
                    )
    finally:
        for hook in hooks:
            hook.remove()
        for part, training in modes.items():
            part.training = training
    return {name: _joined(name, parts) for name, parts in outputs.items()}


def _tensors(output: object, name: str) -> Iterator[tuple[str, Tensor]]:
    """Every tensor that a layer returns, since any of them may be the one that leaks."""
    if isinstance(output, Tensor):
        yield name, output
    elif isinstance(output, list | tuple | Mapping):
        for place, part in output.items() if isinstance(output, Mapping) else enumerate(output):
            yield from _tensors(part, f"{name}[{place}]")


def _joined(name: str, parts: list[np.ndarray]) -> np.ndarray:
    try:
        return np.concatenate(parts)
    except ValueError as error:
        raise InputError(
            f"The outputs of {name!r} cannot be joined ({error}). Give "
            "inputs of one size, and name a layer whose first axis is the batch."
        ) from error
