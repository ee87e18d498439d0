"""From measured risks to verdicts, and to what they mean for the finding on identity."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from veilcam.audit._intervals import mean_curves, mean_estimate, mean_figures
from veilcam.audit._limit import Limit, verdict_of
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._inversion import inversion
from veilcam.audit.risks._keys import linking_across_keys
from veilcam.audit.risks._linkability import linkability
from veilcam.audit.risks._singling_out import singling_out
from veilcam.formats import SEVERITY, Control, Estimate, Leak, MeasuredRisk, Risk, RiskName, Risks

# Each returns None where it does not apply. Repeated release has its own steps.
MEASURES: dict[RiskName, Callable[[RiskContext], MeasuredRisk | None]] = {
    "linkability": linkability,
    "inversion": inversion,
    "keys": linking_across_keys,
    "singling-out": singling_out,
}
_OF_PEOPLE = ("repeated", "linkability")  # the others recognise an input, whoever is in it
_SUCCESS: dict[RiskName, str] = {
    "repeated": "From {risk.releases} releases, an attacker is right {risk.value:.0%} of the time",
    "linkability": "Two rows of one person can be linked, with an AUC of {risk.value:.0%}",
    "inversion": "A rebuilt input picks its source {risk.value:.0%} of the time",
    "keys": "Records are linked across keys {risk.value:.0%} of the time",
}
_MOST_TIMES_THE_PEOPLE = 1000


def averaged_risk(versions: Sequence[MeasuredRisk]) -> MeasuredRisk:
    """Return one risk from those of each model behind a surface."""
    first, controls = versions[0], [version.control for version in versions]
    passed = 2 * sum(control.passed for control in controls) > len(controls)
    judged_on = next(control.judged_on for control in controls if control.passed == passed)
    update = dict(mean_estimate(versions)) | {
        "control": Control(**dict(mean_estimate(controls)), passed=passed, judged_on=judged_on),
        "figures": mean_figures([version.figures for version in versions]),
        "curves": mean_curves([version.curves for version in versions]),
        "doubts": list(dict.fromkeys(doubt for version in versions for doubt in version.doubts)),
    }
    if psnrs := [version.psnr for version in versions if version.psnr is not None]:
        update["psnr"] = float(np.mean(psnrs))
    return first.model_copy(update=update)


def judged(name: RiskName, measured: MeasuredRisk, via: str, limit: Limit, people: int) -> Risk:
    """Set a risk against its limit. A failed control, or any doubt, denies it a pass."""
    bound = (limit.on_naming if name == "repeated" else limit.on_advantage)(measured.baseline)
    verdict, to_settle = verdict_of(measured.interval, bound), None
    if not measured.control.passed or (measured.doubts and verdict != "leaks"):
        verdict = "inconclusive"
    elif verdict == "inconclusive":
        to_settle = people_to_settle(measured, bound, people)
    if to_settle and name == "repeated" and not limit.holds_among(to_settle):
        to_settle = None
    return Risk(
        **dict(measured),
        limit=bound,
        via=via,
        verdict=None if name == "singling-out" else verdict,
        people_to_settle=to_settle,
    )


def inherited_risks(own: Risks, below: Sequence[Risks]) -> Risks:
    """Whoever holds a surface can run the attacks on those that are computed from it."""

    def gravity(risk: Risk) -> int:
        return SEVERITY[risk.verdict or verdict_of(risk.interval, risk.limit)]

    risks = dict(own)
    for name, other in (item for found in below for item in found.items()):
        if other.interval[1] >= other.limit and (
            name not in risks or gravity(other) > gravity(risks[name])
        ):
            risks[name] = other
    return risks


def with_risks(leak: Leak, risks: Risks) -> Leak:
    """Return the finding with its risks, and with a worse verdict if a risk is over its limit."""
    update: dict[str, object] = {"risks": risks}
    verdict = leak.verdict
    for name, risk in risks.items():
        if risk.verdict is None or risk.value <= risk.limit:
            continue
        implied = risk.verdict if name in _OF_PEOPLE else "inconclusive"
        if SEVERITY[implied] > SEVERITY[verdict]:
            verdict = implied
            sure = "over" if risk.verdict == "leaks" else "probably over"
            note = f"{_SUCCESS[name].format(risk=risk)}, which is {sure} the limit."
            update |= {"verdict": verdict, "decided_by": name, "notes": [*leak.notes, note]}
            update |= {"units_to_settle": None, "people_to_settle": risk.people_to_settle}
    return leak.model_copy(update=update)


def people_to_settle(risk: Estimate, limit: float, people: int) -> int | None:
    """The interval shrinks with the square root of their number."""
    reach = abs(risk.interval[risk.value < limit] - risk.value)
    gap = abs(limit - risk.value)
    if not people or reach**2 >= _MOST_TIMES_THE_PEOPLE * gap**2:
        return None
    return max(people + 1, math.ceil(people * (reach / gap) ** 2))
