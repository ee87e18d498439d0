"""How a command was called, written down so that it can be called again."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from veilcam.core.shareable import ABSOLUTE_FOLDER, shareable_spec
from veilcam.formats import Options, RunRecord, usage_of
from veilcam.nn import public_name
from veilcam.outputs import open_private

REPEAT_SCRIPT = "private-repeat.sh"

# Their values are names that may look like paths, as ONNX's /conv1/Conv_output_0 does.
_NAMES = ("layer", "parent", "keep", "abnormal", "nuisance")
_SCRIPT = """\
#!/bin/sh
# veilcam repeat script, format 1
# This file names your data. Leave it out when you share the results.
cd "$(dirname "$0")"/{folder} && exec {command}
"""


@dataclass(frozen=True)
class Invocation:
    """A command with its arguments, whether it was typed or called from Python.

    Attributes:
        command: Its words, such as "study" or "table III".
        inputs: The files that were read, by flag. A name in capitals is a positional argument.
            None stands for one that was not given.
        out: The output folder.
        options: As they were checked.
        choices: Any other flags that bear on the results, such as "optic", with their values.
        has_objects: Whether objects from Python took part, which no command line can give.
    """

    command: str
    inputs: Mapping[str, object]
    out: Path | None
    options: Sequence[Options]
    choices: Mapping[str, object] = field(default_factory=dict)
    has_objects: bool = False

    def record(self, data_digest: str) -> RunRecord:
        """Return the record that is shared with the results."""
        name = self.command.split()[0]
        options: dict[str, Any] = dict(self.choices)
        for group in self.options:
            options |= group.model_dump(mode="json", include=set(group.fields_for(name)))
        return RunRecord(
            version=version("veilcam"),
            seed=options["seed"],
            options={
                option: value if option in _NAMES else without_folders(value)
                for option, value in options.items()
            },
            data_digest=data_digest,
            command=self._line(lambda flag, _: flag.upper().replace("-", "_"), without_folders),
        )

    def write_script(self, path: Path) -> None:
        """Write the command, if there is one, with the real paths relative to where it was run."""
        if self.out and (line := self._line(lambda _, file: _relative(file), _with_relative_paths)):
            folder = shlex.quote(os.path.relpath(Path.cwd(), self.out.resolve()))
            line = line.replace("$PWD/", "'\"$PWD\"'/")  # out of the single quotes
            with open_private(path) as file:
                file.write(_SCRIPT.format(folder=folder, command=line))

    def _line(
        self, path_as: Callable[[str, Any], str], value_as: Callable[[Any], Any]
    ) -> str | None:
        files = {flag: file for flag, file in self.inputs.items() if file is not None}
        if self.has_objects or not all(isinstance(file, str | Path) for file in files.values()):
            return None
        words = ["veilcam", *self.command.split()]
        for flag, file in files.items():
            words += [path_as(flag, file)] if flag.isupper() else [f"--{flag}", path_as(flag, file)]
        for flag, value in self._flags():
            words += _as_flags(flag, value if flag in _NAMES else value_as(value))
        return shlex.join(words + (["--out", path_as("out", self.out)] if self.out else []))

    def _flags(self) -> Iterator[tuple[str, object]]:
        yield from self.choices.items()
        for group in self.options:
            for name, declared in type(group).model_fields.items():
                value = getattr(group, name)
                if name in group.model_fields_set or name == "seed":
                    flag = usage_of(declared).flag if isinstance(value, tuple) else None
                    yield (flag or name).removeprefix("--"), value


def without_folders(value: Any) -> Any:
    """Return an option less its absolute paths: a folder, a spec, NAME:FOLDER, or a list."""
    if isinstance(value, list | tuple):
        return [without_folders(member) for member in value]
    if not isinstance(value, str):
        return value
    name, colon, rest = shareable_spec(public_name(value)).partition(":")
    return name + colon + public_name(rest)


def _with_relative_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_with_relative_paths(member) for member in value]
    if not isinstance(value, str):
        return value
    # The shell makes them absolute again, so that results show only the file's name, as before.
    if Path(value).is_absolute():
        return f"$PWD/{_relative(value)}"
    return ABSOLUTE_FOLDER.sub(lambda found: f"{found[1]}$PWD/{_relative(found[2])}/", value)


def _relative(path: str | Path) -> str:
    # From the real folder, since `..` after a link leads elsewhere. The name stays the user's.
    path = Path(path).expanduser()
    relative = os.path.relpath(path.parent.resolve() / path.name)
    return f"./{relative}" if relative.startswith("-") else relative


def _as_flags(name: str, value: object) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, list | tuple):
        return [word for member in value for word in _as_flags(name, member)]
    if isinstance(value, bool):
        return [f"--{'' if value else 'no-'}{flag}"]
    return [] if value is None else [f"--{flag}", str(value)]
