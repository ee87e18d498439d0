"""The further analyses that an audit can be asked for."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from veilcam.audit.analyses import _checks as checks
from veilcam.audit.analyses._context import Context
from veilcam.audit.analyses._linking import linking
from veilcam.audit.analyses._repeated import repeated
from veilcam.core.errors import InputError
from veilcam.formats import Analysis, Estimate

# Each returns None where it does not apply; beside it stands what it needs.
ANALYSES: dict[str, tuple[Callable[[Context], Analysis | None], str]] = {
    "protocols": (checks.protocols, ""),
    "probes": (checks.probes, ""),
    "residualised": (checks.residualised, "a surface of pictures, or --nuisance columns"),
    "pca": (checks.pca, "a surface of more than two numbers"),
    "repeated": (repeated, "rows of each person in two folds"),
    "linking": (linking, "at least four people, each in two groups"),
    "keys": (checks.keys, "a simulated optic, or --enrol-on"),
}


def chosen_analyses(names: str | Iterable[str]) -> list[str]:
    asked = {names} if isinstance(names, str) else set(names)
    if unknown := asked - {"all", *ANALYSES}:
        raise InputError(
            f"analysis {min(unknown)!r} is unknown. Use all, or any of {', '.join(ANALYSES)}."
        )
    return [name for name in ANALYSES if {name, "all"} & asked]


def averaged(versions: Sequence[Analysis]) -> Analysis:
    """One analysis from those of each model behind a surface."""
    first = versions[0]
    figures = {}
    for name in first.figures:
        found = [version.figures[name] for version in versions if name in version.figures]
        value, low, high = np.mean([(figure.value, *figure.interval) for figure in found], 0)
        figures[name] = Estimate(value=value, interval=(low, high))
    curves = {
        name: [
            (x, y) for x, y in np.mean([version.curves[name] for version in versions], 0).tolist()
        ]
        for name in first.curves
    }
    return first.model_copy(update={"figures": figures, "curves": curves})
