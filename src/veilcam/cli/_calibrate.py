"""Commands that measure a real camera."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import veilcam
from veilcam.cli._arguments import Json, Seed, Spec, given

calibrate = Typer(no_args_is_help=True, rich_markup_mode=None, help="Measure a real camera.")


@calibrate.command()
def targets(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new folder, or an earlier run's.")],
    width: Annotated[int | None, Option(help="The screen's, in pixels. [default: 1920]")] = None,
    height: Annotated[int | None, Option(help="The screen's, in pixels. [default: 1080]")] = None,
) -> None:
    """Write targets to show or print, and instructions."""
    print(veilcam.calibration_targets(directory, **given(width=width, height=height)))


@calibrate.command()
def measure(
    captures: Annotated[Path, Argument(help="A folder of captures, named after their targets.")],
    out: Annotated[Path, Option(metavar="PROFILE", help="A .json file; plots go beside it.")],
) -> None:
    """Measure blur, glare and transmittance, for --optic profile:file=PROFILE."""
    from veilcam.calibration import profile_lines

    print(*profile_lines(veilcam.calibrate(captures, out=out)), sep="\n")


@calibrate.command()
def patterns(
    optic: Spec,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or an earlier run's.")],
    pictures: Annotated[Path | None, Option(help="A folder or video: adds their subspace.")] = None,
    seed: Seed = None,
) -> None:
    """Diagnose a single-pixel camera's patterns: Gram matrix, singular values, isometry."""
    from veilcam.calibration import pattern_lines

    found = veilcam.diagnose_patterns(optic, out=out, **given(pictures=pictures, seed=seed))
    print(*pattern_lines(found), sep="\n")


@calibrate.command()
def compare(
    old: Annotated[Path, Argument(help="The audited profile, or a model trained with it.")],
    new: Annotated[Path, Argument(help="A later profile of the same camera.")],
    as_json: Json = False,
) -> None:
    """Report drift. Exit with 1 if the film has become clearer."""
    from veilcam.calibration import drift_lines

    drift = veilcam.compare_profiles(old, new)
    print(drift.model_dump_json() if as_json else "\n".join(drift_lines(drift)))
    if drift.clearer:
        raise Exit(1)
