"""Turn the fields of option models into flags."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Option

from veilcam.formats import explained, usage_of

Command = Callable[..., None]

_REPEATED = "_repeated"


def with_flags(fields: Mapping[str, FieldInfo]) -> Callable[[Command], Command]:
    """Give a command a flag for each field. Its `**options` gets those that the user typed."""

    def decorate(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        own_names = {parameter.name for parameter in own}
        flags = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for option in fields
            if option not in own_names
            for name, annotation in _flags(option, fields[option])
        ]

        @wraps(command)
        def run(**arguments: Any) -> None:
            typed = {flag.name: arguments.pop(flag.name) for flag in flags}
            given = {
                name.removesuffix(_REPEATED): value
                for name, value in typed.items()
                if value not in (None, [])
            }
            command(**arguments, **given)

        run.__signature__ = signature(command).replace(parameters=own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
        return run

    return decorate


def _flags(name: str, field: FieldInfo) -> Iterator[tuple[str, Any]]:
    """A field that is either a switch or a list, as `attacks` is, gets a flag for each."""
    usage, text = usage_of(field), explained(field)
    for repeated, kind in dict(_types(field.annotation)).items():
        if repeated:
            flag = usage.flag or f"--{name.replace('_', '-')}"
            info = Option(flag, metavar=usage.metavar, help=f"{field.description} Repeatable.")
            yield name + _REPEATED, Annotated[list[kind] | None, info]  # type: ignore[valid-type]
        else:
            metavar = None if kind is bool else usage.metavar
            yield name, Annotated[kind | None, Option(metavar=metavar, help=text)]


def _types(annotation: Any, repeated: bool = False) -> Iterator[tuple[bool, Any]]:
    """Yield whether each alternative is a list, and the type that Typer is to parse."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None and annotation is not type(None):
        yield repeated, annotation if annotation in (bool, int, float) else str
    elif origin is Literal:
        yield repeated, str
    elif origin in (Annotated, tuple, list):
        yield from _types(arguments[0], repeated or origin is not Annotated)
    else:
        for alternative in arguments:
            yield from _types(alternative, repeated)
