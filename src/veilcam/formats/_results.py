"""What an audit and a study find: the schema of results.json. Shares are in 0..1."""

from typing import Literal

from pydantic import BaseModel

from veilcam.formats._stored import Stored

Verdict = Literal["leaks", "within-limit", "inconclusive"]


class Estimate(BaseModel):
    """A figure with its 95% interval."""

    value: float
    interval: tuple[float, float]


class Control(Estimate):
    """The winning attacker, run again on labels shuffled by group. It should match the baseline."""

    passed: bool


class Leak(Estimate):
    """Balanced accuracy of the attacker chosen on enrolment rows, for one surface and target."""

    baseline: float  # 1 / classes
    attacker: str
    via: str  # the surface that the attacker read: this one, or one computed from it
    verdict: Verdict
    advantage: float
    limit: float  # the balanced accuracy at which the advantage reaches its limit
    accuracy: float  # plain, to be read against `commonest`
    commonest: float  # share of the commonest class
    classes: int
    rows: int
    units: int  # what the interval counts
    unit: str  # "groups" or "people"
    protocol: str  # how the folds were made, in words
    ladder: dict[str, float]  # each attacker on this surface alone; shown, never selected from
    shuffled: Control
    units_to_settle: int | None = None  # if inconclusive: the units in all that would decide it
    seen: Estimate | None = None  # people that the model behind the surface was trained on
    unseen: Estimate | None = None  # people that it never saw
    off_the_shelf: Estimate | None = None  # enrolled on clear pictures, shown degraded ones
    notes: list[str] = []


# surface -> "subject" or "attr_..." -> finding; surfaces run from the sensor to the output.
Leakage = dict[str, dict[str, Leak]]


class Utility(Estimate):
    """How well the task is done on people (or groups) that the model never saw."""

    metric: str
    baseline: float  # always answering the commonest class
    static_control: float  # a classifier given one still frame
    static_interval: tuple[float, float]
    still_gives_label_away: bool
    units: int
    unit: str
    labels: list[str]
    confusion: list[list[int]]  # [true][predicted], in the order of `labels`


class Setting(BaseModel):
    optic: str  # as typed
    model: str  # folder, relative to results.json
    simulated: bool  # False for `clean` and `captured`
    hides_detail: bool = False  # from the eye, which says nothing of attackers
    utility: Utility
    leakage: Leakage  # empty where nothing could be audited
    identity: Literal["measured", "not measured"]


class SafeInterval(BaseModel):
    """The tested values of one swept parameter that are both useful and within the limit."""

    family: str  # the optic without the swept parameter, e.g. "film" or "film:age_days=30"
    parameter: str
    surface: str
    tested: list[float]
    safe: list[float]  # empty: there is none


class Answer(BaseModel):
    """Which setting to use, and what may leave the device under it."""

    recommended: str | None
    reason: str  # in plain words: why this one, or why none
    about: str | None  # the setting that the lists describe: the recommended or the closest one
    may_leave: list[str]
    must_not_leave: list[str]
    undecided: list[str]


class DataSummary(BaseModel):
    name: str
    rows: int
    groups: int
    people: int  # 0 without a `subject` column
    labels: int
    rendered: bool  # made by `veilcam synth`


class Method(BaseModel):
    version: str  # of veilcam
    model: str
    seed: int
    steps: int
    folds: int
    protocol: str  # how the utility folds were made, in words
    window_s: float
    step_s: float
    working_size: tuple[int, int]  # height and width of the audited sensor frames
    min_accuracy: float  # a setting is useful if the low end of its interval reaches this
    max_advantage: float
    attackers: dict[str, str]  # name -> one line on what it is
    device: str


class Results(Stored):
    task: str
    settings: list[Setting]
    answer: Answer
    frontier: dict[str, list[str]]  # surface -> optics that no other beats on both figures
    safe_intervals: list[SafeInterval]
    warnings: list[str]
    data: DataSummary
    method: Method


class AuditResults(Stored):
    """What `veilcam audit --out` stores."""

    source: str
    leakage: Leakage
    max_advantage: float
    attackers: dict[str, str]
    warnings: list[str]
