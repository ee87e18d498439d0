"""The figure that decided each verdict, in words that need no statistics."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from veilcam.formats import Control, Leak, Risk, RiskName, Risks, Standing, Verdict
from veilcam.report._wording import IDENTITY, counted, limit_of, percent, span, target_meaning

_EVENTS: dict[RiskName, str] = {
    "repeated": "from {releases} together, {event}",
    "linkability": "two records of one person are matched up",
    "singling-out": "a similar input finds its record",
    "inversion": "a rebuilt picture is matched to its original",
    "keys": "records under two keys are matched up",
}
_SPREAD_LEAK = "A leak of twice the limit's advantage"  # as the positive control words its doubt
_MOST_DECIMALS = 3


class Decision(NamedTuple):
    verdict: Verdict
    words: str


@dataclass(frozen=True)
class Explainer:
    """Words the verdicts of one setting, or of one audit. Each is a clause in lower case.

    Attributes:
        surfaces: The names of all its surfaces.
        not_measured: The columns that had too few rows to attack.
        rendered: Whether `veilcam synth` made the data.
    """

    surfaces: Collection[str] = ()
    not_measured: Sequence[str] = ()
    rendered: bool = False

    def surface(self, name: str, leaks: Mapping[str, Leak], risks: Risks) -> list[Decision]:
        """Return what decided whether a surface may leave, the weightiest first; never nothing.

        That is all that leaks, or else all that is undecided, or else the figure of identity.

        Args:
            name: The surface's.
            leaks: Its findings, by target.
            risks: Its risks.
        """
        standing = Standing.of(leaks, risks, self.not_measured)
        if standing.may_leave:
            others = len(leaks) > 1 or any(risk.verdict for risk in risks.values())
            words = self.finding(name, IDENTITY, leaks[IDENTITY])
            rest = "; all else tested passes too" * (others and not standing.singled_out)
            return [Decision("within-limit", words + rest)]
        leaking = standing.verdict == "leaks"
        named = {question.name for question in standing.unsettled}
        deciding = [
            (self.finding(name, target, leak), leak)
            for target, leak in leaks.items()
            if (leak.verdict == "leaks" if leaking else target in named)
        ]
        over = [words for words, leak in deciding if leaking or leak.value > leak.limit]
        said = [*over, *(words for words, _ in deciding)]
        said += [
            self.risk(name, kind, risk)
            for kind, risk in risks.items()
            if risk.verdict == standing.advice
        ]
        if not leaking:
            said = ["identity was not measured"] * (IDENTITY not in leaks) + said
            said += [
                f"there was too little data to test {target_meaning(target, self.rendered)}"
                for target in self.not_measured
                if target != IDENTITY
            ]
        # A risk that decided the verdict on identity is in both lists.
        return [Decision(standing.advice, words) for words in dict.fromkeys(said)]

    def finding(self, surface: str, target: str, leak: Leak) -> str:
        """Return what decided the verdict on one target.

        Args:
            surface: The name of the surface that was attacked.
            target: "subject", or an attribute's column.
            leak: The finding.
        """
        if leak.decided_by and leak.decided_by in leak.risks:
            return self.risk(surface, leak.decided_by, leak.risks[leak.decided_by], target)
        event = self._through(surface, leak.via) + self._event(target)
        if not leak.shuffled.passed:
            return _failed_control(event, leak, leak.shuffled)
        said = f"{event} {against_limit(leak)}" + _guessing(leak) * (target != IDENTITY)
        if leak.verdict == "leaks" or leak.interval[0] <= leak.limit <= leak.interval[1]:
            return said
        if obstacle := next(_obstacles(leak), ""):
            return f"{event} {percent(leak.value)} of the time (limit {limit_of(leak)}), {obstacle}"
        repeated = leak.risks.get("repeated")
        if target != IDENTITY and repeated and repeated.verdict == "inconclusive":
            return f"one output passes, but {self.risk(surface, 'repeated', repeated, target)}"
        return said

    def risk(self, surface: str, name: RiskName, risk: Risk, target: str = IDENTITY) -> str:
        """Return what decided the verdict on one risk.

        Args:
            surface: The name of the surface that was attacked.
            name: The risk's.
            risk: Its figures.
            target: Whose repeated release it is.
        """
        releases = counted(risk.releases or 1, "output")
        event = _EVENTS[name].format(releases=releases, event=self._event(target))
        event = self._through(surface, risk.via) + event
        if not risk.control.passed:
            return _failed_control(event, risk, risk.control)
        doubted = risk.doubts and risk.interval[1] < risk.limit
        doubt = f", but {_as_clause(risk.doubts[0])}" if doubted else ""
        naming = name == "repeated" and target == IDENTITY
        return f"{event} {against_limit(risk)}{_guessing(risk) * (not naming)}{doubt}"

    def _event(self, target: str) -> str:
        if target == IDENTITY:
            return "the person is named"
        return f"{target_meaning(target, self.rendered)} is worked out"

    def _through(self, surface: str, via: str) -> str:
        return f"via {via}, made from it, " if via != surface and via in self.surfaces else ""


def against_limit(found: Leak | Risk) -> str:
    """Return a figure, and the end of its interval that is set against the limit."""
    (low, high), often = found.interval, f"{percent(found.value)} of the time"
    end, limit = _told_apart(low if found.value > found.limit else high, found)
    if low > found.limit:
        return f"{often} (at least {end}), over the limit of {limit}"
    if high < found.limit:
        return f"{often} (at most {end}), under the limit of {limit}"
    if found.value > found.limit:
        return f"{often}, over the limit of {limit}, though perhaps only {end}"
    return f"{often} but perhaps up to {end}, over the limit of {limit}"


def control_reading(control: Control, baseline: float) -> str:
    """Return the interval that judged a control, against the guessing that it had to include."""
    guessing, judged = f"guessing ({percent(baseline)})", control.judged_on
    # With several models, most of them decide, and their mean interval may disagree.
    if judged is None or (judged[0] <= round(baseline, 12) <= judged[1]) != control.passed:
        return f"{'not ' * control.passed}clearly different from {guessing}"
    return f"{span(judged)} {'includes' if control.passed else 'leaves out'} {guessing}"


def _guessing(found: Leak | Risk) -> str:
    """That of naming a person is said once, above all the verdicts."""
    return f" (guessing: {percent(found.baseline)})"


def _told_apart(end: float, found: Leak | Risk) -> tuple[str, str]:
    """Return an interval's end and the limit, with the decimals to show which is the greater."""
    texts = percent(end), limit_of(found)
    for decimals in range(1, _MOST_DECIMALS + 1):
        shown_end, shown_limit = (float(text.strip("<%")) for text in texts)
        if (shown_end - shown_limit) * (end - found.limit) > 0:
            break
        texts = f"{end:.{decimals}%}", f"{found.limit:.{decimals}%}"
    return texts


def _failed_control(event: str, found: Leak | Risk, control: Control) -> str:
    reading = control_reading(control, found.baseline)
    return (
        f"{event} {percent(found.value)} of the time, but a check failed: with nothing to find, "
        f"the attacker gets {percent(control.value)}; {reading}"
    )


def _obstacles(leak: Leak) -> Iterator[str]:
    """Yield what denies a pass to a finding whose interval is clear of the limit."""
    if leak.unseen and leak.unseen.value > leak.limit:
        yield f"but {percent(leak.unseen.value)} among people that the model never saw"
    for analysis in leak.analyses.values():
        if analysis.releases_to_limit:
            yield f"but is over it from {counted(analysis.releases_to_limit, 'output')} together"
    if leak.verdict == "within-limit":
        return
    if leak.planted and not leak.planted.passed:
        yield (
            f"but the attacker missed a leak planted to test it ({percent(leak.planted.value)}, "
            f"where {percent(leak.planted.ideal)} was possible)"
        )
    if leak.person_only and leak.person_only.value > leak.limit:
        yield f"but {percent(leak.person_only.value)} from the person alone, without the room"
    if leak.clear_fails and (clear := leak.clear_person_only or leak.clear):
        yield (
            f"but the attacker fails on an ordinary camera too ({percent(clear.value)}), so "
            "that shows nothing"
        )
    if leak.reliably_named:
        yield f"but {leak.reliably_named:,} of the {leak.classes:,} people reliably"
    for doubt in leak.doubts:
        if leak.planted and doubt.startswith(_SPREAD_LEAK):
            yield f"but the data is too little to rule out a leak of {percent(leak.planted.ideal)}"
        else:
            yield f"but {_as_clause(doubt)}"
    yield "but that is in doubt: see the notes"


def _as_clause(sentences: str) -> str:
    first = sentences.partition(". ")[0].removesuffix(".")
    return first[:1].lower() + first[1:]
