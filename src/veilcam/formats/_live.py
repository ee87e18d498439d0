"""The settings of a model exported for `watch`, and the scores of one on recordings."""

from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_serializer,
    model_validator,
)

from veilcam.formats._estimate import Estimate
from veilcam.formats._findings import Leakage
from veilcam.formats._manifest import Checksums
from veilcam.formats._results import Policy
from veilcam.formats._stored import Stored
from veilcam.formats._tuning import Tuning

LIVE_SETTINGS, LIVE_NETWORK, LIVE_READINGS = "watch.json", "model.onnx", "readings.safetensors"
LIVE_INPUT = "window_"  # the network's inputs are the fields of a `Sample`, with this in front

# A clear picture gives about 1, and ten simulated layers of film about 0.2.
_SHARPEST_CAPTURED = 0.7


class Rule(BaseModel):
    """When scores make an event."""

    model_config = ConfigDict(allow_inf_nan=False)

    threshold: float = Field(
        default=0.5, gt=0, lt=1, description="The score from which the event starts."
    )
    release: float = Field(
        default=0.6,
        gt=0,
        le=1,
        description="The score counts as low again below this fraction of the threshold.",
    )
    min_s: float = Field(
        default=0.5, ge=0, description="The seconds for which the score has to stay high."
    )
    cooldown_s: float = Field(
        default=30,
        ge=0,
        description="The least seconds from one start to the next. An alarm within them is put "
        "off, unless one is still open.",
    )
    alarm: bool = Field(
        default=False, description="Whether it is an alarm, or an activity that needs no clearing."
    )
    latch: bool = Field(
        default=True,
        description="Whether an alarm lasts until it is cleared. Otherwise a fight ends with its "
        "score, and a fall after 10 s of movement. `person-down` ends on getting up, unless a "
        "camera's settings ask for a latch.",
    )
    enabled: bool = Field(default=True, description="Whether the event is raised.")


class Signal(BaseModel):
    """An event's score: sigmoid(slope * logit(the sum of its labels' shares) + offset)."""

    labels: list[str] = Field(min_length=1)  # those whose probabilities are summed
    slope: PositiveFloat = 1.0
    offset: float = 0.0
    # Differences of frames lose whoever lies still, so some events outlast their score.
    ends: Literal["with its score", "on movement", "on leaving"] = "with its score"
    rule: Rule = Rule()


class Point(BaseModel):
    threshold: float
    caught: int  # how many of the labelled events
    delay_s: float | None  # the median, from the start of an event's row; None if none was caught
    false_alarms: int
    false_alarms_per_hour: float | None  # None if there is no footage without the event
    rows_alarmed: int  # how many of the rows without the event raised it


class EventScore(BaseModel):
    events: int  # how many are labelled in the footage
    other_rows: int  # the rows without the event
    hours: float  # of footage without the event
    chosen: Point  # the figures at the model's own threshold
    caught: Estimate | None  # the fraction caught at that threshold; None without events
    false_alarms_per_hour: Estimate | None  # at that threshold; None if `hours` is 0
    points: list[Point]  # the figures at the other thresholds that were tried


class LiveScores(Stored):
    data: str  # the name of the data set
    optic: str  # the spec that was simulated, or "captured"
    events: dict[str, EventScore]  # by event
    unwatched_rows: int = 0  # the rows in which a health event stopped the analysis
    without_zones: dict[str, EventScore] | None = None  # the same footage with no ignore or mask


class LiveSettings(Stored):
    format: int = 2  # it is written as 2 for a `streaming` network, and otherwise as 1
    model: str  # the network's name, such as "live-small"
    optic: str  # the spec of the optic that it was trained behind
    seed: int  # the optic's seed
    sensor: str | None = None  # the keys of the sensor that it was trained with
    labels: list[str] = Field(min_length=1)
    working_side: PositiveInt  # the longest side, in pixels, to which frames are first shrunk
    input_size: tuple[PositiveInt, PositiveInt]  # the height and width that the network takes
    frames: PositiveInt  # how many are sampled from each window
    max_fps: PositiveFloat  # frames beyond this rate are dropped
    window_s: PositiveFloat  # how much footage the network sees at once
    step_s: PositiveFloat  # from a frame to the neighbours that are subtracted
    hop_s: PositiveFloat  # from one window to the next
    colour: bool  # whether frames stay in colour, or are turned grey
    align: bool  # whether camera shake is undone
    steady: bool  # whether changes of the light are undone
    streaming: bool = False  # whether the network takes one frame at a time
    patterns: PositiveInt | None = None  # their number, for a single-pixel camera
    sharpest: PositiveFloat | None = Field(
        default=None,
        description="The sharpness above which the film counts as removed. Without it, a model "
        "for captured footage uses 0.7, and any other has only the limit from `--set-up`.",
    )
    min_fps: PositiveFloat | None = Field(
        default=None,
        description="The frame rate below which `slow` is raised. By default 6.5, or less for a "
        "model with a long `step_s`.",
    )
    noisiest: PositiveFloat | None = Field(
        default=None,
        description="The noise above which `noisy` is raised, by default 0.0018. It is the median "
        "change between two frames, at the size of a limb, once they are scaled to one brightness.",
    )
    events: dict[str, Signal]  # by event, how its score is made and when it is raised
    down: Rule | None = None  # the rule of `person-down`; None for a model that cannot tell
    leaving: str | None = None  # the label of someone who has just left the view
    calibration: str = "none"  # what the events' scores were fitted on
    # The scores with which the starter of 0.1.0 was shipped. Later models have `figures` instead.
    measured: list[LiveScores] = Field(default_factory=list)
    # By footage and condition, then by what is counted: the count, of how many clips or in how
    # many hours, and the 95% interval of their ratio.
    figures: dict[str, dict[str, tuple[int, int | float, float, float]]] = Field(
        default_factory=dict
    )
    tuned: list[Tuning] = Field(default_factory=list)  # each run of `tune`, the oldest first
    leakage: Leakage = Field(default_factory=dict)  # by surface, then by target
    leakage_data: str = ""  # where that was audited, if not on the model's own data
    policy: Policy | None = None  # the output policy, if `harden` made one
    version: str  # the version of veilcam
    # The SHA-256 of its weights, by file name; empty from version 0.1.
    checksums: Checksums = Field(default_factory=dict)

    @property
    def sharpness_limit(self) -> float | None:
        """Above it, the film counts as removed. Not every `captured` model has its own figure."""
        captured = self.optic.partition("+")[0] == "captured" and not self.patterns
        return self.sharpest or (_SHARPEST_CAPTURED if captured else None)

    @field_serializer("format")
    def _oldest_format(self, _: int) -> int:
        """A reader of format 1 can run any network but a streaming one."""
        return 2 if self.streaming else 1

    @model_validator(mode="after")
    def _has_its_format(self) -> Self:
        self.format = self._oldest_format(self.format)
        return self

    @model_validator(mode="after")
    def _knows_its_labels(self) -> Self:
        named = {label for signal in self.events.values() for label in signal.labels}
        if unknown := named.union(filter(None, [self.leaving])) - set(self.labels):
            raise ValueError(f"{', '.join(sorted(unknown))} is not among the labels")
        return self
