"""What the attacker was assumed to know, and what was not tested."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from veilcam.formats import AuditResults, Leak, Results, RiskName, Risks
from veilcam.report._risks import RISK_NAMES
from veilcam.report._wording import IDENTITY, counted, target_name

_KNOWS: dict[RiskName, str] = {
    "repeated": "For repeated release, it also knows which rows come from the same person.",
    "linkability": "For linkability, it needs no names, and asks if two rows are of one person.",
    "singling-out": "For singling out, it holds a similar input, and can compute its record.",
    "inversion": "For inversion, it holds other people's inputs, each with its record.",
    "keys": "Across keys, it may know some rows under both keys, or have stolen a key.",
}


class Gap(NamedTuple):
    what: str
    how: str  # to test it


class _Surface(NamedTuple):
    name: str
    leaks: Mapping[str, Leak]
    risks: Risks


@dataclass(frozen=True)
class Scope:
    """What was audited, in an audit of features or under all settings of a study."""

    surfaces: Sequence[_Surface]
    attackers: Mapping[str, str]
    releases: int | None
    not_measured: Sequence[str]
    in_study: bool
    preliminary: bool = False

    @classmethod
    def of_audit(cls, results: AuditResults) -> Self:
        surfaces = [
            _Surface(name, results.leakage.get(name, {}), results.risks(name))
            for name in results.standings
        ]
        return cls(surfaces, results.attackers, results.releases, results.not_measured, False)

    @classmethod
    def of_study(cls, results: Results) -> Self:
        surfaces = [
            _Surface(name, leaks, leaks[IDENTITY].risks if IDENTITY in leaks else {})
            for setting in results.settings
            for name, leaks in setting.leakage.items()
        ]
        method, missed = results.method, results.settings[0].not_measured
        return cls(surfaces, method.attackers, method.releases, missed, True, results.preliminary)

    @property
    def knowledge(self) -> list[str]:
        """A sentence for each thing that the attacker was given."""
        said = ["The attacker holds a surface's exact values, and all that is computed from them."]
        if identities := self._identities:
            people = max(leak.classes for leak in identities)
            said.append(
                f"To name a person, it has named rows of all {people:,} people to learn from, and "
                "knows that each row it is shown is one of theirs."
            )
        if self._attributes:
            said.append("To infer an attribute, it has rows whose values are known to learn from.")
        tested = {name for surface in self.surfaces for name in surface.risks}
        return said + [sentence for name, sentence in _KNOWS.items() if name in tested]

    @property
    def gaps(self) -> list[Gap]:
        """What was not tested."""
        return [*self._target_gaps(), *self._risk_gaps(), *self._attacker_gaps()]

    @property
    def _identities(self) -> list[Leak]:
        return [surface.leaks[IDENTITY] for surface in self.surfaces if IDENTITY in surface.leaks]

    @property
    def _attributes(self) -> set[str]:
        return {target for surface in self.surfaces for target in surface.leaks} - {IDENTITY}

    def _target_gaps(self) -> Iterator[Gap]:
        if not self._identities:
            how = "Give a `subject` column, with several people who each appear in two groups."
            yield Gap("naming a person", how)
        missed = [target_name(name) for name in self.not_measured if name != IDENTITY]
        if missed:
            how = "There were too few rows to attack. Add rows, or merge rare values."
            yield Gap(f"inference of {', '.join(missed)}", how)
        elif not self._attributes:
            how = "Add a column such as `attr_age` for each thing that must stay unknown."
            yield Gap("inference of attributes", how)

    def _risk_gaps(self) -> Iterator[Gap]:
        command = "Store the surface with `veilcam tap`, and audit it" if self.in_study else "Audit"
        inputs = f"{command} with `--inputs`, the images that the rows were computed from."
        similar = f"{command} with `--similar`, the records of similar inputs, such as recompressed"
        similar += " copies."
        more_rows = "Give more rows of each person, in several groups."
        remedies: dict[RiskName, str] = {
            "repeated": f"{more_rows} Keep `--releases` above 1.",
            "linkability": "Give more people, each with rows in several groups.",
            "singling-out": similar,
            "inversion": inputs,
            "keys": f"If the surface has a key: {command.lower()} with `--enrol-on`, the same rows "
            "under a second key.",
        }
        everywhere = dict.fromkeys(surface.name for surface in self.surfaces)
        for name, how in remedies.items():
            lacking = dict.fromkeys(
                found.name for found in self.surfaces if name not in found.risks
            )
            if lacking or not everywhere:
                where = "" if lacking == everywhere else f" of {', '.join(lacking)}"
                yield Gap(RISK_NAMES[name] + where, how)
        risks = [risk for surface in self.surfaces for risk in surface.risks.values()]
        if any(risk.assumed for risk in risks):
            yield Gap("singling out with real similar inputs", similar)
        # An attack that is over its limit stops early, and more releases would only add to it.
        tried = [risk.releases for risk in risks if risk.releases and risk.value <= risk.limit]
        if self.releases and min(tried, default=self.releases) < self.releases:
            what = f"more than {counted(min(tried), 'release')}, of the {self.releases} asked for"
            yield Gap(what, more_rows)

    def _attacker_gaps(self) -> Iterator[Gap]:
        if any(leak.unit != "recordings" for leak in self._identities):
            yield Gap(
                "enrolment and test on different days",
                "The split does not know when rows were recorded. Give each day as a `recording`, "
                "and use `--protocol recordings`.",
            )
        if self.preliminary:
            how = "Run the study without `--quick`."
            yield Gap("the neural, pretrained and gait attackers", how)
            yield Gap("the controls `scene_only` and `person_only`", how)
        elif not any("resnet" in name for name in self.attackers):
            yield Gap(
                "pretrained attackers",
                "The built-in ones read only images, and need their weights: leave out "
                "`--no-pretrained`. In Python, `attackers=` takes your own.",
            )
        yield Gap(
            "attackers with more data",
            "Run again with more rows of each person, and see whether the figures rise.",
        )
