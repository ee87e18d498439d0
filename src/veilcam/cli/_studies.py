"""Commands that train and measure."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import SPEC_HELP, Data, Seed, Spec, given

if TYPE_CHECKING:
    from veilcam.formats import Results

Out = Annotated[Path, Option(metavar="DIR", help="Gets results.json, report.html and models/.")]
Task = Annotated[str | None, Option(help="[default: action]")]
Model = Annotated[str | None, Option(help="[default: mspnet-small]")]
Steps = Annotated[int | None, Option(help="Training steps. [default: grows with the data]")]
Folds = Annotated[int | None, Option(help="Folds of held-out people. [default: 3]")]
Window = Annotated[float | None, Option(help="Seconds seen at once. [default: from the clips]")]
Step = Annotated[float | None, Option(help="Seconds between subtracted frames. [default: 0.133]")]
Mirror = Annotated[bool | None, Option(help="Left and right mean the same. [default: yes]")]
MaxAdvantage = Annotated[float | None, Option(help="The limit on leakage. [default: 0.15]")]
Resnet = Annotated[bool | None, Option(help="Download the ResNet-18 attacker. [default: yes]")]


def demo(out: Out = Path("veilcam-demo")) -> None:
    """Run a whole study on rendered scenes, with no download."""
    _print_results(veilcam.demo(out), out)


def study(
    data: Annotated[Path, Argument(help="Labelled recordings, or a study file (.toml).")],
    out: Out,
    optic: Annotated[
        list[str] | None, Option(metavar="SPEC", help=f"{SPEC_HELP} Repeat it.")
    ] = None,
    task: Task = None,
    model: Model = None,
    seed: Seed = None,
    steps: Steps = None,
    folds: Folds = None,
    window_s: Window = None,
    step_s: Step = None,
    mirror: Mirror = None,
    min_accuracy: Annotated[float | None, Option(help="What is useful. [default: 0.65]")] = None,
    max_advantage: MaxAdvantage = None,
    resnet: Resnet = None,
    show_clear: Annotated[bool | None, Option(help="Put clear frames in the report.")] = None,
) -> None:
    """Compare optics: how well the task is done, and who can still be identified.

    Run the same command again to resume.
    """
    options = given(task=task, model=model, seed=seed, steps=steps, folds=folds, mirror=mirror)
    options |= given(window_s=window_s, step_s=step_s, resnet=resnet, show_clear=show_clear)
    options |= given(min_accuracy=min_accuracy, max_advantage=max_advantage)
    _print_results(veilcam.run_study(data, optic or (), out=out, **options), out)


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
    resnet: Resnet = None,
) -> None:
    """Train a model for one optic."""
    from veilcam.report import print_leakage

    options = given(task=task, model=model, seed=seed, steps=steps, folds=folds, mirror=mirror)
    options |= given(window_s=window_s, step_s=step_s, resnet=resnet, max_advantage=max_advantage)
    settings = veilcam.train(data, optic, out=out, measure=measure, **options)
    if utility := settings.utility:
        low, high = utility.interval
        print(f"Accuracy on held-out {utility.unit}: {utility.value:.0%} ({low:.0%} to {high:.0%})")
        print_leakage(settings.leakage)
    print(f"Model: {out}")


def _print_results(results: "Results", out: Path) -> None:
    from veilcam.report import print_study

    print_study(results)
    print(f"\nReport: {out / 'report.html'}")
