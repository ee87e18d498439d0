"""From a pydantic model's declared fields to parameters."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from veilcam.formats import usage_of
from veilcam.listing._records import Parameter
from veilcam.optics import abbreviated

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "text", Path: "path"}
_ARRAYS = ("ndarray", "Tensor", "Parameter", "FrozenArray")


def summary_of(docstring: str | None) -> str:
    """Return the first paragraph, on one line."""
    return " ".join(inspect.cleandoc(docstring or "").partition("\n\n")[0].split())


def parameter_of(model: type[BaseModel], name: str) -> Parameter:
    """Describe the field `name` of `model` as a key of a spec."""
    field, meaning = model.model_fields[name], _meaning(model, name)
    if field.default_factory:  # it is not called, since it may build a network
        meaning = f"{meaning} Its default is computed.".strip()
    alternatives = list(_alternatives(field.annotation))
    return Parameter(
        name=name,
        meaning=meaning,
        type=" or ".join(dict.fromkeys(map(_type_name, alternatives))),
        default=None if field.is_required() or field.default_factory else plain(field.default),
        required=field.is_required(),
        choices=_choices(alternatives),
        bounds={
            key: plain(limit)
            for key in ("ge", "gt", "le", "lt")
            for constraint in field.metadata
            if (limit := getattr(constraint, key, None)) is not None
        },
    )


def option_of(model: type[BaseModel], name: str, shared_by: str | None = None) -> Parameter:
    """Describe the field `name` of an `Options` model, with its flag."""
    flag = usage_of(model.model_fields[name]).flag or f"--{name.replace('_', '-')}"
    return replace(parameter_of(model, name), flag=flag, shared_by=shared_by)


def plain(value: Any) -> Any:
    """Return a value that JSON can hold: an array or another object becomes a short label."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, tuple | list):
        return tuple(map(plain, value))
    return str(value) if isinstance(value, Path) else abbreviated(value)


def _meaning(model: type[BaseModel], name: str) -> str:
    """A class that only changes a field's default keeps the meaning that it inherits."""
    annotation = model.model_fields[name].annotation
    for base in model.__mro__:
        field = base.model_fields.get(name) if issubclass(base, BaseModel) else None
        if field is None or field.annotation != annotation:
            continue
        if meaning := field.description or _attribute_docstring(base, name):
            return " ".join(meaning.split())
    return ""


def _attribute_docstring(kind: type, name: str) -> str | None:
    """Return the string that follows a field in the source of a user's class."""
    if kind.__module__.startswith("veilcam.") or name not in inspect.get_annotations(kind):
        return None
    # A class in a notebook has no source file, but its methods lead to their cell.
    methods: list[Any] = [member for member in vars(kind).values() if inspect.isfunction(member)]
    for member in [*methods, kind]:
        with suppress(OSError, TypeError, SyntaxError):  # no source, as in an interactive shell
            lines, start = inspect.findsource(member)
            for node in ast.walk(ast.parse("".join(lines))):
                is_class = isinstance(node, ast.ClassDef) and node.name == kind.__name__
                if is_class and _spans(node, start + 1):
                    return _string_after(node, name)
    return None


def _spans(node: Any, line: int) -> bool:
    return bool(
        min(part.lineno for part in (node, *node.decorator_list)) <= line <= node.end_lineno
    )


def _string_after(node: ast.AST, name: str) -> str | None:
    for pair in pairwise(ast.iter_child_nodes(node)):
        match pair:
            case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))) if field == name:
                return text
    return None


def _alternatives(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType, Annotated):
        for argument in arguments[:1] if origin is Annotated else arguments:
            yield from _alternatives(argument)
    elif annotation is not NoneType:
        yield annotation


def _type_name(annotation: Any) -> str:
    if choices := _choices([annotation]):
        return _type_name(type(choices[0]))
    kind = get_origin(annotation) or annotation
    name = "list" if kind is tuple else getattr(kind, "__name__", str(kind))
    return _TYPES.get(kind, "array" if name in _ARRAYS else name)


def _choices(alternatives: list[Any]) -> tuple[Any, ...]:
    """Return the allowed values, or none if some alternative is open."""
    choices: list[Any] = []
    for annotation in alternatives:
        if get_origin(annotation) is Literal:
            choices += get_args(annotation)
        elif get_args(annotation)[1:] == (...,):  # an option that is given several times
            choices += _choices(list(_alternatives(get_args(annotation)[0])))
        elif isinstance(annotation, type) and issubclass(annotation, Enum):
            choices += annotation
        else:
            return ()
    return tuple(map(plain, choices))
