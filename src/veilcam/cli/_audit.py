"""The audit of somebody's features or model."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import veilcam
from veilcam.cli._arguments import Json
from veilcam.cli._flags import with_flags
from veilcam.formats import AuditOptions

_MODELS = "A model is an .onnx file, a model's folder, or --model NAME."
_FEATURE_SUFFIXES = (".npy", ".npz", ".csv", ".tsv", ".txt", ".parquet", ".pq")


class FailOn(StrEnum):
    LEAKS = "leaks"
    INCONCLUSIVE = "inconclusive"


@with_flags(AuditOptions.fields_for("audit"))
def audit(
    features: Annotated[
        Path | None,
        Argument(help="A .npy, .npz, CSV or Parquet file; or an .onnx file or a model's folder."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="TABLE", help="A row for each row of features or each input.")
    ] = None,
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
        Option(
            metavar="IMAGES",
            help="What FEATURES came from, or what the model is run on: a .npy, a table or a "
            "folder. For a model, the default is the labels' `path` column.",
        ),
    ] = None,
    similar: Annotated[
        Path | None, Option(metavar="FILE", help="The features of similar inputs, row for row.")
    ] = None,
    show_clear: Annotated[
        bool, Option("--show-clear", help="Show a few inputs in the report, and the same rebuilt.")
    ] = False,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="A timm or Hugging Face model to run, in place of FEATURES."),
    ] = None,
    layer: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A layer to audit, not the model's outputs. Repeatable."),
    ] = None,
    list_layers: Annotated[
        bool, Option("--list-layers", help="Print the names of the model's layers, and stop.")
    ] = False,
    scale: Annotated[
        float | None,
        Option(help="Images reach the model as (pixel * scale - mean) / std, with pixels in 0..1."),
    ] = None,
    mean: Annotated[
        str | None, Option(metavar="M[,M,M]", help="In the order of --channels. Default: 0.")
    ] = None,
    std: Annotated[
        str | None, Option(metavar="S[,S,S]", help="In the order of --channels. Default: 1.")
    ] = None,
    channels: Annotated[
        str | None, Option(metavar="rgb|bgr|grey", help="What the model expects. Default: rgb.")
    ] = None,
    layout: Annotated[
        str | None, Option(metavar="nchw|nhwc", help="If the model does not tell. Default: nchw.")
    ] = None,
    size: Annotated[
        str | None, Option(metavar="HxW", help="If the model does not tell. Default: the image's.")
    ] = None,
    **options: Any,
) -> None:
    """Measure whether embeddings, pictures, tokens or a model's layers identify people."""
    stated = {"scale": scale, "mean": mean, "std": std}
    stated |= {"channels": channels, "layout": layout, "size": size}
    stated = {name: value for name, value in stated.items() if value is not None}
    to_run = _model(features, model)
    if to_run is None and (stated or layer or list_layers):
        flag = next(iter(stated), "layer" if layer else "list-layers")
        raise veilcam.InputError(f"{features}: is no model, so --{flag} does not apply. {_MODELS}")
    if to_run is not None and list_layers:
        print(*veilcam.list_layers(to_run), sep="\n")
        return
    if labels is None:
        raise veilcam.InputError("--labels is missing. Name a table of who is in each row.")
    from veilcam.report import print_audit

    options |= {"enrol_on": enrol_on, "inputs": inputs, "similar": similar, "labels": labels}
    options |= {"out": out, "show_clear": show_clear, "parents": _parents(parent or [])}
    if to_run is None:
        assert features is not None
        results = veilcam.audit_features(features, **options)
    else:
        results = veilcam.audit_module(to_run, layers=layer or (), preprocessing=stated, **options)
    if as_json:
        stored = results.model_dump(mode="json")
        leakage, risks = stored["leakage"], stored["record_risks"]
        found = {name: leakage.get(name, {}) | risks.get(name, {}) for name in leakage | risks}
        print(json.dumps(next(iter(found.values())) if len(found) == 1 else found))
    else:
        print_audit(results)
    if fail_on and results.verdict in ("leaks", fail_on.value):
        raise Exit(1)


def _model(path: Path | None, name: str | None) -> Path | str | None:
    """Return the model to run, if any. Only `--model` may go to a hub, so that no typo does."""
    if (path is None) == (name is None):
        raise veilcam.InputError(f"Name either a file of features or one model. {_MODELS}")
    if path is None:
        return name
    if path.suffix.lower() == ".onnx" or (path / "config.json").is_file():
        return path
    if not path.exists() and path.suffix.lower() not in _FEATURE_SUFFIXES:
        raise veilcam.InputError(
            f"{path}: no such file. Check the path or, if it names a model, write --model {path}."
        )
    return None


def _parents(pairs: list[str]) -> dict[str, str]:
    parents = {}
    for pair in pairs:
        child, equals, parent = pair.partition("=")
        if not equals or child in parents:
            raise veilcam.InputError(f"--parent {pair}: write CHILD=PARENT, once for each child.")
        parents[child] = parent
    return parents
