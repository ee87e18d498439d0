"""Runs that differ only in their seed are repeats of one study."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.formats import (
    ComparedFigure,
    ComparedSetting,
    ComparedStudy,
    Estimate,
    Leak,
    MeanOverSeeds,
    Predictions,
    Results,
    Setting,
)
from veilcam.report import goal_of, provenance
from veilcam.results._predictions import IDENTITY
from veilcam.results._study import StudyResults

FIGURES: tuple[ComparedFigure, ...] = ("utility", "identity", "person_only")
# These are compared on their own, or do not bear on the figures.
_NOT_OPTIONS = {"seed", "optic", "version", "sensor", "device", "goal", "show_clear"}


@dataclass(frozen=True)
class Repeats:
    """One run of a study or several, by name, each with a seed of its own."""

    runs: Mapping[str, StudyResults]

    @property
    def first(self) -> StudyResults:
        return next(iter(self.runs.values()))

    @property
    def name(self) -> str:
        marks = ["preliminary"] * self.first.preliminary
        marks += [f"{len(self.runs)} seeds"] * (len(self.runs) > 1)
        return next(iter(self.runs)) + f" ({', '.join(marks)})" * bool(marks)

    @cached_property
    def settings(self) -> dict[str, list[Setting]]:
        """Each setting's name -> that setting in every run."""
        named: dict[str, list[Setting]] = {}
        for run in self.runs.values():
            for setting in run.settings:
                named.setdefault(setting.name, []).append(setting)
        return named

    @cached_property
    def predictions(self) -> list[Predictions]:
        """Those of every run, or none if any run lacks its own."""
        try:
            return [run.stored_predictions() for run in self.runs.values()]
        except InputError as error:
            # The cause names a path, so the shared notes only say that predictions are lacking.
            warn("Differences cannot be paired.", about=self.name, details=str(error))
            return []

    def mean(self, setting: str, figure: ComparedFigure) -> MeanOverSeeds | None:
        found = [own for repeat in self.settings[setting] if (own := _figure(repeat, figure))]
        if not found:
            return None
        values = [estimate.value for estimate in found]
        low, high = np.mean([estimate.interval for estimate in found], 0)
        return MeanOverSeeds(
            value=statistics.mean(values),
            interval=(low, high),
            sd=statistics.stdev(values) if len(values) > 1 else None,
            n=len(values),
        )

    def summary(self) -> ComparedStudy:
        first, goal = self.first, goal_of(self.first)
        return ComparedStudy(
            name=self.name,
            seeds={name: run.method.seed for name, run in self.runs.items()},
            task=first.task,
            preliminary=first.preliminary,
            metric=goal.metric if goal else None,
            rows=first.data.rows,
            people=first.data.people,
            version=first.method.version,
            settings=[self._summary_of(name) for name in self.settings],
        )

    def _summary_of(self, name: str) -> ComparedSetting:
        repeats = self.settings[name]
        leak = sensor_identity(repeats[0])
        leaving = [
            [surface for surface, standing in repeat.standings.items() if standing.may_leave]
            for repeat in repeats
        ]
        return ComparedSetting(
            name=name,
            figures={figure: mean for figure in FIGURES if (mean := self.mean(name, figure))},
            baseline=leak.baseline if leak else None,
            limit=leak.limit if leak else None,
            may_leave=[surface for surface in leaving[0] if all(surface in own for own in leaving)],
        )


def grouped(runs: Sequence[tuple[str, StudyResults]]) -> tuple[list[Repeats], list[str]]:
    """Return the studies among named runs, in order, and notes on how they were grouped."""
    groups: list[dict[str, StudyResults]] = []
    notes = []
    for name, run in runs:
        alike = [group for group in groups if _design(next(iter(group.values()))) == _design(run)]
        reruns = {
            other: results
            for group in alike
            for other, results in group.items()
            if results.method.seed == run.method.seed
        }
        if original := next((other for other in reruns if _same_figures(reruns[other], run)), None):
            again = "was given twice" if name == original else f"is the same run as {original}"
            notes.append(f"{name} {again}, so it counts once.")
        elif alike and not reruns:
            alike[0][name] = run
        else:
            groups.append({name: run})
            notes += [f"{name} has the seed of {other}, so it is no repeat." for other in reruns]
    studies = [Repeats(group) for group in groups]
    for study in (study for study in studies if len(study.runs) > 1):
        notes.append(f"{study.name} is the mean of {', '.join(study.runs)}.")
        if study.first.run is None:
            notes.append(
                f"The runs of {study.name} record neither their data nor all their options. They "
                "are taken for repeats because all that they do record agrees, except the seed."
            )
    return studies, [*notes, *_provenance(studies)]


def _provenance(studies: Sequence[Repeats]) -> list[str]:
    """What was not real or not checked, said once for all the studies that it is true of."""
    named: dict[str, list[str]] = {}
    for study in studies:
        for caveat in dict.fromkeys(filter(None, map(provenance, study.runs.values()))):
            named.setdefault(caveat, []).append(study.name)
    return [f"{', '.join(names)}: {caveat}" for caveat, names in named.items()]


def options_of(results: Results) -> dict[str, Any]:
    """Return the options that the results record, other than the seed and the optics."""
    recorded = results.method.model_dump(mode="json", exclude={"attackers"})
    if results.run:
        recorded |= results.run.options
    return {name: value for name, value in recorded.items() if name not in _NOT_OPTIONS}


def sensor_identity(setting: Setting) -> Leak | None:
    return setting.leakage.get("sensor", {}).get(IDENTITY)


def _figure(setting: Setting, figure: ComparedFigure) -> Estimate | None:
    leak = sensor_identity(setting)
    figures = {
        "utility": setting.utility,
        "identity": leak,
        "person_only": leak and leak.person_only,
    }
    return figures[figure]


def _design(results: Results) -> list[object]:
    """What two repeats have in common."""
    method, run = results.method, results.run
    # A designed optic's name may follow the seed, so the optics that were asked for count.
    asked = run.options.get("optic") if run else [setting.name for setting in results.settings]
    return [
        *(results.task, results.data, run and run.data_digest, options_of(results)),
        *(method.version, method.sensor, set(method.attackers)),
        sorted(map(str, asked)) if isinstance(asked, list) else asked,
        [setting.utility.labels for setting in results.settings[:1] if setting.utility],
    ]


def _same_figures(first: Results, other: Results) -> bool:
    return all(setting in other.settings for setting in first.settings)
