"""Commands that use a trained model."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import Data, Json, ModelFolder, Simulate
from veilcam.core.errors import printable

AllowSharp = Annotated[
    bool,
    Option("--allow-sharp", help="The input is from the covered camera, though it looks clear."),
]


def predict(
    model: ModelFolder,
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Recordings to label.")],
    simulate: Simulate = False,
    allow_sharp: AllowSharp = False,
    as_json: Json = False,
    labels: Annotated[
        str | None,
        Option(metavar='"A,B"', help="For mspnet: choose among these, trained on or not."),
    ] = None,
    policy: Annotated[
        bool, Option("--policy", help="Print only what the model's output policy publishes.")
    ] = False,
) -> None:
    """Label recordings, or estimate gaze, with a model."""
    found = veilcam.predict(
        model, inputs, simulate=simulate, allow_sharp=allow_sharp, labels=labels, policy=policy
    )
    for prediction in found:
        line = {"path": prediction.path, "label": prediction.label, "score": prediction.score}
        figures = [] if prediction.score is None else [f"{prediction.score:.3f}"]
        if prediction.yaw is not None:
            line |= {"yaw": prediction.yaw, "pitch": prediction.pitch}
            figures = [f"{prediction.yaw:.1f}", f"{prediction.pitch:.1f}"]
        print(
            json.dumps(line)
            if as_json
            else "\t".join([prediction.path, prediction.label, *figures])
        )


def ask(
    model: ModelFolder,
    source: Annotated[str, Argument(metavar="INPUT", help="A still, a clip, or readings.")],
    question: Annotated[
        str, Argument(help="anomaly, count, scene or activity; or any question in words.")
    ],
    simulate: Simulate = False,
    allow_sharp: AllowSharp = False,
    as_json: Json = False,
) -> None:
    """Put a question to a model of the describe task."""
    reply = veilcam.ask(model, source, question, simulate=simulate, allow_sharp=allow_sharp)
    if as_json:
        print(json.dumps({"path": printable(source), **asdict(reply)}))
    elif reply.probability is None:
        print(reply.text)
    else:
        print(f"{reply.text} (probability of an anomaly: {reply.probability:.3f})")


def tap(
    model: ModelFolder,
    data: Data,
    surface: Annotated[str, Option(help="Such as sensor, embedding, released or label.")],
    out: Annotated[Path, Option(metavar="FILE.npy", help="Gets a row for each row of DATA.")],
    simulate: Simulate = False,
    allow_sharp: AllowSharp = False,
) -> None:
    """Write out what one stage of a model discloses."""
    veilcam.tap(model, data, surface, out=out, simulate=simulate, allow_sharp=allow_sharp)
    print(out)
