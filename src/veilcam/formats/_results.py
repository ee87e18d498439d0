"""What an audit and a study find: the schema of results.json. Fractions are in 0..1."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from veilcam.formats._audited_model import AuditedModel
from veilcam.formats._differences import Difference, IdentityFigure, Quoted
from veilcam.formats._estimate import Estimate
from veilcam.formats._findings import Leak, Leakage, Risks, Verdict
from veilcam.formats._metric import Goal
from veilcam.formats._run_record import RunRecord
from veilcam.formats._sensor import SensorSummary
from veilcam.formats._stored import Stored
from veilcam.formats._verdicts import Standing, Unsettled, worst_verdict


class Quality(BaseModel):
    """How near pictures are to the clear ones: means over pictures, on sRGB-coded values."""

    ssim: float  # structural similarity, which is 1 for the same pictures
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


class QuestionScore(BaseModel):
    """One kind of question, on the held-out rows that answer it."""

    metric: Literal["accuracy", "mae", "rouge-l"]  # less is better for "mae" alone
    answers: int  # how many were scored
    tuned: Estimate  # the model as it was trained
    untuned: Estimate  # the published backbone, on the same reconstructions
    commonest: Estimate  # always giving the commonest answer of the training side


class Utility(Estimate):
    """How well the task is done on people (or groups) that the model never saw."""

    metric: str  # the `key` of the task's `Metric`, such as "accuracy" or "degrees"
    baseline: float  # always giving the same answer, such as the commonest class
    # The figure from too little to do the task honestly, such as one still frame.
    static_control: float
    static_interval: tuple[float, float]  # the 95% interval of `static_control`
    still_gives_label_away: bool  # whether that control does much better than the baseline
    units: int  # how many people or groups the interval counts
    unit: str  # "people", "groups", or "people and unpeopled groups"
    labels: list[str] = []  # the classes of `confusion`
    # Counts, with a row for each true label and a column for each predicted one.
    confusion: list[list[int]] = []
    by_class: dict[str, Estimate] = {}  # action only: the accuracy for each label
    by_camera: dict[str, Estimate] = {}  # action only: the accuracy for each camera
    by_camera_and_class: dict[str, dict[str, float]] = {}  # action only: by camera, then by label
    elsewhere: dict[str, Estimate] = {}  # action only: the same models, tested through other optics
    # Action only: the fraction of frames in which the detector found a person.
    detected: Estimate | None = None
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
    faces: FaceMatch | None = None  # None if no face recogniser ran


class Gallery(BaseModel):
    """One attacker in one gallery. Each person counts equally, and intervals count people."""

    people: int  # how many are enrolled
    probes: int  # how many pictures were tested
    chance: float  # of top-1; top-k has k times that
    limit: float  # the top-1 accuracy at which the advantage reaches its limit
    top_k: dict[int, Estimate]  # from 1 to 5, while k is less than `people`
    learned_on: int | None = None  # people outside the gallery, if the attacker learns from them


class Spread(BaseModel):
    """The mean and standard deviation of a figure across the sizes of gallery."""

    mean: float
    std: float | None  # the sample standard deviation; None for a single size


class GalleryAttack(BaseModel):
    """Identification from one enrolled picture a person, as in Table 1 of SP-VLM."""

    pictures: str  # what the probes are: "clear", "sensor", or a reconstruction attack
    attacker: str
    description: str
    adapts: bool  # enrolled on the same kind of pictures as it is shown
    detected: float | None = None  # the fraction of probes in which the recogniser found a face
    galleries: list[Gallery]  # from the smallest up; each holds the people of those before it
    across_sizes: dict[int, Spread]  # by k, the top-k accuracy over the galleries


class Policy(BaseModel):
    """What is published in place of a label or a gaze token, and how often."""

    model_config = ConfigDict(allow_inf_nan=False)

    labels: list[str] = Field(min_length=2)  # those that may be published
    # Each label or token of the model, in order, with the one of `labels` that stands for it.
    merged: dict[str, str]
    gazes: dict[str, tuple[float, float]] = {}  # the yaw and pitch that a token stands for
    epsilon: PositiveFloat  # the privacy budget of one release
    releases: PositiveInt  # the most in one visit
    visit_s: PositiveFloat  # how long one person is taken to stay in view
    total_epsilon: PositiveFloat  # of one visit: `releases` times `epsilon`
    utility: Estimate  # of one release, in the study's metric
    identity: Estimate  # from one visit's releases
    identity_without: Estimate  # from as many of the model's own labels or tokens
    summary: str  # the policy in words

    @model_validator(mode="after")
    def _publishes_its_labels(self) -> Self:
        if set(self.merged.values()) - set(self.labels):
            raise ValueError("merged names a label that is not among the labels")
        return self


class Setting(BaseModel):
    optic: str  # as typed, but with no absolute path
    model: str | None  # folder, relative to results.json; None for the `identity` task
    simulated: bool  # False for `clean` and `captured`
    # Whether it hides detail from the eye, which says nothing of attackers.
    hides_detail: bool = False
    utility: Utility | None  # None for the `identity` task
    leakage: Leakage  # by surface, then by target; empty where nothing could be audited
    identity: Literal["measured", "not measured"]  # whether identity leakage was measured
    quality: Quality | None = None  # of the sensor's pictures; None for `captured` and for readings
    attacks: list[Reconstruction] = []  # empty unless reconstruction attacks were asked for
    galleries: list[GalleryAttack] = []  # empty unless galleries were asked for
    release: str | None = None  # the release encoder of `harden`, as typed
    # Whether `harden` designed the optic. The figures are then of each fold's own design.
    designed: bool = False
    policy: Policy | None = None  # the output policy, if `harden` made one
    not_measured: list[str] = []  # columns with too few rows to attack

    @property
    def standings(self) -> dict[str, Standing]:
        """How each surface stands."""
        return {
            surface: Standing.of(leaks, not_measured=self.not_measured)
            for surface, leaks in self.leakage.items()
        }

    @property
    def name(self) -> str:
        """What the answer, the frontier and the report call it."""
        return setting_name(self.optic, self.release, self.designed)


def setting_name(optic: str, release: str | None = None, designed: bool = False) -> str:
    return optic + f" + {release}" * bool(release) + " (designed)" * designed


def identity_figure(settings: Sequence[Setting], surface: str) -> IdentityFigure:
    """Return what the settings are compared on: `person_only` if all of them have it.

    Args:
        settings: Those of one study. Any that lack the surface do not count.
        surface: Its name.
    """
    leaks = [leak for found in settings if (leak := found.leakage.get(surface, {}).get("subject"))]
    return "person_only" if leaks and all(leak.person_only for leak in leaks) else "value"


def compared_identity(setting: Setting, settings: Sequence[Setting], surface: str) -> Estimate:
    """Return the figure of one setting that `identity_figure` names.

    Args:
        setting: One of `settings`, with a finding on identity at `surface`.
        settings: Those of one study.
        surface: Its name.
    """
    leak = setting.leakage[surface]["subject"]
    on_person = identity_figure(settings, surface) == "person_only"
    return leak.person_only if on_person and leak.person_only else leak


class SafeInterval(BaseModel):
    """The tested values of one swept parameter that are useful, and let a surface leave."""

    family: str  # the optic without the swept parameter, e.g. "film" or "film:age_days=30"
    parameter: str  # the one that was swept, such as "layers"
    surface: str
    tested: list[float]  # its values in the study
    safe: list[float]  # those that are useful and let the surface leave; it may be empty
    unsettled: list[float] = []  # useful, and no leak was found, but the surface may not leave yet
    # For a sweep of patterns, equation 28 of SP-VLM: as fractions of the pixels, the
    # lowest tested rate that is useful and the highest at which no leak was found, if any.
    critical_rates: dict[Literal["behaviour", "identity"], float | None] = {}


class Answer(BaseModel):
    """Which setting to use, and what may leave the device under it."""

    recommended: str | None  # the setting's name; None if none can be recommended
    reason: str  # in plain words: why this one, or why none
    about: str | None  # the setting that the lists describe: the recommended or the closest one
    may_leave: list[str]  # the surfaces that may leave the device
    must_not_leave: list[str]  # the surfaces that leak
    undecided: list[str]  # the other surfaces
    # The undecided surfaces in which no leak was found, each with what keeps it from leaving.
    unsettled: dict[str, list[Unsettled]] = {}
    quoted: Quoted | None = None  # the figures in `reason`


class DataSummary(BaseModel):
    name: str  # a few words on the data; never its folder's name, which may be a person's
    rows: int
    groups: int
    people: int  # 0 without a `subject` column
    labels: int  # how many distinct labels there are
    rendered: bool  # made by `veilcam synth`


class Method(BaseModel):
    version: str  # the version of veilcam
    seed: int
    model: str | None = None  # the network's name; None for the `identity` task
    steps: int | None = None  # of training; None for the `identity` task
    folds: int | None = None  # on which utility was measured; None for the `identity` task
    protocol: str | None = None  # how those folds were made, in words; None for the `identity` task
    backbone: str | None = None  # the pretrained weights, if the model has any
    variant: str | None = None  # how an action model and its training depart from the usual
    window_s: float | None = None  # action only: how much footage the model sees at once
    step_s: float | None = None  # action only: from a frame to the neighbours that are subtracted
    working_size: tuple[int, int]  # height and width of the audited sensor frames
    sensor: SensorSummary | None = None  # None in results from before optics shared one
    # What counts as useful. None without a model, and in results that have only `min_accuracy` and
    # `max_degrees`.
    goal: Goal | None = None
    min_accuracy: float = 0.65  # the option, for tasks that have it
    max_degrees: float = 10.0  # the option, for gaze
    max_advantage: float  # the option that sets the limit on leakage
    max_times_chance: float | None = None  # the option; None in results from before it
    # The option; each risk says how many were tested. None in results from before it.
    releases: int | None = None
    attackers: dict[str, str]  # by name, a line on what each is
    device: str  # where the networks ran, such as "cpu"


class Results(Stored):
    task: str  # "action", "describe", "gaze", "identity" or a plugin's task
    preliminary: bool = False  # from a quick study, which passes nothing and recommends nothing
    settings: list[Setting]  # one for each optic, release encoder or design that was measured
    answer: Answer
    # By surface, the settings that no other beats on both utility and leakage.
    frontier: dict[str, list[str]]
    # Each setting against `clean`, and against the answer's setting.
    differences: list[Difference] = []
    safe_intervals: list[SafeInterval]  # for parameters that were tested at several values
    warnings: list[str]
    data: DataSummary
    method: Method  # how the study was run
    run: RunRecord | None = None  # None in results from before runs were recorded


class AuditResults(Stored):
    """What `veilcam audit --out` stores."""

    source: str  # always "features", since a file may be named after a person
    leakage: Leakage  # by surface, then by target: "subject" or an `attr_` column
    max_advantage: float  # the option that sets the limit on leakage
    max_times_chance: float | None = None  # the option; None in results from before it
    # The option; each risk says how many were tested. None in results from before it.
    releases: int | None = None
    attackers: dict[str, str]  # by name, a line on what each is
    warnings: list[str]
    not_measured: list[str] = Field(default_factory=list)  # columns with too few rows to attack
    model: AuditedModel | None = None  # None unless the audit ran the model itself
    # By surface, where there is no identity finding to hold them, as with one row for each person.
    record_risks: dict[str, Risks] = {}
    run: RunRecord | None = None  # None in results from before runs were recorded

    def risks(self, surface: str) -> Risks:
        """Return the risks that were measured on `surface`, by name."""
        identity = self.leakage.get(surface, {}).get("subject")
        return identity.risks if identity else self.record_risks.get(surface, {})

    @property
    def standings(self) -> dict[str, Standing]:
        """How each surface stands."""
        return {
            name: Standing.of(self.leakage.get(name, {}), self.risks(name), self.not_measured)
            for name in dict.fromkeys([*self.leakage, *self.record_risks])
        }

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of any surface, which the headline and `--fail-on` follow."""
        return worst_verdict(standing.verdict for standing in self.standings.values())
