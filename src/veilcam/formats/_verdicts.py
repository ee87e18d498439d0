"""How a surface stands when all its findings are taken together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import BaseModel

from veilcam.formats._findings import SEVERITY, Leak, Risk, Risks, Verdict

_IDENTITY = "subject"
_ONLY_ONE_RELEASE_PASSES = ("within-limit", "inconclusive")
_ADVICE: dict[Verdict, str] = {
    "within-limit": "may leave",
    "leaks": "must not leave",
    "inconclusive": "undecided",
}


class Unsettled(BaseModel):
    """A question about a surface that the data did not decide."""

    name: str  # "subject", "attr_..." or a risk's name
    people_to_settle: int | None = None  # in all; None if there is no estimate


@dataclass(frozen=True)
class Standing:
    """The one judgement of a surface, which answers, headlines and exit codes all follow.

    Attributes:
        verdict: The worst over its targets and its deciding risks. A column that could not be
            measured counts as inconclusive. A risk that was not tested does not count.
        no_leak_found: See `NO_LEAK_FOUND`. It is enough to recommend a setting.
        unsettled: The targets and risks that are inconclusive, and the columns not measured.
        singled_out: The risk of singling out, if it is clearly over its limit. It decides nothing.
    """

    NO_LEAK_FOUND: ClassVar = "identity is within the limit and no figure is over its own limit"
    MAY_LEAVE: ClassVar = "identity, every attribute and every tested risk are within their limits"

    verdict: Verdict
    no_leak_found: bool
    unsettled: list[Unsettled]
    singled_out: Risk | None

    @property
    def may_leave(self) -> bool:
        """See `MAY_LEAVE`."""
        return self.no_leak_found and self.verdict == "within-limit"

    @property
    def advice(self) -> Verdict:
        """The verdict, except that only a surface that may leave is within the limit."""
        return worst_verdict([self.verdict, "within-limit" if self.may_leave else "inconclusive"])

    @property
    def words(self) -> str:
        """What to do with the surface: "may leave", "must not leave" or "undecided"."""
        return _ADVICE[self.advice]

    @classmethod
    def of(
        cls, leaks: Mapping[str, Leak], risks: Risks | None = None, not_measured: Sequence[str] = ()
    ) -> Self:
        """Judge one surface.

        Args:
            leaks: Its findings, by target.
            risks: Its risks, where there is no identity finding to hold them.
            not_measured: The columns that had too few rows to attack.
        """
        identity = leaks.get(_IDENTITY)
        risks = identity.risks if identity else risks or {}
        judged: list[tuple[str, Verdict, int | None]] = [
            *((name, _verdict(leak), leak.people_to_settle) for name, leak in leaks.items()),
            *((name, r.verdict, r.people_to_settle) for name, r in risks.items() if r.verdict),
            *(
                (name, "inconclusive", risk.people_to_settle)
                for name, leak in leaks.items()
                for risk in leak.risks.values()
                if name != _IDENTITY and (leak.verdict, risk.verdict) == _ONLY_ONE_RELEASE_PASSES
            ),
            *((name, "inconclusive", None) for name in not_measured),
        ]
        verdict = worst_verdict(verdict for _, verdict, _ in judged)
        over = any(map(_over_its_limit, leaks.values())) or any(
            risk.value > risk.limit for risk in risks.values() if risk.verdict
        )
        passed = identity is not None and identity.verdict == "within-limit"
        singling = risks.get("singling-out")
        return cls(
            verdict=verdict,
            no_leak_found=passed and not over and verdict != "leaks",
            unsettled=[
                Unsettled(name=name, people_to_settle=people)
                for name, found, people in judged
                if found == "inconclusive"
            ],
            singled_out=singling if singling and singling.interval[0] > singling.limit else None,
        )


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of `verdicts`. Where nothing was judged, nothing has passed."""
    return max(verdicts, key=SEVERITY.__getitem__, default="inconclusive")


def _over_its_limit(leak: Leak) -> bool:
    """Whether the figure is over its limit: overall, on unseen people, or in a further analysis."""
    repeated = any(analysis.releases_to_limit for analysis in leak.analyses.values())
    return max(leak.value, (leak.unseen or leak).value) > leak.limit or repeated


def _verdict(leak: Leak) -> Verdict:
    doubted = leak.verdict == "within-limit" and _over_its_limit(leak)
    return "inconclusive" if doubted else leak.verdict
