"""Commands that train and measure."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import veilcam
from veilcam.cli._arguments import SPEC_HELP, Data, Spec, given
from veilcam.cli._flags import with_flags
from veilcam.formats import HardenOptions
from veilcam.tasks import option_fields

if TYPE_CHECKING:
    from veilcam.formats import Results

Out = Annotated[Path, Option(metavar="DIR", help="Gets results.json, report.html and models/.")]
Workers = Annotated[
    int | None,
    Option(help="Processes that share the work. By default, one a core for a small model."),
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Share the work over this Ray cluster.")]


def demo(out: Out = Path("veilcam-demo")) -> None:
    """Run a whole study on rendered scenes, with no download."""
    _print_results(veilcam.demo(out), out)


@with_flags(option_fields("study"))
def study(
    data: Annotated[Path, Argument(help="Labelled recordings, or a study file (.toml).")],
    out: Out,
    optic: Annotated[
        list[str] | None, Option(metavar="SPEC", help=f"{SPEC_HELP} Repeatable.")
    ] = None,
    dataset: Annotated[Path | None, Option(help="The data for a study file.")] = None,
    workers: Workers = None,
    ray: Ray = None,
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run",
            help="Only check the input, estimate time, memory and disk, and say what the data "
            "can show.",
        ),
    ] = False,
    **options: Any,
) -> None:
    """Compare optics: how well the task is done, and who can still be identified.

    Run the same command again to resume.
    """
    options |= {"out": out, "dataset": dataset, "workers": workers, "ray": ray}
    if dry_run:
        from veilcam.report import print_plan

        print_plan(veilcam.run_study(data, optic or (), dry_run=True, **options))
    else:
        _print_results(veilcam.run_study(data, optic or (), **options), out)


@with_flags(HardenOptions.model_fields | option_fields("harden"))
def harden(
    data: Data, optic: Spec, out: Out, workers: Workers = None, ray: Ray = None, **options: Any
) -> None:
    """Learn a release encoder, an output policy and an optic that leak less.

    Run the same command again to resume.
    """
    results = veilcam.harden_camera(data, optic, out=out, workers=workers, ray=ray, **options)
    _print_results(results, out)


@with_flags(option_fields("train"))
def train(
    data: Data,
    optic: Spec,
    out: Annotated[Path, Option(metavar="MODEL", help="The model's folder.")],
    measure: Annotated[bool, Option(help="Also measure utility and leakage on folds.")] = True,
    **options: Any,
) -> None:
    """Train a model for one optic."""
    from veilcam.report import print_leakage, print_utility
    from veilcam.training import launched_process_group

    settings = veilcam.train(data, optic, out=out, measure=measure, **options)
    if not launched_process_group().is_main_process:
        return
    if settings.utility:
        print_utility(settings.utility, settings.task)
        print_leakage(settings.leakage)
    print(f"Model: {out}")


@with_flags(option_fields("table"))
def table(
    number: Annotated[str, Argument(help="III to XII, 3 to 12, or gaze.")],
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="Gets table-N.json, .csv, .md and .tex.")],
    optic: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="Such as captured, for P3AR. Default: film:layers=10; for gaze, diffuser.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME[:BACKBONE]", help="An action model. Repeatable in III, IV and VI."),
    ] = None,
    clear: Annotated[
        Path | None, Option(metavar="DATA", help="For III, V and VI: the footage before capture.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    **options: Any,
) -> None:
    """Measure a table of the paper "Lens Privacy Sealing" on your data.

    The table gaze gives the levels L0 to L6 of "Lensless Gaze Is Not Private by Default".
    Run the same command again to resume. Tables that share --out share their models.
    """
    from veilcam.report import as_markdown

    options |= given(optic=optic, models=model, clear=clear, workers=workers, ray=ray)
    print(as_markdown(veilcam.run_table(number, data, out=out, **options)), end="")


def _print_results(results: "Results", out: Path) -> None:
    from veilcam.report import print_study

    print_study(results)
    print(f"\nReport: {out / 'report.html'}")
