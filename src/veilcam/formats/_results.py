"""What an audit and a study find: the schema of results.json. Fractions are in 0..1."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from veilcam.formats._metric import Goal
from veilcam.formats._stored import Stored

Verdict = Literal["leaks", "within-limit", "inconclusive"]
SEVERITY: dict[Verdict, int] = {"within-limit": 0, "inconclusive": 1, "leaks": 2}


class Quality(BaseModel):
    """How near pictures are to the clear ones: means over pictures, on sRGB-coded values."""

    ssim: float
    psnr: float | None  # decibels; None where the pictures are the same
    mse: float  # where white is 255
    lpips: float | None = None  # None without its weights


class FaceMatch(BaseModel):
    """A stock face recogniser, asked whether a picture shows the person in the clear one."""

    recogniser: str
    faces: int  # clear pictures in which it found one
    similarity: float  # mean, between a picture and its clear original
    others: float | None  # the same against other people's originals: the level of chance
    threshold: float  # the similarity from which the recogniser says "same person"
    verified: float  # the share of pictures that reach it


class Estimate(BaseModel):
    """A figure with its 95% interval."""

    value: float
    interval: tuple[float, float]


class Control(Estimate):
    """The best single attacker, on labels shuffled by group. It should match the baseline."""

    passed: bool


class Analysis(BaseModel):
    """A further question about one surface, answered by a few named figures."""

    title: str
    summary: str  # the method and what came of it, in plain words
    figures: dict[str, Estimate]
    # Lines of (x, y) to draw, by name: leakage against releases, or a ROC curve.
    curves: dict[str, list[tuple[float, float]]] = {}
    axes: tuple[str, str] | None = None  # what x and y are
    releases_to_limit: int | None = None  # the fewest tested at which the figure is over the limit


class Leak(Estimate):
    """Balanced accuracy of the attacker chosen on enrolment rows, for one surface and target."""

    baseline: float  # 1 / classes
    attacker: str
    via: str  # the surface that the attacker read: this one, or one computed from it
    verdict: Verdict
    advantage: float
    limit: float  # the balanced accuracy at which the advantage reaches its limit
    accuracy: float  # plain, to be read against `commonest`
    commonest: float  # fraction of the commonest class
    classes: int
    rows: int
    units: int  # what the interval counts
    unit: str  # "groups" or "people"
    protocol: str  # how the folds were made, in words
    # The attacker suite: each attacker on this surface alone. Shown, but never selected from.
    ladder: dict[str, float]
    shuffled: Control
    units_to_settle: int | None = None  # if inconclusive: the units in all that would decide it
    seen: Estimate | None = None  # people that the model behind the surface was trained on
    unseen: Estimate | None = None  # people that it never saw
    # A pretrained ResNet-18, enrolled on clear pictures and shown degraded ones, if it ran.
    off_the_shelf: Estimate | None = None
    top_k: dict[int, Estimate] = {}  # the true class is among the attacker's k best guesses
    differences: dict[str, Estimate] = {}  # this surface minus another, paired by unit; in -1..1
    # Those asked for, of: protocols, probes, residualised, pca, repeated, linking, keys.
    analyses: dict[str, Analysis] = {}
    notes: list[str] = []


# surface -> "subject" or "attr_..." -> finding; surfaces run from the sensor to the output.
Leakage = dict[str, dict[str, Leak]]


class QuestionScore(BaseModel):
    """One kind of question, on the held-out rows that answer it."""

    metric: Literal["accuracy", "mae", "rouge-l"]  # less is better for "mae" alone
    answers: int
    tuned: Estimate
    untuned: Estimate  # the published backbone, on the same reconstructions
    commonest: Estimate  # always giving the commonest answer of the training side


class Utility(Estimate):
    """How well the task is done on people (or groups) that the model never saw."""

    metric: str  # the `key` of the task's `Metric`, such as "accuracy" or "degrees"
    baseline: float  # always giving the same answer, such as the commonest class
    static_control: float  # given too little to do the task honestly, such as one still frame
    static_interval: tuple[float, float]
    still_gives_label_away: bool
    units: int
    unit: str
    labels: list[str] = []
    confusion: list[list[int]] = []  # [true][predicted], in the order of `labels`
    by_class: dict[str, Estimate] = {}  # from here to `detected`: action only
    by_camera: dict[str, Estimate] = {}
    by_camera_and_class: dict[str, dict[str, float]] = {}
    elsewhere: dict[str, Estimate] = {}  # the same models, tested through other optics
    detected: Estimate | None = None  # the fraction of frames in which the detector found a person
    by_surface: dict[str, Estimate] = {}  # gaze: the error when only that surface is released
    # describe: by "anomaly", "count", "scene", "activity" and "free".
    questions: dict[str, QuestionScore] = {}

    @property
    def question(self) -> str:
        """The kind of question that `value` is about, if there are questions."""
        return next(iter(self.questions), "")


class Reconstruction(BaseModel):
    """A row of Table VII in Liu et al.: an attack, or the pictures that attacks are set against."""

    name: str  # "clear", "sensor", or the attack; `via` names an attack in the same way
    level: Literal["A", "B", "C"] | None  # blind, known optic, paired data; None for no attack
    description: str
    tested_on: str | None = None  # another optic than the setting's, so not part of its leakage
    quality: Quality | None  # None for a single pixel's readings
    accuracy: Estimate | None = None  # of the setting's own action models, on held-out people
    identity: Leak | None = None  # by attackers trained on these pictures
    faces: FaceMatch | None = None


class Gallery(BaseModel):
    """One attacker in one gallery. Each person counts equally, and intervals count people."""

    people: int
    probes: int
    chance: float  # of top-1; top-k has k times that
    limit: float  # the top-1 accuracy at which the advantage reaches its limit
    top_k: dict[int, Estimate]  # from 1 to 5, while k is less than `people`
    learned_on: int | None = None  # people outside the gallery, if the attacker learns from them


class Spread(BaseModel):
    """The mean and standard deviation of a figure across the sizes of gallery."""

    mean: float
    std: float | None  # of a sample, as in the paper; None for a single size


class GalleryAttack(BaseModel):
    """Identification from one enrolled picture a person, as in Table 1 of the SP-VLM paper."""

    pictures: str  # what the probes are: "clear", "sensor", or a reconstruction attack
    attacker: str
    description: str
    adapts: bool  # enrolled on the same kind of pictures as it is shown
    detected: float | None = None  # the fraction of probes in which the recogniser found a face
    galleries: list[Gallery]  # from the smallest up; each holds the people of those before it
    across_sizes: dict[int, Spread]  # by k


class Policy(BaseModel):
    """What is published in place of a label or a gaze token, and how often."""

    model_config = ConfigDict(allow_inf_nan=False)

    labels: list[str] = Field(min_length=2)  # that may be published
    merged: dict[str, str]  # each label or token of the model, in order -> one of those
    gazes: dict[str, tuple[float, float]] = {}  # the yaw and pitch that a token stands for
    epsilon: PositiveFloat  # of one release
    releases: PositiveInt  # at most, in one visit
    visit_s: PositiveFloat
    total_epsilon: PositiveFloat  # of one visit
    utility: Estimate  # of one release, in the study's metric
    identity: Estimate  # from one visit's releases
    identity_without: Estimate  # from as many of the model's own labels or tokens
    summary: str

    @model_validator(mode="after")
    def _publishes_its_labels(self) -> Self:
        if set(self.merged.values()) - set(self.labels):
            raise ValueError("merged names a label that is not among the labels")
        return self


class Setting(BaseModel):
    optic: str  # as typed, but with no absolute path
    model: str | None  # folder, relative to results.json; None for the `identity` task
    simulated: bool  # False for `clean` and `captured`
    hides_detail: bool = False  # from the eye, which says nothing of attackers
    utility: Utility | None  # None for the `identity` task
    leakage: Leakage  # empty where nothing could be audited
    identity: Literal["measured", "not measured"]
    quality: Quality | None = None  # of the sensor's pictures; None for `captured` and for readings
    attacks: list[Reconstruction] = []
    galleries: list[GalleryAttack] = []
    release: str | None = None  # these three: from `harden`. The release encoder, as typed
    designed: bool = False  # the figures are then of each fold's own design
    policy: Policy | None = None

    @property
    def name(self) -> str:
        """What the answer, the frontier and the report call it."""
        return setting_name(self.optic, self.release, self.designed)


def setting_name(optic: str, release: str | None = None, designed: bool = False) -> str:
    return optic + f" + {release}" * bool(release) + " (designed)" * designed


class SafeInterval(BaseModel):
    """The tested values of one swept parameter that are both useful and within the limit."""

    family: str  # the optic without the swept parameter, e.g. "film" or "film:age_days=30"
    parameter: str
    surface: str
    tested: list[float]
    safe: list[float]  # empty: there is none
    # For a sweep of patterns, equation 28 of the SP-VLM paper: as fractions of the pixels, the
    # lowest tested rate that is useful and the highest at which the surface may leave, if any.
    critical_rates: dict[Literal["behaviour", "identity"], float | None] = {}


class Answer(BaseModel):
    """Which setting to use, and what may leave the device under it."""

    recommended: str | None
    reason: str  # in plain words: why this one, or why none
    about: str | None  # the setting that the lists describe: the recommended or the closest one
    may_leave: list[str]
    must_not_leave: list[str]
    undecided: list[str]


class DataSummary(BaseModel):
    name: str  # a few words on the data; never its folder's name, which may be a person's
    rows: int
    groups: int
    people: int  # 0 without a `subject` column
    labels: int
    rendered: bool  # made by `veilcam synth`


class Method(BaseModel):
    version: str  # of veilcam
    seed: int
    model: str | None = None  # these four: None for the `identity` task
    steps: int | None = None
    folds: int | None = None
    protocol: str | None = None  # how the utility folds were made, in words
    backbone: str | None = None
    variant: str | None = None  # how an action model and its training depart from the usual
    window_s: float | None = None  # these two: action only
    step_s: float | None = None
    working_size: tuple[int, int]  # height and width of the audited sensor frames
    goal: Goal | None = None  # None without a model, and in results that have only the next two
    min_accuracy: float = 0.65  # these two: the options, for tasks that have them
    max_degrees: float = 10.0
    max_advantage: float
    attackers: dict[str, str]  # name -> one line on what it is
    device: str


class Results(Stored):
    task: str
    settings: list[Setting]
    answer: Answer
    frontier: dict[str, list[str]]  # surface -> settings that no other beats on both figures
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
    not_measured: list[str] = Field(default_factory=list)  # columns with too few rows to attack
