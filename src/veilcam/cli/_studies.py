"""Commands that train and measure."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import veilcam
from veilcam.cli._action_options import with_action_options
from veilcam.cli._arguments import (
    SPEC_HELP,
    Analyses,
    Data,
    MaxAdvantage,
    Nuisance,
    Pretrained,
    Protocol,
    Seed,
    Spec,
    Task,
    given,
)

if TYPE_CHECKING:
    from veilcam.formats import Results

_ACTION_MODELS = (
    "mspnet-small, mspnet, live-small, tsn, tsm, r3d, mvit, swin, timesformer or videomae."
)

Out = Annotated[Path, Option(metavar="DIR", help="Gets results.json, report.html and models/.")]
Model = Annotated[
    str | None,
    Option(
        help=f"{_ACTION_MODELS} For gaze, gaze-small or gaze-vit-tiny. "
        "For describe, smolvlm-256m or qwen3-vl-8b."
    ),
]
Steps = Annotated[int | None, Option(help="Training steps. [default: grows with the data]")]
Folds = Annotated[int | None, Option(help="Folds of held-out people. [default: 3]")]
Window = Annotated[float | None, Option(help="Seconds seen at once. [default: from the clips]")]
Step = Annotated[float | None, Option(help="Seconds between subtracted frames. [default: 0.133]")]
Mirror = Annotated[bool | None, Option(help="Left and right mean the same. [default: yes]")]
EncoderSeeds = Annotated[int | None, Option(help="Models audited per fold. [default: 1]")]
Size = Annotated[int | None, Option(help="Longest side, for identity and describe. [default: 128]")]
Backbone = Annotated[
    str | None,
    Option(metavar="NAME", help="Other pretrained weights for the model: a name or a folder."),
]
MinAccuracy = Annotated[float | None, Option(help="What is useful. [default: 0.65]")]
MaxDegrees = Annotated[float | None, Option(help="The same for gaze. [default: 10]")]
ShowClear = Annotated[
    bool | None, Option(help="Show your own frames in the report, not a rendered scene.")
]
Workers = Annotated[
    int | None,
    Option(help="Processes that share the work. [default: one a core for a small model]"),
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Share the work over this Ray cluster.")]
Abnormal = Annotated[
    list[str] | None, Option(metavar="LABEL", help="For describe: an abnormal label. Repeat it.")
]


def demo(out: Out = Path("veilcam-demo")) -> None:
    """Run a whole study on rendered scenes, with no download."""
    print_results(veilcam.demo(out), out)


@with_action_options
def study(
    data: Annotated[Path, Argument(help="Labelled recordings, or a study file (.toml).")],
    out: Out,
    optic: Annotated[
        list[str] | None, Option(metavar="SPEC", help=f"{SPEC_HELP} Repeat it.")
    ] = None,
    dataset: Annotated[Path | None, Option(help="The data for a study file.")] = None,
    task: Task = None,
    model: Model = None,
    seed: Seed = None,
    steps: Steps = None,
    folds: Folds = None,
    window_s: Window = None,
    step_s: Step = None,
    mirror: Mirror = None,
    min_accuracy: MinAccuracy = None,
    max_advantage: MaxAdvantage = None,
    protocol: Protocol = None,
    pretrained: Pretrained = None,
    max_degrees: MaxDegrees = None,
    analyses: Analyses = None,
    nuisance: Nuisance = None,
    encoder_seeds: EncoderSeeds = None,
    show_clear: ShowClear = None,
    attacks: Annotated[bool | None, Option(help="Run every reconstruction attack.")] = None,
    attack: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Run only this one, such as tv. Repeat it.")
    ] = None,
    faces: Annotated[
        str | None, Option(metavar="NAME", help="A face recogniser: dlib, or an ONNX model.")
    ] = None,
    size: Size = None,
    gallery: Annotated[
        list[int] | None,
        Option(metavar="PEOPLE", help="For identity: enrol one picture of so many. Repeat it."),
    ] = None,
    backbone: Backbone = None,
    abnormal: Abnormal = None,
    workers: Workers = None,
    ray: Ray = None,
    **action: Any,
) -> None:
    """Compare optics: how well the task is done, and who can still be identified.

    Run the same command again to resume.
    """
    options = given(task=task, model=model, seed=seed, steps=steps, folds=folds, mirror=mirror)
    options |= given(window_s=window_s, step_s=step_s, pretrained=pretrained, show_clear=show_clear)
    options |= given(min_accuracy=min_accuracy, max_degrees=max_degrees, protocol=protocol)
    options |= given(max_advantage=max_advantage, analyses=analyses, nuisance=nuisance)
    options |= given(encoder_seeds=encoder_seeds, attacks=attack or attacks, faces=faces, size=size)
    options |= given(galleries=gallery or None, backbone=backbone, abnormal=abnormal or None)
    options |= given(workers=workers, ray=ray, **action)
    print_results(veilcam.run_study(data, optic or (), out=out, dataset=dataset, **options), out)


@with_action_options
def train(
    data: Data,
    optic: Spec,
    out: Annotated[Path, Option(metavar="MODEL", help="The model's folder.")],
    measure: Annotated[bool, Option(help="Also measure utility and leakage on folds.")] = True,
    task: Task = None,
    model: Model = None,
    seed: Seed = None,
    steps: Steps = None,
    folds: Folds = None,
    window_s: Window = None,
    step_s: Step = None,
    mirror: Mirror = None,
    max_advantage: MaxAdvantage = None,
    protocol: Protocol = None,
    pretrained: Pretrained = None,
    size: Size = None,
    backbone: Backbone = None,
    abnormal: Abnormal = None,
    **action: Any,
) -> None:
    """Train a model for one optic."""
    from veilcam.report import print_leakage, print_utility
    from veilcam.training import launched_team

    options = given(task=task, model=model, seed=seed, steps=steps, folds=folds, mirror=mirror)
    options |= given(
        window_s=window_s, step_s=step_s, pretrained=pretrained, max_advantage=max_advantage
    )
    options |= given(protocol=protocol, size=size, backbone=backbone, abnormal=abnormal or None)
    options |= given(**action)
    settings = veilcam.train(data, optic, out=out, measure=measure, **options)
    if not launched_team().leads:
        return
    if settings.utility:
        print_utility(settings.utility)
        print_leakage(settings.leakage)
    print(f"Model: {out}")


@with_action_options
def table(
    number: Annotated[str, Argument(help="III to XII, or 3 to 12.")],
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="Gets table-N.json, .csv, .md and .tex.")],
    optic: Annotated[
        str | None,
        Option(metavar="SPEC", help="Such as captured, for P3AR. [default: film:layers=10]"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME[:BACKBONE]", help=f"{_ACTION_MODELS} Repeat it in III, IV and VI."),
    ] = None,
    clear: Annotated[
        Path | None, Option(metavar="DATA", help="For III, V and VI: the footage before capture.")
    ] = None,
    seed: Seed = None,
    steps: Steps = None,
    folds: Folds = None,
    window_s: Window = None,
    step_s: Step = None,
    mirror: Mirror = None,
    protocol: Protocol = None,
    pretrained: Pretrained = None,
    **action: Any,
) -> None:
    """Measure a table of the paper "Lens Privacy Sealing" on your data.

    Run the same command again to resume. Most tables that share --out share their models.
    """
    from veilcam.report import as_markdown

    options = given(optic=optic, models=model, clear=clear, seed=seed, steps=steps, folds=folds)
    options |= given(window_s=window_s, step_s=step_s, mirror=mirror, protocol=protocol)
    options |= given(pretrained=pretrained, **action)
    print(as_markdown(veilcam.run_table(number, data, out=out, **options)), end="")


def print_results(results: "Results", out: Path) -> None:
    from veilcam.report import print_study

    print_study(results)
    print(f"\nReport: {out / 'report.html'}")
