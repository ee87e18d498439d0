"""The command that lists what can be named."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument

import veilcam
from veilcam.cli._arguments import Json

_KINDS = ("optics", "models", "attackers", "methods")


def list_(
    kind: Annotated[str, Argument(metavar="KIND", help="optics, models, attackers or methods.")],
    name: Annotated[
        str,
        Argument(metavar="NAME", help="Show only this one. It may hold a *.", show_default=False),
    ] = "*",
    json: Json = False,
) -> None:
    """List the optics, models, attackers or reconstruction methods.

    Each comes with its parameters, their defaults and their meanings. Plugins are included.
    """
    if kind not in _KINDS:
        raise veilcam.InputError(f"{kind!r} cannot be listed. Use one of {', '.join(_KINDS)}.")
    with redirect_stdout(sys.stderr):  # a plugin may print when it is imported
        listing = getattr(veilcam, f"list_{kind}")(name)
    print(listing.to_json() if json else listing)
