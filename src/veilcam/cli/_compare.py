"""Several studies side by side."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import Json


def compare(
    studies: Annotated[
        list[Path],
        Argument(
            metavar="DIR...", help="Output folders of study or harden, or their results.json."
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Gets a page, tables, a figure and JSON.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set studies side by side, with paired differences and the spread over seeds."""
    from veilcam.report import print_comparison

    compared = veilcam.compare_results(studies, out=out)
    if as_json:
        print(compared.model_dump_json())
    else:
        print_comparison(compared.tables().values())
