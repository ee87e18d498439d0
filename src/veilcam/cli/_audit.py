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
    inputs: Annotated[
        Path | None,
        Option(metavar="IMAGES", help="What FEATURES came from: a .npy, a table or a folder."),
    ] = None,
    similar: Annotated[
        Path | None, Option(metavar="FILE", help="The features of similar inputs, row for row.")
    ] = None,
    show_clear: Annotated[
        bool, Option("--show-clear", help="Show a few inputs in the report, and the same rebuilt.")
    ] = False,
    **options: Any,
) -> None:
    """Measure whether embeddings, pictures, sequences or tokens identify people."""
    from veilcam.report import print_audit

    options |= {"enrol_on": enrol_on, "inputs": inputs, "similar": similar}
    options |= {"out": out, "show_clear": show_clear}
    results = veilcam.audit_features(features, labels, parents=_parents(parent or []), **options)
    if as_json:
        stored = results.model_dump(mode="json")
        leakage, risks = stored["leakage"], stored["record_risks"]
        found = {name: leakage.get(name, {}) | risks.get(name, {}) for name in leakage | risks}
        print(json.dumps(next(iter(found.values())) if len(found) == 1 else found))
    else:
        print_audit(results)
    if fail_on and results.verdict in ("leaks", fail_on.value):
        raise Exit(1)


def _parents(pairs: list[str]) -> dict[str, str]:
    parents = {}
    for pair in pairs:
        child, equals, parent = pair.partition("=")
        if not equals or child in parents:
            raise veilcam.InputError(f"--parent {pair}: write CHILD=PARENT, once for each child.")
        parents[child] = parent
    return parents
