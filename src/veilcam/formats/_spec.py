"""Specs, `name:key=value,...`, which name an optic or an attack with its settings."""

import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from veilcam.core.errors import InputError
from veilcam.formats._stored import explain

Settings = TypeVar("Settings", bound=BaseModel)


def spec_name(spec: str) -> str:
    return spec.partition(":")[0].strip()


def spec_values(spec: str, subject: str, example: str) -> dict[str, str]:
    """The keys of a spec; `subject` opens an error's message.

    >>> spec_values("psf: file=a, b.tif, span=2", "optic", "")
    {'file': 'a, b.tif', 'span': '2'}
    """
    values: dict[str, str] = {}
    # A path may hold a comma, so one starts a new pair only before a key.
    for pair in filter(str.strip, re.split(r",(?=\s*(?:\w+\s*=|$))", spec.partition(":")[2])):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key in values:
            cause = "is given twice" if equals else "is not key=value"
            raise InputError(f"{subject}: {key!r} {cause}. Write it as {example}.")
        values[key] = value
    return values


def spec_settings(kind: type[Settings], name: str, values: object, subject: str) -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        keys = ", ".join(kind.model_fields) or "no keys"
        raise InputError(f"{subject}: {explain(error)}. {name} takes {keys}.") from error
