"""Several studies side by side: the schema of comparison.json. Fractions are in 0..1."""

from typing import Literal

from pydantic import BaseModel

from veilcam.formats._estimate import Estimate
from veilcam.formats._metric import Metric
from veilcam.formats._stored import Stored

ComparedFigure = Literal["utility", "identity", "person_only"]  # the last two: at the sensor


class MeanOverSeeds(Estimate):
    """Seeds test the same people, so the interval's ends are the means of the runs' own ends."""

    sd: float | None  # the sample standard deviation; None for a single run
    n: int  # the number of runs


class ComparedSetting(BaseModel):
    name: str
    figures: dict[ComparedFigure, MeanOverSeeds]  # those that were measured
    baseline: float | None  # what guessing gives for identity; None if that was not measured
    limit: float | None  # the limit on identity leakage, likewise
    may_leave: list[str]  # the surfaces that may leave the device in every run


class ComparedStudy(BaseModel):
    """One run, or several that differ only in their seed."""

    name: str
    seeds: dict[str, int]  # by the name of the run
    task: str
    metric: Metric | None  # None for a study of leakage only
    rows: int
    people: int
    version: str  # the version of veilcam
    preliminary: bool = False  # from a quick study
    settings: list[ComparedSetting]


class StudyDifference(BaseModel):
    """A setting of one study minus a setting of an earlier one, in one figure."""

    study: str
    setting: str
    against_study: str  # the earlier study
    against_setting: str  # its setting, which is subtracted
    figure: ComparedFigure  # "identity" and "person_only" are at the sensor
    difference: Estimate | None = None  # None where the two are not comparable
    paired: bool = False  # whether the two are compared on the same rows
    rows: int | None = None  # how many a paired difference is over
    # How many people those show, or groups where the data names no people.
    people: int | None = None
    notes: list[str] = []  # why there is no difference, or what to bear in mind


class ComparedStudies(Stored):
    studies: list[ComparedStudy]
    differences: list[StudyDifference]
    notes: list[str]  # on the runs; those on a pair of studies are with its differences
