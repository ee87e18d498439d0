"""How the settings of one study differ, in utility and in identity at the sensor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from veilcam.formats import Difference, Estimate, Goal, Setting, compared_identity, identity_figure
from veilcam.results import difference, is_paired
from veilcam.study.conclusions._figures import identity
from veilcam.study.conclusions._paired import fewest_to_settle

_NO_OPTIC = re.compile(r"((clean|sensor|h264(:[^+]*)?)\s*(\+\s*|$))+")


@dataclass(frozen=True)
class Differences:
    """Differences between `settings`. Those from any one setting hold together at 95%."""

    settings: Sequence[Setting]
    goal: Goal

    @cached_property
    def clean(self) -> Setting | None:
        """The setting with no optic, if the study has it: `clean`, or a bare sensor or codec."""
        plain = [found for found in self.settings if _NO_OPTIC.fullmatch(found.name.strip())]
        return min(plain, key=lambda found: found.name.strip() != "clean", default=None)

    @cached_property
    def on_person(self) -> bool:
        """Whether identity is compared on `person_only`."""
        return identity_figure(self.settings, "sensor") == "person_only"

    def leakage(self, setting: Setting) -> Estimate:
        """Return the figure of identity that the settings are compared on."""
        return compared_identity(setting, self.settings, "sensor")

    def in_identity(self, setting: Setting, other: Setting, copies: float = 1.0) -> Estimate:
        return difference(self.leakage(setting), self.leakage(other), self._among, copies)

    def in_utility(self, setting: Setting, other: Setting) -> Estimate | None:
        if not (setting.utility and other.utility):
            return None
        return difference(setting.utility, other.utility, self._among)

    def differ(self, setting: Setting, other: Setting, copies: float = 1.0) -> bool:
        """Whether there is a measurable difference in identity."""
        low, high = self.in_identity(setting, other, copies).interval
        return not low <= 0 <= high

    def hides_more(self, setting: Setting, other: Setting) -> bool:
        """Whether its sensor leaks measurably less, to attackers that succeed with no optic."""
        less = self.in_identity(setting, other).interval[1] < 0
        return less and not identity(setting).clear_fails

    def does_better(self, setting: Setting, other: Setting) -> bool:
        """Whether its utility is measurably better."""
        found, metric = self.in_utility(setting, other), self.goal.metric
        return found is not None and metric.gain(metric.worse_end(found.interval)) > 0

    def people_to_settle(self, setting: Setting, other: Setting) -> int | None:
        """Return how many people in all would make the difference in identity measurable."""
        if self.differ(setting, other):
            return None
        return fewest_to_settle(identity(setting).classes, partial(self.differ, setting, other))

    def table(self, references: Sequence[Setting | None]) -> list[Difference]:
        """Return every setting's difference from each of `references`, each pair once."""
        found, left = [], list(self.settings)
        for reference in references:
            if reference and any(setting is reference for setting in left):
                left = [setting for setting in left if setting is not reference]
                found += [self._stored(setting, reference) for setting in left]
        return found

    def _stored(self, setting: Setting, other: Setting) -> Difference:
        measured = setting.identity == "measured"
        pairs = [(self.leakage(setting), self.leakage(other))] if measured else []
        if setting.utility and other.utility:
            pairs.append((setting.utility, other.utility))
        return Difference(
            setting=setting.name,
            against=other.name,
            utility=self.in_utility(setting, other),
            identity=self.in_identity(setting, other) if measured else None,
            identity_figure="person_only" if self.on_person else "value",
            paired=all(is_paired(*pair) for pair in pairs),
            people_to_settle=self.people_to_settle(setting, other) if measured else None,
        )

    @property
    def _among(self) -> int:
        return max(len(self.settings) - 1, 1)
