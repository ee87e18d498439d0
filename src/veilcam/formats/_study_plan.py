"""What a dry run finds: a study's jobs, their cost, and what its data can show."""

from pathlib import Path

from pydantic import BaseModel

from veilcam.formats._metric import Goal


class PlannedJob(BaseModel):
    phase: str
    optic: str
    title: str
    done: bool  # by an earlier run, whose results will be used
    seconds: float  # that it still needs, in one process


class PlannedFold(BaseModel):
    """One model's rows, and the people (or groups) that they belong to."""

    training_rows: int
    training_units: int
    test_rows: int
    test_units: int


class PlannedSplit(BaseModel):
    protocol: str
    unit: str
    folds: list[PlannedFold]


class DiskUse(BaseModel):
    """What a study will add to one folder, in bytes."""

    purpose: str
    folder: Path
    needed: int
    free: int
    fits: bool  # together with whatever else goes to the same disk


class UtilityReach(BaseModel):
    """What the data could show of utility, if every answer were right."""

    goal: Goal
    units: int
    unit: str
    best_lower_end: float
    baseline: float  # of always giving the same answer, which the interval must also lie above
    can_be_shown: bool
    units_needed: int | None  # None if there are enough, or if no number would do


class LeakageReach(BaseModel):
    """What the data could show of one target, or of linkability."""

    name: str
    protocol: str
    classes: int  # for linkability, the people
    units: int
    unit: str
    baseline: float
    limit: float
    guessing_upper_end: float  # of the interval of a typical attacker who only guesses
    pass_rate: float  # how often such an attacker's whole interval lies below the limit
    people_needed: int | None = None  # for half of them to, with as many rows each as now
    units_needed: int | None = None
    can_show_leak: bool = True  # whether an attacker who is always right would get `leaks`
    releases: int | None = None  # the most of one person that can be attacked together
    doubts: list[str] = []  # which deny a pass whatever the attackers do


class StudyPlan(BaseModel):
    """What `run_study` would do. It names folders, so it is not for sharing.

    The work is counted from the data's shapes, and its speed is timed on a few rows, as on an idle
    machine. With Ray, the figures are for one local process. Estimates for several workers, a GPU,
    reconstruction attacks and galleries have not been compared with real runs. A dry run downloads
    no backbone or detector, and stops if it needs one.

    Attributes:
        preliminary: Whether the study is a quick one, which passes nothing.
        split: The rows and people on each side of each fold. None for the task `identity`.
        jobs: Each with its estimated `seconds`, and whether an earlier run has `done` it.
        disk: What the frame cache, the audit's arrays and the output need, and whether each `fits`.
        targets: For identity and each attribute, whether attackers who only guess would pass. That
            is necessary for `within-limit`, but the audit's controls must pass too.
        seconds: The wall time of the jobs that are not done, on this machine.
        memory: The peak in bytes, of all processes together.
        gpu_memory: The peak in bytes of each process, if it trains on a GPU.
        not_estimated: Sentences on the work that `seconds` leaves out.
        utility: None without a model, or where the metric's interval follows from the errors.
        not_measured: The targets for which the rows are too few.
        releases: The number that the options ask to test.
        image_doubts: Why no surface of images can pass, such as faces that go unattacked.
    """

    task: str
    preliminary: bool
    optics: list[str]
    rows: int
    people: int
    groups: int
    split: PlannedSplit | None
    jobs: list[PlannedJob]
    device: str
    workers: int  # the processes that would share the work
    seconds: float
    memory: int
    free_memory: int  # the bytes that the study could use on this machine
    gpu_memory: int | None
    disk: list[DiskUse]
    not_estimated: list[str]
    utility: UtilityReach | None
    targets: list[LeakageReach]
    # As in `targets`, for the risk of linking two rows of one person.
    linkability: LeakageReach | None
    not_measured: list[str]
    releases: int
    image_doubts: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        left = sum(not job.done for job in self.jobs)
        return (
            f"<StudyPlan: {'preliminary ' * self.preliminary}{self.task}, "
            f"{self.rows:,} rows behind {', '.join(self.optics)}; "
            f"{left} of {len(self.jobs)} jobs to do, in about {rough_duration(self.seconds)}, with "
            f"{rough_size(self.memory)} of memory and "
            f"{rough_size(sum(use.needed for use in self.disk))} of disk>"
        )

    __str__ = __repr__


def rough_duration(seconds: float) -> str:
    """Return a time with no more digits than an estimate deserves.

    >>> rough_duration(12.4), rough_duration(1000), rough_duration(30000), rough_duration(1e6)
    ('12 s', '17 min', '8.3 h', '12 days')
    """
    for least, length, unit, decimals in (
        (3 * 86400, 86400, "days", 0),
        (5400, 3600, "h", 1),
        (90, 60, "min", 0),
    ):
        if seconds >= least:
            return f"{seconds / length:.{decimals}f} {unit}"
    return f"{seconds:.0f} s"


def rough_size(size: float) -> str:
    """Return a number of bytes in decimal units.

    >>> rough_size(2e4), rough_size(3.14e7), rough_size(2.5e9)
    ('0.02 MB', '31 MB', '2.5 GB')
    """
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 or not size else f"{size / 1e6:.2f} MB"
