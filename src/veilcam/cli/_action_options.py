"""The flags that shape an action model, which `study`, `train` and `table` all take."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

from typer import Option

Command = TypeVar("Command", bound=Callable[..., None])


def _repeated(flag: str, metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, Option(flag, metavar=metavar, help=f"{text} Repeat it.")]


_FLAGS: dict[str, Any] = {
    "recipe": Annotated[
        str | None,
        Option(help="light, for a CPU; at the paper's size, authors or paper. [default: light]"),
    ],
    "without": _repeated(
        "--without", "PART", "Leave out ifns, cfsa, previous, next, mean or crop."
    ),
    "align": Annotated[
        bool | None, Option(help="Undo camera shake and changes of exposure before IFNS.")
    ],
    "detector": Annotated[
        str | None,
        Option(metavar="NAME", help="Crop to whom a DETR finds, such as facebook/detr-resnet-50."),
    ],
    "augment": _repeated("--augment", "SPEC", "Also train in a condition, or behind an optic."),
    "test_on": _repeated("--test-on", "SPEC", "Also test in a condition, or behind an optic."),
    "attackers": _repeated("--attacker", "MODEL", "Add an action model to the audit's attackers."),
    "attacker_steps": Annotated[int | None, Option(help="Training steps of such an attacker.")],
    "resolution": Annotated[int | None, Option(help="The side of a backbone's pictures.")],
    "frozen": Annotated[int | None, Option(help="Layers of mspnet's backbone to leave as is.")],
    "batch": Annotated[int | None, Option(help="Clips in each step.")],
    "accumulate": Annotated[int | None, Option(help="Parts that a batch is split into.")],
    "learning_rate": Annotated[float | None, Option(help="At its peak.")],
    "mixed_precision": Annotated[bool | None, Option(help="Train in bfloat16, if supported.")],
}


def with_action_options(command: Command) -> Command:
    """Typer then passes these flags to the command's `**` parameter."""
    *own, _ = signature(command).parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _FLAGS.items()
    ]
    command.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
    command.__annotations__ |= _FLAGS
    return command
