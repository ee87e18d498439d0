"""The program's entry point, and how it reports trouble."""

import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Annotated

import typer

from veilcam.cli import (
    _audit,
    _calibrate,
    _compare,
    _deploy,
    _footage,
    _list,
    _models,
    _replay,
    _studies,
    _watch,
)
from veilcam.cli._signals import unwinding_on_signals
from veilcam.core.cache_folder import keep_library_caches_together
from veilcam.core.errors import InputError, InputWarning

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    _studies.demo,
    _studies.study,
    _compare.compare,
    _audit.audit,
    _studies.harden,
    _watch.watch,
    _list.list_,
    _studies.train,
    _studies.table,
    _models.predict,
    _models.ask,
    _models.tap,
    _deploy.export,
    _deploy.score,
    _deploy.tune,
    _deploy.starter,
    _footage.simulate,
    _footage.reconstruct,
    _footage.data,
    _footage.synth,
    _footage.cache,
):
    app.command(
        command.__name__.rstrip("_"),
        short_help=str(command.__doc__).partition("\n")[0],  # or else it is cut off
        context_settings={"allow_extra_args": command is _watch.watch},
    )(command)
app.add_typer(_calibrate.calibrate, name="calibrate")
app.add_typer(_replay.replay, name="replay")


def _print_version(asked: bool) -> None:
    if asked:
        print(version("veilcam"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate privacy optics, recognise actions through them, and audit what still leaks."""


def main(arguments: Sequence[str] | None = None) -> None:
    keep_library_caches_together()
    say_once = cache(lambda message: print(f"warning: {message}", file=sys.stderr))
    with unwinding_on_signals(), warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: say_once(str(message))
        try:
            app(arguments, prog_name="veilcam")
        except (InputError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
