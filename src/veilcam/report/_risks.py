"""Each risk of a surface as a row of figures, and in words the figure that decided a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from veilcam.formats import Control, Estimate, Leak, Risk, RiskName, Risks, Unsettled, Verdict
from veilcam.report._wording import (
    IDENTITY,
    VERDICTS,
    counted,
    limit_of,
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
_OUTCOMES: dict[RiskName, str] = {
    "repeated": "from {releases}, the attacker is right {value} of the time",
    "linkability": "two rows of one person are linked with an AUC of {value}",
    "singling-out": "a similar input finds its record {value} of the time",
    "inversion": "a rebuilt input picks its source {value} of the time",
    "keys": "the attack across keys reaches {value}",
}


@dataclass(frozen=True)
class RiskRow:
    name: str
    found: Leak | Risk
    control: Control
    verdict: Verdict | None  # None where this figure decides nothing
    verdict_words: str
    facts: list[str]  # further figures, each in a few words
    method: list[str]  # sentences


def risk_rows(surface: str, leaks: Mapping[str, Leak], risks: Risks) -> list[RiskRow]:
    """Return naming from one row, then each risk that was tested, then each attribute."""
    rows = [_leak_row(IDENTITY, leaks[IDENTITY])] if IDENTITY in leaks else []
    rows += [_risk_row(surface, name, risks[name]) for name in RISK_NAMES if name in risks]
    return rows + [_leak_row(name, leak) for name, leak in leaks.items() if name != IDENTITY]


def _leak_row(target: str, leak: Leak) -> RiskRow:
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
    if target != IDENTITY and (repeated := leak.risks.get("repeated")):
        facts.append(outcome("repeated", repeated))
    elif leak.decided_by:
        words = f"see {RISK_NAMES[leak.decided_by]}"
        return RiskRow(name, leak, leak.shuffled, None, words, facts, method)
    words = VERDICTS[leak.verdict]
    return RiskRow(name, leak, leak.shuffled, leak.verdict, words, facts + _settling(leak), method)


def _risk_row(surface: str, name: RiskName, risk: Risk) -> RiskRow:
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
    return RiskRow(title, risk, risk.control, risk.verdict, words, facts + _settling(risk), method)


def _settling(found: Leak | Risk) -> list[str]:
    people = found.people_to_settle if found.verdict == "inconclusive" else None
    return [f"about {people:,} people would settle it"] if people else []


def _figure(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({span(estimate.interval)})"


def times_chance(leak: Leak) -> str:
    return f"{leak.times_chance:,.{int(leak.times_chance < 9.95)}f} times chance"


def outcome(name: RiskName, risk: Risk) -> str:
    """Return what the attack achieved, against guessing and the limit, as a clause."""
    releases = counted(risk.releases or 1, "release")
    said = _OUTCOMES[name].format(value=percent(risk.value), releases=releases)
    return f"{said} (guessing {percent(risk.baseline)}, limit {limit_of(risk)})"


def hidden_reason(leak: Leak) -> str:
    """Return what decided the verdict, if the figure beside its limit does not show that."""
    if leak.decided_by and leak.decided_by in leak.risks:
        return outcome(leak.decided_by, leak.risks[leak.decided_by])
    if leak.verdict == "leaks":
        return ""
    if leak.planted and not leak.planted.passed:
        return (
            f"the attack missed a planted signal ({percent(leak.planted.value)}, where an ideal "
            f"attacker reaches {percent(leak.planted.ideal)})"
        )
    if not leak.shuffled.passed:
        return f"on shuffled labels the attack gets {percent(leak.shuffled.value)}, not guessing"
    if leak.unseen and leak.unseen.value > leak.limit >= leak.value:
        return f"among people that the model never saw, it is {percent(leak.unseen.value)}"
    for analysis in leak.analyses.values():
        if analysis.releases_to_limit:
            return f"it is over the limit at {counted(analysis.releases_to_limit, 'release')}"
    if leak.verdict == "inconclusive" and not leak.interval[0] <= leak.limit <= leak.interval[1]:
        return "the figure is clear of the limit, but is in doubt: see the notes"
    return ""


def reasons(leaks: Mapping[str, Leak], risks: Risks) -> list[tuple[Verdict, str]]:
    """Return what keeps a surface from passing: all that leaks, or else all that is in doubt.

    Figures whose only fault is a wide interval share the last line, since few people give many.
    """
    leaking, doubted, wide = [], [], []
    for target, leak in leaks.items():
        title = target_name(target)
        if target == IDENTITY and leak.decided_by in risks:
            continue
        if leak.verdict == "leaks":
            leaking.append(f"{title}: {hidden_reason(leak) or _inferred(target, leak)}")
        elif hidden := hidden_reason(leak):
            doubted.append(f"{title}: {hidden}")
        elif leak.verdict == "inconclusive":
            wide.append(f"{title} {span(leak.interval)}")
    decisive = leaks[IDENTITY].decided_by if IDENTITY in leaks else None
    for name, risk in risks.items():
        said = f"{RISK_NAMES[name]}: {outcome(name, risk)}"
        if risk.verdict == "leaks":
            leaking.append(said)
        elif risk.verdict != "inconclusive":
            continue
        elif not risk.control.passed:
            doubted.append(f"{said}, and its control failed")
        elif risk.doubts:
            doubted.append(f"{said}, which is in doubt: see its row")
        elif name == decisive:
            doubted.append(f"{said}, with an interval of {span(risk.interval)}")
        else:
            wide.append(f"{RISK_NAMES[name]} {span(risk.interval)}")
    if leaking:
        return [("leaks", said) for said in leaking]
    doubted += [f"interval across the limit: {', '.join(wide)}"] * bool(wide)
    return [("inconclusive", said) for said in doubted]


def _inferred(target: str, leak: Leak) -> str:
    said = "the person is named" if target == IDENTITY else "it is inferred"
    chance = times_chance(leak) if target == IDENTITY else f"guessing {percent(leak.baseline)}"
    return f"{said} {percent(leak.value)} of the time ({chance}, limit {limit_of(leak)})"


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
