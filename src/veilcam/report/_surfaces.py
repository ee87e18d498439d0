"""Each audited surface of a study or an audit, in one form for tables and figures."""

from collections.abc import Mapping
from typing import NamedTuple

from veilcam.formats import AuditResults, Leak, Results, Risks, Setting, Standing
from veilcam.report._wording import IDENTITY, PRELIMINARY

_UNCHECKED_PASSES = (
    "The passes are from an early release, which did not check that the attack could have "
    "succeeded. Run it again before relying on one."
)


class AuditedSurface(NamedTuple):
    setting: str  # empty in an audit
    number: int  # of the setting, from 1; 0 in an audit
    name: str
    leaks: Mapping[str, Leak]
    risks: Risks
    standing: Standing


def audited_surfaces(results: Results | AuditResults) -> list[AuditedSurface]:
    if isinstance(results, AuditResults):
        return [
            AuditedSurface(
                "", 0, name, results.leakage.get(name, {}), results.risks(name), standing
            )
            for name, standing in results.standings.items()
        ]
    return [
        AuditedSurface(
            setting.name,
            number,
            name,
            leaks := setting.leakage[name],
            leaks[IDENTITY].risks if IDENTITY in leaks else {},
            standing,
        )
        for number, setting in enumerate(results.settings, 1)
        for name, standing in setting.standings.items()
    ]


def early_release_caveat(results: Results | AuditResults) -> str:
    """Return a warning if a finding is `within-limit` by the rules of the first release.

    Args:
        results: What a study or an audit found.
    """
    options = results if isinstance(results, AuditResults) else results.method
    if results.run or options.releases is not None:
        return ""
    leaks = (leak for surface in audited_surfaces(results) for leak in surface.leaks.values())
    return _UNCHECKED_PASSES * any(leak.verdict == "within-limit" for leak in leaks)


def provenance(results: Results | AuditResults, setting: Setting | None = None) -> str:
    """Return what was not real or not checked, for an export that is read alone.

    Args:
        results: What a study or an audit found.
        setting: The only one of a study that the export shows.
    """
    if isinstance(results, AuditResults):
        return early_release_caveat(results)
    settings = [setting] if setting else results.settings
    said = ["The scenes are rendered."] * results.data.rendered
    if any(each.simulated for each in settings):
        captured = any(each.optic.startswith("captured") for each in settings)
        said.insert(0, f"The optics are simulated{', except captured' * captured}.")
    said = [PRELIMINARY * results.preliminary, *said, early_release_caveat(results)]
    return " ".join(filter(None, said))
