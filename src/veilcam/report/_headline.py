"""The one line that sums an audit up, on the page and in the terminal."""

from collections.abc import Iterable

from veilcam.formats import AuditResults, Standing
from veilcam.report._risks import unsettled_sentence
from veilcam.report._wording import IDENTITY, counted, findings_of, target_meaning


def audit_headline(results: AuditResults) -> str:
    """Return the worst finding, and that the records are not anonymous if they are not."""
    headline = _leak_headline(results) if results.verdict == "leaks" else _no_leak_headline(results)
    if not (warning := not_anonymous(results.standings.values())):
        return headline
    return f"{headline}{', but ' if results.verdict == 'within-limit' else '; '}{warning}"


def not_anonymous(standings: Iterable[Standing]) -> str:
    """Return a clause on singling out, or nothing if it succeeded on no surface.

    Args:
        standings: Those of the surfaces in question.
    """
    risks = [standing.singled_out for standing in standings if standing.singled_out]
    if not risks:
        return ""
    return "assume that " * all(risk.assumed for risk in risks) + "the records are not anonymous"


def what_is_unsettled(results: AuditResults) -> str:
    """Return the open questions of the surfaces that are inconclusive."""
    undecided = [found for found in results.standings.values() if found.verdict == "inconclusive"]
    return unsettled_sentence([question for found in undecided for question in found.unsettled])


def _leak_headline(results: AuditResults) -> str:
    leaks = [found[1:] for found in findings_of(results.leakage) if found[2].verdict == "leaks"]
    risks = [
        (name, risk)
        for surface in results.standings
        for name, risk in results.risks(surface).items()
        if risk.verdict == "leaks"
    ]
    names = {name for name, _ in risks}
    if any(target == IDENTITY and not leak.decided_by for target, leak in leaks):
        return "These features identify people"
    if "repeated" in names:
        fewest = min(risk.releases or 1 for name, risk in risks if name == "repeated")
        return f"These features identify people from {counted(fewest, 'release')}"
    if "inversion" in names:
        return "The inputs can be rebuilt from these features"
    if "linkability" in names:
        return "These features link the rows of one person"
    if "keys" in names:
        return "These features can be linked across keys"
    targets = dict.fromkeys(target_meaning(target) for target, _ in leaks)
    return f"These features give away {', '.join(targets)}"


def _no_leak_headline(results: AuditResults) -> str:
    standings = results.standings
    if not any(IDENTITY in leaks for leaks in results.leakage.values()):
        if any(standing.unsettled for standing in standings.values()):
            return "The audit is inconclusive, and identity leakage was not measured"
        return "Identity leakage was not measured"
    if results.verdict == "inconclusive":
        nothing_found = all(standing.no_leak_found for standing in standings.values())
        return "The audit is inconclusive" + ", though no leak was found" * nothing_found
    risks = [risk for surface in standings for risk in results.risks(surface).values()]
    if all(risk.interval[1] < risk.limit for risk in risks):
        return "Every attack stayed within the limit"
    return "The verdict is within the limit"  # singling out, which does not decide, was not
