"""The audit of somebody's features."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import veilcam
from veilcam.cli._arguments import Json
from veilcam.cli._flags import with_flags
from veilcam.formats import AuditOptions


class FailOn(StrEnum):
    LEAKS = "leaks"
    INCONCLUSIVE = "inconclusive"


@with_flags(AuditOptions.model_fields)
def audit(
    features: Annotated[Path, Argument(help="A .npy, .npz, CSV or Parquet file.")],
    labels: Annotated[Path, Option(metavar="TABLE", help="A row for each row of FEATURES.")],
    as_json: Json = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets a report and results.")] = None,
    fail_on: Annotated[
        FailOn | None, Option(help="Exit with 1 on this verdict or a worse.")
    ] = None,
    parent: Annotated[
        list[str] | None, Option(metavar="CHILD=PARENT", help="What a surface is computed from.")
    ] = None,
    enrol_on: Annotated[Path | None, Option(help="The same rows under another key.")] = None,
    **options: Any,
) -> None:
    """Measure whether embeddings, pictures, sequences or tokens identify people."""
    from veilcam.report import print_leakage

    options |= {"enrol_on": enrol_on, "out": out}
    results = veilcam.audit_features(features, labels, parents=_parents(parent or []), **options)
    if as_json:
        found = results.model_dump(mode="json")["leakage"]
        print(json.dumps(next(iter(found.values())) if len(found) == 1 else found))
    else:
        print_leakage(results.leakage)
    verdicts = {leak.verdict for leaks in results.leakage.values() for leak in leaks.values()}
    # What could not be measured is not shown to be within the limit either.
    verdicts |= {"inconclusive"} if results.not_measured else set()
    if fail_on and verdicts & {"leaks", fail_on.value}:
        raise Exit(1)


def _parents(pairs: list[str]) -> dict[str, str]:
    parents = {}
    for pair in pairs:
        child, equals, parent = pair.partition("=")
        if not equals or child in parents:
            raise veilcam.InputError(f"--parent {pair}: write CHILD=PARENT, once for each child.")
        parents[child] = parent
    return parents
