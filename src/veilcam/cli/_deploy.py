"""Commands that make a model ready for `watch`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    list[str] | None,
    Option(metavar="EVENT=LABELS", help="Such as fight=kick,punch or none=near-fall. Repeat it."),
]
SettingsFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The TOML file of watch, whose model, zones and rules apply."),
]
CameraName = Annotated[
    str | None, Option(metavar="NAME", help="Which of its cameras, if it has several.")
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
    settings: SettingsFile = None,
    camera: CameraName = None,
    model: LiveFolder = None,
    simulate: SimulatedOptic = None,
    label: Labels = None,
    as_json: Json = False,
) -> None:
    """Count the events that watch catches in labelled recordings, and its false alarms."""
    scores = veilcam.score_model(
        data,
        settings=settings,
        camera=camera,
        model=model,
        simulate=simulate,
        labels=pairs("--label", label),
    )
    if as_json:
        print(scores.model_dump_json(indent=2))
    else:
        from veilcam.report import print_live_scores

        print_live_scores(scores)


def tune(
    data: Annotated[
        str,
        Argument(
            help="Labelled recordings; unlabelled ones of ordinary life, with no fall; or the "
            "settings file or camera of watch, for the alarms that were marked as false."
        ),
    ],
    out: Out,
    settings: SettingsFile = None,
    camera: CameraName = None,
    hours: Annotated[
        float | None, Option(help="Watch the camera for so long, as ordinary life.")
    ] = None,
    model: LiveFolder = None,
    simulate: SimulatedOptic = None,
    label: Labels = None,
    steps: Annotated[int | None, Option(help="Of training. [default: 300]")] = None,
    episodes: Annotated[int | None, Option(help="Rendered ones to mix in. [default: 400]")] = None,
    as_json: Json = False,
) -> None:
    """Adapt a model to your room, and keep the change only if it scores better."""
    options = given(settings=settings, camera=camera, hours=hours, model=model, simulate=simulate)
    options |= given(steps=steps, episodes=episodes)
    tuning = veilcam.tune_model(data, out=out, labels=pairs("--label", label), **options).tuned[-1]
    if as_json:
        print(tuning.model_dump_json(indent=2))
    else:
        from veilcam.report import print_tuning

        print_tuning(tuning)
        print(out)


def starter(
    out: Out,
    motions: Annotated[
        list[Path] | None,
        Option(help="A BVH file, or a folder of them, for the mannequins to perform; repeatable."),
    ] = None,
    episodes: Annotated[int | None, Option(help="To render. [default: 12000]")] = None,
    steps: Annotated[int | None, Option(help="Of training. [default: 9000]")] = None,
    seed: Seed = None,
) -> None:
    """Train the starter model again, on rendered scenes alone."""
    options = given(motions=motions, episodes=episodes, steps=steps, seed=seed)
    veilcam.train_starter(out=out, **options)
    print(out)
