"""A field's type, limits and default, in the words of JSON and TOML."""

import json
import re
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, JsonValue

from tools.reference.markup import code, joined

_NAMES = {
    Any: "anything",
    AwareDatetime: "ISO 8601 time",
    JsonValue: "anything",
    NoneType: "null",
    Path: "path",
    bool: "boolean",
    datetime: "ISO 8601 time",
    float: "number",
    int: "integer",
    object: "anything",
    str: "text",
}
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def is_model(annotation):
    is_class = get_origin(annotation) is None and isinstance(annotation, type)
    return is_class and issubclass(annotation, BaseModel)


def models_in(annotation):
    """Yield the pydantic models that an annotation mentions."""
    if is_model(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def type_words(annotation, link, null=True):
    """Return words such as "list of text".

    Args:
        annotation: The type.
        link: Gives the Markdown that stands for a pydantic model.
        null: Whether to mention None, which TOML and flags cannot give.
    """

    def inner(part):
        words = type_words(part, link, null)
        return f"({words})" if " or " in words else words

    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_words(parts[0], link, null)
    if origin is Literal:
        return joined([value(part) for part in parts], " or ")
    if origin in (Union, UnionType):
        kept = (part for part in parts if null or part is not NoneType)
        if all(get_origin(part) is Literal for part in parts):
            return type_words(Literal[parts], link)
        return " or ".join(dict.fromkeys(type_words(part, link, null) for part in kept))
    if origin is dict:
        return f"map of {inner(parts[0])} to {inner(parts[1])}"
    if origin is list or parts[1:] == (...,):
        return f"list of {_plural(inner(parts[0]))}"
    if origin is tuple or hasattr(annotation, "_fields"):
        names = map(inner, parts) if parts else annotation._fields
        return f"\\[{', '.join(names)}\\]"
    return link(annotation) if is_model(annotation) else _NAMES[annotation]


def _plural(words):
    return re.sub(r"^(\[?)(integer|number|path|list|map|table)\b", r"\1\2s", words)


def bounds_of(field):
    """Return a field's limits, under the keys "ge", "gt", "le" and "lt"."""
    found = ((key, getattr(item, key, None)) for key in _BOUNDS for item in field.metadata)
    return {key: limit for key, limit in found if limit is not None}


def limit_words(bounds):
    if bounds.keys() == {"ge", "le"}:
        return f"{_number(bounds['ge'])} to {_number(bounds['le'])}"
    return " and ".join(f"{_BOUNDS[key]} {_number(limit)}" for key, limit in bounds.items())


def value(given):
    """Return a value as code, spelled as in a spec or a TOML file. An unset one is empty."""
    if given is None or given in ((), [], {}, ""):
        return ""
    if isinstance(given, bool | tuple | list):
        return code(json.dumps(given))
    return code(_number(given))


def _number(given):
    if not isinstance(given, float):
        return str(given)
    digits = 6 if float(f"{given:g}") == given else 3  # 4 / 30 is 0.133, as in the commands' help
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{given:.{digits}g}")
