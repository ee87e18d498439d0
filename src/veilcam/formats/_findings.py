"""What an audit finds on one surface. Fractions are in 0..1."""

from typing import ClassVar, Literal

from pydantic import BaseModel, computed_field

from veilcam.formats._estimate import Estimate

Verdict = Literal["leaks", "within-limit", "inconclusive"]
SEVERITY: dict[Verdict, int] = {"within-limit": 0, "inconclusive": 1, "leaks": 2}


class Control(Estimate):
    """An attack that cannot succeed, as on shuffled labels. It should match the baseline."""

    # A study runs dozens of controls; at 95%, some would fail by chance every time.
    CONFIDENCE: ClassVar = 0.999

    passed: bool  # whether its interval includes the baseline
    # The 99.9% interval, which had to include the baseline; None in earlier results.
    judged_on: tuple[float, float] | None = None


class Analysis(BaseModel):
    """A further question about one surface, answered by a few named figures."""

    title: str
    summary: str  # the method and what came of it, in plain words
    figures: dict[str, Estimate]  # by name
    # Lines of (x, y) to draw, by name: leakage against releases, or a ROC curve.
    curves: dict[str, list[tuple[float, float]]] = {}
    axes: tuple[str, str] | None = None  # what x and y are
    releases_to_limit: int | None = None  # the fewest tested at which the figure is over the limit


class PositiveControl(Estimate):
    """The attack on the same surface with a signal planted in it, which it must not let pass."""

    ideal: float  # the balanced accuracy that the best possible attacker would reach on the signal
    planted_in: int  # how many of the surface's values carry it
    passed: bool  # whether its interval reaches the limit, as a leak's should


class MeasuredRisk(Estimate):
    """How often an attack other than naming a person from one row succeeds."""

    baseline: float  # by guessing
    control: Control  # the same attack where it cannot succeed, so that it should match `baseline`
    method: str  # what was done with this data, in plain words
    figures: dict[str, Estimate] = {}  # further figures, by name
    curves: dict[str, list[tuple[float, float]]] = {}  # lines of (x, y) to draw, by name
    axes: tuple[str, str] | None = None  # what x and y are
    doubts: list[str] = []  # why a failed attack would show nothing
    releases: int | None = None  # repeated: how many rows of one person the attacker sees
    psnr: float | None = None  # inversion: of the rebuilt inputs, in dB
    baseline_psnr: float | None = None  # inversion: of the mean input, in dB
    assumed: bool = False  # singling out: the records of similar inputs were not given, but assumed


class Risk(MeasuredRisk):
    """A measured risk, set against its limit."""

    limit: float  # the most that `value` may be
    verdict: Verdict | None  # None for singling out, which nearly any useful embedding allows
    via: str  # the surface that the attacker read: this one, or one computed from it
    people_to_settle: int | None = None  # if inconclusive: the people in all that would decide it


RiskName = Literal["repeated", "linkability", "inversion", "keys", "singling-out"]
Risks = dict[RiskName, Risk]


class Leak(Estimate):
    """Balanced accuracy of the attacker chosen on enrolment rows, for one surface and target."""

    baseline: float  # what guessing gives: 1 / `classes`
    attacker: str  # the name of the one that was chosen
    via: str  # the surface that the attacker read: this one, or one computed from it
    verdict: Verdict
    decided_by: RiskName | None = None  # the risk that made the verdict worse than `value` alone
    advantage: float  # (`value` - `baseline`) / (1 - `baseline`)
    limit: float  # the balanced accuracy at the limit on advantage, or on `times_chance` if lower
    accuracy: float  # not balanced, so to be read against `commonest`
    commonest: float  # fraction of the commonest class
    classes: int  # how many people, or values of the attribute, are told apart
    rows: int  # how many were tested
    units: int  # how many groups or people the interval counts
    unit: str  # "groups" or "people"
    protocol: str  # how the folds were made, in words
    # Each attacker's figure on this surface alone. It is shown, but never selected from.
    ladder: dict[str, float]
    shuffled: Control  # the same attack on shuffled labels
    planted: PositiveControl | None = None  # it runs only before a `within-limit`
    # Identity from images, where it applies: the same attack with the person taken out.
    scene_only: Estimate | None = None
    # Likewise, with the background, light and framing made independent of the person.
    person_only: Estimate | None = None
    clear: Estimate | None = None  # likewise, with no optic
    # Where `person_only` fails but `clear` succeeds, perhaps on the room: the person with no optic.
    clear_person_only: Estimate | None = None
    mean_average_precision: Estimate | None = None  # rank-1 is `value`, and rank-5 is in `top_k`
    reliably_named: int | None = None  # identity: the people who are named in most of their groups
    risks: Risks = {}  # identity has all of the surface's; an attribute has repeated release
    units_to_settle: int | None = None  # if inconclusive: the units in all that would decide it
    people_to_settle: int | None = None  # as many people, each with today's number of units
    # The figure for people that the model behind the surface was trained on.
    seen: Estimate | None = None
    unseen: Estimate | None = None  # the figure for people that it never saw
    # A pretrained ResNet-18, enrolled on clear pictures and shown degraded ones, if it ran.
    off_the_shelf: Estimate | None = None
    # By k, how often the true class is among the attacker's k best guesses.
    top_k: dict[int, Estimate] = {}
    differences: dict[str, Estimate] = {}  # this surface minus another, paired by unit; in -1..1
    # Those asked for, of: protocols, probes, residualised, pca, repeated, linking, keys.
    analyses: dict[str, Analysis] = {}
    notes: list[str] = []
    doubts: list[str] = []  # what denies a pass, whatever the interval; they are among the notes

    @computed_field  # type: ignore[prop-decorator]
    @property
    def times_chance(self) -> float:
        """The figure as a multiple of the baseline."""
        return self.value / self.baseline

    @property
    def recording_explains(self) -> bool:
        """Whether people are named with nobody in view: clearly above chance and over the limit."""
        return self.scene_only is not None and self._succeeds(self.scene_only)

    @property
    def clear_fails(self) -> bool:
        """Whether the attackers fail with no optic too, so that the optic has earned no credit."""
        attacks = (self.clear, self.clear_person_only)
        return any(attack and not self._succeeds(attack) for attack in attacks)

    @property
    def person_seems_hidden(self) -> bool:
        """Whether attackers fail on the person alone, although they succeed with no optic."""
        hidden = self.person_only is not None and not self._succeeds(self.person_only)
        return hidden and self.clear is not None and not self.clear_fails

    def _succeeds(self, attack: Estimate) -> bool:
        return attack.interval[0] > self.baseline and attack.value > self.limit


# surface -> "subject" or "attr_..." -> finding; surfaces run from the sensor to the output.
Leakage = dict[str, dict[str, Leak]]
