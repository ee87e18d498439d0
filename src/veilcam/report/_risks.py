"""Each risk of a surface as a row of figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from veilcam.formats import Control, Estimate, Leak, Risk, RiskName, Risks, Unsettled, Verdict
from veilcam.report._decisions import Explainer
from veilcam.report._wording import (
    IDENTITY,
    VERDICTS,
    counted,
    percent,
    span,
    target_name,
)

RISK_NAMES: dict[RiskName, str] = {
    "repeated": "repeated release",
    "linkability": "linkability",
    "singling-out": "singling out",
    "inversion": "inversion",
    "keys": "linking across keys",
}


@dataclass(frozen=True)
class RiskRow:
    name: str
    found: Leak | Risk
    control: Control
    verdict: Verdict | None  # None where this figure decides nothing
    verdict_words: str
    reason: str  # the figure that decided the verdict, in words
    facts: list[str]  # further figures, each in a few words
    method: list[str]  # sentences


def risk_rows(
    surface: str, leaks: Mapping[str, Leak], risks: Risks, explainer: Explainer
) -> list[RiskRow]:
    """Return naming from one row, then each risk that was tested, then each attribute."""
    rows = {target: _leak_row(surface, target, leak, explainer) for target, leak in leaks.items()}
    first = [rows.pop(IDENTITY)] if IDENTITY in rows else []
    tested = [
        _risk_row(surface, name, risks[name], explainer) for name in RISK_NAMES if name in risks
    ]
    return [*first, *tested, *rows.values()]


def _leak_row(surface: str, target: str, leak: Leak, explainer: Explainer) -> RiskRow:
    name, facts = f"inference: {target_name(target)}", []
    if target == IDENTITY:
        name, facts = "naming from one row", [times_chance(leak)]
    if leak.reliably_named is not None:
        facts.append(f"{leak.reliably_named:,} of {leak.classes:,} people reliably named")
    if leak.planted:
        result = "caught" if leak.planted.passed else "missed"
        facts.append(f"positive control: {result} the planted signal, at {_figure(leak.planted)}")
    method = [f"Balanced accuracy among {leak.classes:,} classes, on {leak.protocol}."]
    if leak.planted:
        method.append(
            f"A signal was planted in {counted(leak.planted.planted_in, 'value')}, on which an "
            f"ideal attacker would reach {percent(leak.planted.ideal)}."
        )
    if target == IDENTITY and leak.decided_by:
        words = f"see {RISK_NAMES[leak.decided_by]}"
        return RiskRow(name, leak, leak.shuffled, None, words, "", facts, method)
    if target != IDENTITY and not leak.decided_by and (repeated := leak.risks.get("repeated")):
        facts.append(f"from {counted(repeated.releases or 1, 'release')}: {_figure(repeated)}")
    words, reason = VERDICTS[leak.verdict], explainer.finding(surface, target, leak)
    facts += _settling(leak)
    return RiskRow(name, leak, leak.shuffled, leak.verdict, words, reason, facts, method)


def _risk_row(surface: str, name: RiskName, risk: Risk, explainer: Explainer) -> RiskRow:
    title = RISK_NAMES[name] + (" (AUC)" if name == "linkability" else "")
    title += f" ({risk.releases})" if risk.releases else " (assumed)" * risk.assumed
    # D-sys runs from 0 to 1 like the rates, but is no fraction of anything.
    facts = [
        f"{label}: {figure.value:.2f}" if "sys" in label else f"{label}: {percent(figure.value)}"
        for label, figure in risk.figures.items()
    ]
    if risk.psnr is not None:
        mean = "" if risk.baseline_psnr is None else f" (mean input: {risk.baseline_psnr:z.1f} dB)"
        facts.append(f"PSNR: {risk.psnr:z.1f} dB{mean}")
    if risk.via != surface:
        facts.append(f"via {risk.via}")
    words = VERDICTS[risk.verdict] if risk.verdict else "does not decide"
    method = [risk.method, *risk.doubts]
    reason, facts = explainer.risk(surface, name, risk), facts + _settling(risk)
    return RiskRow(title, risk, risk.control, risk.verdict, words, reason, facts, method)


def _settling(found: Leak | Risk) -> list[str]:
    people = found.people_to_settle if found.verdict == "inconclusive" else None
    return [f"about {people:,} people would settle it"] if people else []


def _figure(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({span(estimate.interval)})"


def times_chance(leak: Leak) -> str:
    return f"{leak.times_chance:,.{int(leak.times_chance < 9.95)}f} times chance"


def unsettled_sentence(unsettled: Sequence[Unsettled]) -> str:
    """Return what is unsettled and how many people would settle it, as one or two sentences.

    Args:
        unsettled: The open questions of one or more surfaces.

    >>> unsettled_sentence([Unsettled(name="attr_age", people_to_settle=40)])
    'Unsettled: age. About 40 people in all would settle that.'
    """
    names = {str(name): words for name, words in RISK_NAMES.items()}

    def listed(questions: Sequence[Unsettled]) -> str:
        return ", ".join(dict.fromkeys(names.get(q.name) or target_name(q.name) for q in questions))

    # A question is settled only when it is so on every surface.
    unknown = {question.name for question in unsettled if not question.people_to_settle}
    known = [question for question in unsettled if question.name not in unknown]
    sentence = f"Unsettled: {listed(unsettled)}." if unsettled else ""
    if known:
        people = max(question.people_to_settle or 0 for question in known)
        what = listed(known) if unknown else "that"
        sentence += f" About {people:,} people in all would settle {what}."
    return sentence
