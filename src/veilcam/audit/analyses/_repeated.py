"""Repeated release within one recording: leakage against the number of outputs in a row."""

from veilcam.audit._attack import strongest, tally
from veilcam.audit._bundles import AGGREGATORS, attack_bundles, bundle, runs_of_releases
from veilcam.audit.analyses._context import Context
from veilcam.formats import Analysis, Leak

_RELEASES = (1, 2, 5, 10, 25, 50, 100)
_STRONGEST = "strongest"


def repeated(context: Context) -> Analysis | None:
    whole = context.problem
    runs = runs_of_releases([context.rows[index] for index in whole.rows.tolist()], whole)
    figures = {}
    curves: dict[str, list[tuple[float, float]]] = {}
    for count in _RELEASES:
        if not (bundles := bundle(runs, whole, count)):
            break
        members, problem = bundles
        outcome = attack_bundles(context.views.plain, members, problem, AGGREGATORS, context.seed)
        best = tally(strongest([outcome], problem)[0] == 0, problem).estimate()
        fewer = f" ({problem.class_count} people)" * (problem.class_count < whole.class_count)
        figures[f"{count} release{'s' * (count > 1)}{fewer}"] = best
        curves.setdefault(_STRONGEST, []).append((count, best.value))
        for name, ranks in zip(AGGREGATORS, outcome.ranks, strict=True):
            curves.setdefault(name, []).append((count, tally(ranks == 0, problem).value))
    if not figures:
        return None
    return Analysis(
        title="Repeated release",
        summary="The attacker sees consecutive outputs of one person, in bundles that stay inside "
        "a group and share no source frame, and chooses an aggregator on enrolment rows.",
        figures=figures,
        curves=curves,
        axes=("releases seen", "identity leakage"),
    )


def conclude(analysis: Analysis, leak: Leak) -> Analysis:
    counts = [int(count) for count, _ in analysis.curves[_STRONGEST]]
    found = list(zip(counts, analysis.figures.values(), strict=True))
    over = next((count for count, figure in found if figure.value > leak.limit), None)
    surely = next((count for count, figure in found if figure.interval[0] > leak.limit), None)
    if over is None:
        sure = all(figure.interval[1] < leak.limit for _, figure in found)
        said = f"It stays under the limit up to {counts[-1]}, the most that the groups allow"
        said += "." if sure else ", though not with its whole interval."
    elif surely is None:
        said = f"It passes the limit at {over}, though never with its whole interval."
    else:
        said = f"It passes the limit at {over}, and with its whole interval at {surely}."
    update = {"summary": f"{analysis.summary} {said}", "releases_to_limit": over}
    return analysis.model_copy(update=update)
