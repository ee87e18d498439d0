"""`compare`: read several studies, set them side by side, and write the output."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from veilcam.core.errors import InputError, printable
from veilcam.outputs import Output, described_by
from veilcam.report import EXPORT_FOLDERS, linked_exports
from veilcam.results._load import load_results
from veilcam.results._study import StudyResults
from veilcam.results.comparing._differences import differences_between
from veilcam.results.comparing._repeats import grouped
from veilcam.results.comparing._results import COMPARISON, PAGE, ComparisonResults

StudyLike = str | Path | StudyResults


def compare_results(
    studies: Iterable[StudyLike] | Mapping[str, StudyLike], *, out: str | Path | None = None
) -> ComparisonResults:
    """Set studies side by side, with paired differences where they tested the same recordings.

    A setting is compared with the one of the same name in each earlier study, or else with all of
    that study's settings. Recordings are matched by content, so a copy that was encoded again does
    not match. A paired difference has Student's interval over the people of the shared recordings.
    Without private-predictions.json, Newcombe's method combines the two intervals instead.

    Runs that differ only in their seed are repeats, and give a mean and a spread. Their interval
    counts people, so a note asks for more seeds if a difference is less than twice its standard
    error over the seeds.

    Args:
        studies: Output folders of `study` or `harden`, their results.json, or their results. Each
            is named after its folder, unless a dict names them. Each is compared with those
            before it.
        out: A folder of its own, which gets comparison.json, a page, the tables and a figure.
            They name no person or clip, but they do hold the studies' names.

    Returns:
        What comparison.json holds, with the methods of other results.

    >>> compare_results(["film/", "blur/"]).differences_frame()  # doctest: +SKIP
    """
    if isinstance(studies, StudyLike):
        studies = [studies]
    runs = list(map(_study, studies.values() if isinstance(studies, Mapping) else studies))
    if not runs:
        raise InputError("No study was given. Name the output folders of those to compare.")
    names = list(map(str, studies)) if isinstance(studies, Mapping) else _names(runs)
    groups, notes = grouped(list(zip(map(printable, names), runs, strict=True)))
    compared = ComparisonResults(
        studies=[group.summary() for group in groups],
        differences=differences_between(groups),
        notes=notes,
    )
    if out is not None:
        folder, inputs = Path(out), [run.file for run in runs if run.file]
        names, exports = [COMPARISON, PAGE, *EXPORT_FOLDERS], linked_exports(folder / PAGE)
        recognise = described_by(folder / COMPARISON, ComparisonResults, PAGE, *exports)
        output = Output.folder(folder, "compare", names, inputs=inputs, recognise=recognise)
        with output.writing() as draft:
            compared.write(draft)
    return compared


def _study(given: StudyLike) -> StudyResults:
    results = load_results(given) if isinstance(given, str | Path) else given
    if not isinstance(results, StudyResults):
        where = given if isinstance(given, str | Path) else type(given).__name__
        raise InputError(
            f"{where}: holds no study, and only the results of study, demo and harden can be "
            "compared. To set audits or tables side by side, join their frames from "
            "veilcam.load_results(PATH).to_frame()."
        )
    return results


def _names(runs: Sequence[StudyResults]) -> list[str]:
    """The shortest end of each path that no other has, since the rest may name a user."""
    paths = [
        (run.file.parent if run.file.name == "results.json" else run.file).parts[1:]
        if run.file
        else (f"study {number}",)
        for number, run in enumerate(runs, 1)
    ]

    def shortest(path: tuple[str, ...]) -> tuple[str, ...]:
        ends = (path[-count:] for count in range(1, len(path)))
        others = set(paths) - {path}
        return next((end for end in ends if all(end != o[-len(end) :] for o in others)), path)

    return ["/".join(shortest(path)) or "study" for path in paths]
