"""Commands that use a trained model."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import Data, Json, ModelFolder, Simulate


def predict(
    model: ModelFolder,
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Recordings to label.")],
    simulate: Simulate = False,
    as_json: Json = False,
) -> None:
    """Label recordings with a model."""
    for one in veilcam.predict(model, inputs, simulate=simulate):
        line = {"path": one.path, "label": one.label, "score": one.score}
        print(json.dumps(line) if as_json else f"{one.path}\t{one.label}\t{one.score:.3f}")


def tap(
    model: ModelFolder,
    data: Data,
    surface: Annotated[str, Option(help="sensor, residual, embedding, scores or label.")],
    out: Annotated[Path, Option(metavar="FILE.npy", help="Gets a row for each row of DATA.")],
    simulate: Simulate = False,
) -> None:
    """Write out what one stage of a model discloses."""
    veilcam.tap(model, data, surface, out, simulate=simulate)
    print(out)
