"""The command that learns a camera which leaks less."""

from typing import Annotated

from typer import Option

import veilcam
from veilcam.cli._arguments import (
    Analyses,
    Data,
    MaxAdvantage,
    Pretrained,
    Protocol,
    Seed,
    Spec,
    given,
)
from veilcam.cli._studies import (
    Folds,
    MaxDegrees,
    MinAccuracy,
    Mirror,
    Model,
    Out,
    Ray,
    ShowClear,
    Step,
    Steps,
    Window,
    Workers,
    print_results,
)


def harden(
    data: Data,
    optic: Spec,
    out: Out,
    task: Annotated[str | None, Option(help="action or gaze. [default: action]")] = None,
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="A release encoder to try: code:width=8,levels=2,adversary=1, erasure or bdq. "
            "Repeat it. [default: several of them]",
        ),
    ] = None,
    max_cost: Annotated[
        float | None, Option(help="Utility that may be lost. [default: 0.05, or 1 degree]")
    ] = None,
    design: Annotated[
        list[str] | None,
        Option(
            metavar="KIND",
            help="An optic to design: mask, patterns, film or none. Repeat it. [default: mask]",
        ),
    ] = None,
    beside: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Another optic to compare. Repeat it.")
    ] = None,
    releases: Annotated[
        int | None, Option(help="Labels or tokens wanted from one visit. [default: 25]")
    ] = None,
    visit_s: Annotated[
        float | None, Option(help="Seconds that one person stays in view. [default: 300]")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help='Publish this label, and the rest as "other". Repeat it.'),
    ] = None,
    model: Model = None,
    seed: Seed = None,
    steps: Steps = None,
    folds: Folds = None,
    window_s: Window = None,
    step_s: Step = None,
    mirror: Mirror = None,
    min_accuracy: MinAccuracy = None,
    max_degrees: MaxDegrees = None,
    max_advantage: MaxAdvantage = None,
    protocol: Protocol = None,
    pretrained: Pretrained = None,
    analyses: Analyses = None,
    show_clear: ShowClear = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Learn a release encoder, an output policy and an optic that leak less.

    Run the same command again to resume.
    """
    options = given(task=task, encoders=encoder, max_cost=max_cost, design=design, beside=beside)
    options |= given(releases=releases, visit_s=visit_s, keep=keep, model=model, seed=seed)
    options |= given(steps=steps, folds=folds, window_s=window_s, step_s=step_s, mirror=mirror)
    options |= given(min_accuracy=min_accuracy, max_degrees=max_degrees, protocol=protocol)
    options |= given(max_advantage=max_advantage, pretrained=pretrained, analyses=analyses)
    options |= given(show_clear=show_clear, workers=workers, ray=ray)
    print_results(veilcam.harden_camera(data, optic, out=out, **options), out)
