"""The page on the command line."""

import inspect
import re
from pathlib import Path
from typing import get_args

from typer.main import get_command

from tools.reference.docstrings import rendered, summary
from tools.reference.fields import value
from tools.reference.markup import code, fenced, inline, link, paragraph, table
from veilcam.cli._main import app

INTRODUCTION = """`veilcam COMMAND --help` prints what stands here, and `veilcam --version` prints
the version. Data goes to standard output, and progress to standard error. Bad input exits with
status 2 and a message that names the file, the cause and the fix. A `SPEC` is a name with optional
parameters, such as the [optic](optics.md) `film:layers=10`. [Options](options.md) gives each
option's limits, and its name in Python and in a settings file."""


def all_commands(group=None, path="veilcam"):
    """Yield each command that can be run, with the words that name it."""
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def page():
    commands = dict(all_commands())
    helps = {name: inspect.cleandoc(command.help) for name, command in commands.items()}
    yield "# Commands"
    yield paragraph(INTRODUCTION)
    rows = ([link(code(name)), summary(text)] for name, text in helps.items())
    yield table(["command", "what it does"], rows)
    for name, command in commands.items():
        yield f"## {code(name)}"
        yield fenced(_usage(name, command.params), "text")
        yield from rendered(helps[name])
        rows = (
            [_spelling(parameter), *_default_and_help(parameter)] for parameter in command.params
        )
        yield table(["argument or option", "default", "meaning"], rows)


def _is_argument(parameter):
    return parameter.param_type_name == "argument"


def _placeholder(parameter):
    if _is_argument(parameter):
        return parameter.metavar or parameter.name.upper() + "..." * (parameter.nargs == -1)
    kind = parameter.type_descriptor.annotation
    kind = next(iter(get_args(kind)), kind)  # of a list, its items
    return parameter.metavar or {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT")


def _usage(name, parameters):
    words = [name]
    for parameter in sorted(parameters, key=_is_argument, reverse=True):
        if _is_argument(parameter):
            words.append(("{}" if parameter.required else "[{}]").format(_placeholder(parameter)))
        elif parameter.required:
            words.append(f"{parameter.opts[0]} {_placeholder(parameter)}")
    optional = any(not (each.required or _is_argument(each)) for each in parameters)
    return " ".join(words + ["[OPTIONS]"] * optional)


def _spelling(parameter):
    if _is_argument(parameter):
        return code(_placeholder(parameter))
    if parameter.is_flag:
        return ", ".join(map(code, parameter.opts + parameter.secondary_opts))
    return code(f"{parameter.opts[0]} {_placeholder(parameter)}")


def _default_and_help(parameter):
    text, default = parameter.help or "", parameter.default
    if stated := re.search(r" (?:Default: ([^ ]+)\.|\\?\[default: (.+)\])$", text):
        text, default = text[: stated.start()], stated[1] or stated[2]
    if parameter.required:
        shown = "required"
    elif getattr(parameter, "is_flag", False):
        shown = {"True": "on", "False": "off"}.get(str(default), "")
    else:
        shown = inline(default) if " " in str(default) else value(default)
    return shown, inline(text)
