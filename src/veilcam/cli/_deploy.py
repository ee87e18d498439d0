"""Commands that make a model ready for `watch`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import veilcam
from veilcam.cli._arguments import (
    Data,
    Json,
    LiveFolder,
    ModelFolder,
    Seed,
    Simulate,
    SimulatedOptic,
    given,
    pairs,
)

Out = Annotated[Path, Option(metavar="DIR", help="Gets the model that watch runs.")]
Labels = Annotated[
    list[str] | None, Option(metavar="EVENT=LABELS", help="Such as fight=kick,punch. Repeat it.")
]


def export(
    model: ModelFolder,
    out: Out,
    calibrate: Annotated[
        Path | None, Option(metavar="DATA", help="Fit its scores to footage it was not trained on.")
    ] = None,
    simulate: Simulate = False,
) -> None:
    """Turn a model into ONNX, to watch with where there is no torch."""
    settings = veilcam.export_model(model, out=out, calibrate=calibrate, simulate=simulate)
    alarms = [name for name, signal in settings.events.items() if signal.rule.alarm]
    print(f"Its alarms: {', '.join(alarms) or 'none'}.", file=sys.stderr)
    print(out)


def score(
    data: Data,
    model: LiveFolder = None,
    simulate: SimulatedOptic = None,
    label: Labels = None,
    as_json: Json = False,
) -> None:
    """Count the events that watch catches in labelled recordings, and its false alarms."""
    scores = veilcam.score_model(
        data, model=model, simulate=simulate, labels=pairs("--label", label)
    )
    if as_json:
        print(scores.model_dump_json(indent=2))
    else:
        from veilcam.report import print_live_scores

        print_live_scores(scores)


def tune(
    data: Data,
    out: Out,
    model: LiveFolder = None,
    simulate: SimulatedOptic = None,
    label: Labels = None,
    steps: Annotated[int | None, Option(help="Of training. [default: 300]")] = None,
    episodes: Annotated[int | None, Option(help="Rendered ones to mix in. [default: 400]")] = None,
) -> None:
    """Adapt the starter model to a few clips of your own."""
    options = given(model=model, simulate=simulate, steps=steps, episodes=episodes)
    veilcam.tune_model(data, out=out, labels=pairs("--label", label), **options)
    print(out)


def starter(
    out: Out,
    episodes: Annotated[int | None, Option(help="To render. [default: 6000]")] = None,
    steps: Annotated[int | None, Option(help="Of training. [default: 10000]")] = None,
    seed: Seed = None,
) -> None:
    """Train the starter model again, on rendered scenes alone."""
    veilcam.train_starter(out=out, **given(episodes=episodes, steps=steps, seed=seed))
    print(out)
