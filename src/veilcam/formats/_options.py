"""Options, each declared once as a field of a pydantic model.

A field gives a flag with its help, a key of a study file, and a Python keyword with its entry in
the docstring. These are the options of the audit and of `harden`; a task declares its own.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from textwrap import TextWrapper
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from veilcam.core.errors import InputError
from veilcam.formats._stored import explain

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

# One value stands for a list of one.
Several = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given),
]
Protocol = Literal["groups", "blocks", "leave-one-block-out", "max-gap", "recordings", "cross-view"]
DesignKind = Literal["mask", "patterns", "film"]


@dataclass(frozen=True)
class Usage:
    """How an option is given. `option` describes the attributes."""

    flag: str | None = None
    metavar: str | None = None
    not_for: Collection[str] = ()
    paths: Literal["name", "spec"] | None = None


def option(
    default: Any,
    description: str,
    *,
    flag: str | None = None,
    metavar: str | None = None,
    not_for: Collection[str] = (),
    paths: Literal["name", "spec"] | None = None,
    **constraints: float,
) -> Any:
    """Declare a field of an `Options` model.

    Args:
        default: None or () if it depends on something else, which `description` then says.
        description: Whole sentences, for `--help` and for docstrings.
        flag: The flag, if it is not the field's name. A list is given by repeating its flag.
        metavar: What stands for the value in `--help`.
        not_for: The commands that would ignore it, and so refuse it. "no-measure" stands for
            `train --no-measure`, which warns.
        paths: Whether a study file may give a path, relative to itself, as the value ("name") or
            inside it ("spec").
        **constraints: Pydantic's, such as `ge`.
    """
    field = Field(default, description=description, **constraints)  # type: ignore[call-overload]
    field.metadata.append(Usage(flag, metavar, not_for, paths))
    return field


def usage_of(field: FieldInfo) -> Usage:
    return next((item for item in field.metadata if isinstance(item, Usage)), Usage())


def explained(field: FieldInfo) -> str:
    """Return an option's description, followed by its default if that is one fixed value."""
    default = f"{field.default:.3g}" if isinstance(field.default, float) else field.default
    fixed = default not in (None, ()) and not field.is_required()
    return f"{field.description or ''}{f' Default: {default}.' * fixed}"


def documented(fields: Mapping[str, FieldInfo]) -> Callable[[Function], Function]:
    """List options in a function's docstring, in place of its line `**options`."""

    def entries(line: re.Match[str]) -> str:
        wrapper = TextWrapper(100, line[1], subsequent_indent=f"{line[1]}    ")
        return "\n".join(wrapper.fill(f"{name}: {explained(fields[name])}") for name in fields)

    def document(function: Function) -> Function:
        function.__doc__ = re.sub(r"(?m)^( *)\*\*options$", entries, function.__doc__ or "")
        return function

    return document


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def fields_for(cls, command: str) -> dict[str, FieldInfo]:
        """Return the options that `command`, such as "train", takes."""
        fields = cls.model_fields.items()
        return {name: field for name, field in fields if command not in usage_of(field).not_for}

    @classmethod
    def checked(cls, values: Mapping[str, Any], command: str, source: str = "options") -> Self:
        """Return the options, or raise an `InputError` that names `source` and what is wrong."""
        taken = cls.fields_for(command)
        known = f"The settings are {', '.join(taken)}."
        if unused := values.keys() & cls.model_fields.keys() - taken.keys():
            raise InputError(f"{source}: {min(unused)} does not apply to `{command}`. {known}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}. {known}") from error


class AuditOptions(Options):
    seed: int = option(0, "Fixes everything that is random.", ge=0, lt=2**31)
    max_advantage: float = option(
        0.15,
        "The limit on leakage, as a fraction of the way from guessing to always being right.",
        gt=0,
        lt=1,
        not_for=["no-measure"],
    )
    max_times_chance: float = option(
        10.0,
        "A second limit, as a multiple of guessing. It is the stricter one among many people.",
        gt=1,
        not_for=["no-measure"],
    )
    releases: int = option(
        25,
        "How many outputs of one person an attacker sees, as in one visit.",
        ge=1,
        not_for=["no-measure"],
    )
    protocol: Protocol = option(
        "groups",
        "How each person's rows are split into enrolment and test: groups, blocks, "
        "leave-one-block-out, max-gap, recordings or cross-view.",
        not_for=["no-measure"],
    )
    analyses: Several[str] = option(
        (),
        "Further analyses: all, protocols, probes, residualised, pca, repeated, linking or keys.",
        flag="--analysis",
        metavar="NAME",
        not_for=["no-measure"],
    )
    nuisance: Several[str] = option(
        (), "Columns to residualise against.", metavar="COLUMN", not_for=["harden", "no-measure"]
    )
    pretrained: bool = option(True, "Download and use pretrained networks.")
    faces: str | None = option(
        None,
        "A face recogniser in place of the default: dlib, or an ONNX model.",
        metavar="NAME",
        not_for=["train", "harden"],
    )
    quick: bool = option(
        False,
        "Give a preliminary answer, with fewer folds, shorter training and cheap attackers. "
        "It can find a leak, but passes nothing.",
        not_for=["audit", "train", "no-measure", "harden", "table"],
    )


class HardenOptions(Options):
    encoders: Several[str] = option(
        (),
        "The release encoders to try: code:width=8,levels=2,adversary=1, erasure or bdq. "
        "By default, several of them.",
        flag="--encoder",
        metavar="SPEC",
    )
    max_cost: float | None = option(
        None, "The utility that may be lost. By default 0.05 of accuracy, or 1 degree.", ge=0
    )
    design: Several[DesignKind | Literal["none"]] = option(
        (),
        "The optics to design: mask, patterns, film or none. By default, one of the optic's kind.",
        metavar="KIND",
    )
    beside: Several[str] = option((), "Other optics to compare.", metavar="SPEC")
    visit_s: float = option(300.0, "The seconds that one person stays in view.", gt=0)
    keep: Several[str] = option(
        (), 'Publish these labels, and the rest as "other".', metavar="LABEL"
    )
