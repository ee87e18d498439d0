"""An element's fields as a spec and the files that it names, and back, without pickle."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from pydantic_core import PydanticSerializationError, to_json
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from veilcam.core.errors import InputError, warn
from veilcam.core.files import expand_home
from veilcam.optics._element import (
    PACKED_PREFIX,
    PLAIN,
    Element,
    FrozenArray,
    abbreviated,
    origin_of,
    values_of,
)

# A stored spec notes a user's class as `class=Name@python-fingerprint`. No field can be so named.
CLASS_KEY = "class"

_PYTHON = f"@{sys.implementation.cache_tag}-"
_PATH_TYPES = (Path, Path | None, Path | FrozenArray)
_NUMBERS = (bool, int, float)


def link_spec(element: Element, values: dict[str, Any]) -> str:
    origin = origin_of(element)
    pairs = (f"{name}={value}" for name, value in values.items() if value is not None)
    return f"{origin.name if origin else element.name}:{','.join(pairs)}"


def packed_spec(element: Element, place: int, folder: Path) -> str:
    """Return the spec of the element at `place` in a chain, and write what text cannot hold."""
    origin, values = origin_of(element), values_of(element.as_stored())
    for name, value in values.items():
        annotation = type(element).model_fields[name].annotation
        is_word = annotation is str and re.fullmatch(r"[\w-]+", value)
        if isinstance(value, Path | FrozenArray) or (
            origin and not (annotation in _NUMBERS or is_word)
        ):
            values[name] = _write(value, folder / f"{PACKED_PREFIX}{place}-{name}")
    if origin:
        values[CLASS_KEY] = class_stamp(element)
    return link_spec(element, values)


def class_stamp(element: Element) -> str:
    """Return what a stored spec notes of a user's class, or nothing for a built-in optic."""
    origin = origin_of(element)
    return f"{type(element).__name__}{_PYTHON}{origin.code}" if origin else ""


def _write(value: object, stem: Path) -> str:
    """Store one value, and return the text that stands for it in the spec."""
    if value is None:
        return "None"
    if isinstance(value, Path):
        shutil.copyfile(value, file := stem.with_suffix(value.suffix))
    elif isinstance(value, np.ndarray | FrozenArray):
        array = value.values if isinstance(value, FrozenArray) else value
        np.save(file := stem.with_suffix(".npy"), array, allow_pickle=False)
    elif isinstance(value, Tensor):
        file = stem.with_suffix(".safetensors")
        file.write_bytes(save({"values": value.detach().cpu().contiguous()}))
    else:
        try:
            (file := stem.with_suffix(".json")).write_bytes(to_json(value))
        except PydanticSerializationError:  # such as a function, which a registered object supplies
            return str(abbreviated(value))
    return file.name


def read_values(
    registered: type[Element] | Element,
    texts: dict[str, str],
    folder: Path,
    subject: str,
    *,
    packed: bool,
) -> dict[str, Any]:
    """Turn the values of a spec into those of fields, reading the files that they name.

    Args:
        registered: The class or object that the spec's name stands for.
        texts: The spec's keys and values.
        folder: What file names are relative to.
        subject: Opens an error's message.
        packed: Whether `packed_spec` wrote them for a user's class.
    """
    kind = registered if isinstance(registered, type) else type(registered)
    values: dict[str, Any] = dict(texts)
    for name in texts.keys() & kind.model_fields.keys():
        text, field = texts[name], kind.model_fields[name]
        types = (field.annotation, *get_args(field.annotation))
        held = vars(registered).get(name, field.default)
        file = (folder / expand_home(text)).absolute()
        if packed and text == "None" and field.annotation is not str:
            values[name] = None
        elif not isinstance(held, PLAIN) and text == abbreviated(held):
            values[name] = held
        elif field.annotation in _PATH_TYPES:
            values[name] = file
        elif file.suffix in (".npy", ".safetensors", ".json") and (packed or str not in types):
            values[name] = _read(file, types)
        elif packed and field.annotation not in (str, *_NUMBERS):
            raise InputError(
                f"{subject}: its {name} could not be stored as data. Pass the very object that "
                f"the model was trained with to veilcam.register_optic, as {kind.__name__}(...)."
            )
    return values


def _read(file: Path, types: tuple[Any, ...]) -> object:
    try:
        if file.suffix == ".json":
            return json.loads(file.read_bytes())
        array = np.load(file) if file.suffix == ".npy" else load(file.read_bytes())["values"]
    except (OSError, ValueError, EOFError, KeyError, SafetensorError) as error:
        raise InputError(f"{file}: cannot be read ({error}). Check the file.") from error
    if nn.Parameter in types:
        return nn.Parameter(torch.as_tensor(array))
    return torch.as_tensor(array) if Tensor in types and np.ndarray not in types else array


def warn_if_edited(element: Element, stored_class: str, folder: Path) -> None:
    """Compare a user's class with the one that a model noted, if the same Python compiled both."""
    origin, code = origin_of(element), stored_class.partition(_PYTHON)[2]
    if origin and code and code != origin.code:
        warn(
            f"was trained when the optic {origin.name!r} had other code than it has now. "
            "If what the optic does has changed, train the model again.",
            about=folder,
        )
