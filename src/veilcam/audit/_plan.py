"""From options and a data set to an audit that is ready to run."""

from collections.abc import Mapping, Sequence

from veilcam.audit._audit import Audit
from veilcam.audit._limit import Limit
from veilcam.audit.analyses._registry import chosen_analyses
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._suite import attacker_suite, quick_suite
from veilcam.data import Dataset, numeric_columns
from veilcam.formats import AuditOptions


def plan_audit(
    dataset: Dataset,
    options: AuditOptions,
    *,
    attackers: Mapping[str, Attacker] | None = None,
    analyses: Sequence[str] = (),
    images: bool = True,
) -> Audit:
    """Return the audit that `options` describe.

    Args:
        dataset: Its rows give the people, the attributes and the groups.
        options: Naming nuisance columns asks for the analysis that uses them.
        attackers: By name, to join the built-in ones.
        analyses: To run beside those of `options`.
        images: False if no surface holds images, so that no network for them is downloaded.
    """
    suite = quick_suite() if options.quick else attacker_suite(options.pretrained and images)
    return Audit(
        dataset.rows,
        {**suite, **(attackers or {})},
        Limit.of(options),
        options.seed,
        options.protocol,
        chosen_analyses([*options.analyses, *analyses, *["residualised"] * bool(options.nuisance)]),
        numeric_columns(dataset, options.nuisance) if options.nuisance else None,
        options.releases,
        preliminary=options.quick,
    )
