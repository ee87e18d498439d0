"""The further analyses that an audit can be asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from veilcam.audit._intervals import mean_curves, mean_figures
from veilcam.audit.analyses import _checks as checks
from veilcam.audit.analyses._context import Context
from veilcam.audit.analyses._linking import linking
from veilcam.audit.analyses._probes import probes
from veilcam.audit.analyses._repeated import repeated
from veilcam.core.errors import InputError
from veilcam.formats import Analysis

# Each returns None where it does not apply; beside it stands what it needs.
ANALYSES: dict[str, tuple[Callable[[Context], Analysis | None], str]] = {
    "protocols": (checks.protocols, ""),
    "probes": (probes, ""),
    "residualised": (checks.residualised, "a surface of pictures, or --nuisance columns"),
    "pca": (checks.pca, "a surface of more than two numbers"),
    "repeated": (repeated, "rows of each person in two folds"),
    "linking": (linking, "at least four people, each in two groups"),
    "keys": (checks.keys, "a simulated optic, or --enrol-on"),
}
# Their figures are balanced accuracies, like the finding's. Linking and keys count as risks.
_NAMING = ("protocols", "probes", "residualised", "pca")
_NOT_OF_SURFACE = ("random split (inflated)", "nuisance alone")


def chosen_analyses(names: str | Iterable[str]) -> list[str]:
    asked = {names} if isinstance(names, str) else set(names)
    if unknown := asked - {"all", *ANALYSES}:
        raise InputError(
            f"analysis {min(unknown)!r} is unknown. Use all, or any of {', '.join(ANALYSES)}."
        )
    return [name for name in ANALYSES if {name, "all"} & asked]


def averaged(versions: Sequence[Analysis]) -> Analysis:
    """One analysis from those of each model behind a surface."""
    update = {
        "figures": mean_figures([version.figures for version in versions]),
        "curves": mean_curves([version.curves for version in versions]),
    }
    return versions[0].model_copy(update=update)


def over_the_limit(analyses: Mapping[str, Analysis], limit: float, surface: str) -> Iterator[str]:
    """Yield a note for each analysis of `surface` that names people more often than `limit`."""
    for name, analysis in analyses.items():
        figures = analysis.figures.items() if name in _NAMING else ()
        clearly = any(
            figure.interval[0] > limit for label, figure in figures if label not in _NOT_OF_SURFACE
        )
        if clearly or analysis.releases_to_limit:
            yield f"The {name} analysis of {surface} is over the limit."
