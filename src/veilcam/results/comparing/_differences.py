"""Each study's differences from those before it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from veilcam.formats import ComparedFigure, Estimate, MeanOverSeeds, StudyDifference
from veilcam.results._paired import difference, paired_difference
from veilcam.results.comparing._comparability import (
    caveats_between,
    caveats_on_identity,
    obstacle_between,
    obstacle_to_figure,
)
from veilcam.results.comparing._repeats import FIGURES, Repeats
from veilcam.results.comparing._shared_rows import SharedRows


class _Side(NamedTuple):
    study: Repeats
    setting: str


def differences_between(studies: Sequence[Repeats]) -> list[StudyDifference]:
    """Return the differences of every pair of studies. Those from one setting hold together."""
    pairs = list(_pairs(studies))
    among = Counter(
        (other.study.name, other.setting)
        for own, other in pairs
        if not obstacle_between(own.study, other.study)
    )
    return [
        _difference(own, other, figure, among[other.study.name, other.setting])
        for own, other in pairs
        for figure in FIGURES
        if all(side.study.mean(side.setting, figure) for side in (own, other))
    ]


def _pairs(studies: Sequence[Repeats]) -> Iterator[tuple[_Side, _Side]]:
    """A setting meets its namesake in an earlier study or, if it has none, all of that study's."""
    for place, earlier in enumerate(studies):
        for later in studies[place + 1 :]:
            for name in later.settings:
                for against in [name] if name in earlier.settings else earlier.settings:
                    yield _Side(later, name), _Side(earlier, against)


def _difference(own: _Side, other: _Side, figure: ComparedFigure, among: int) -> StudyDifference:
    found = StudyDifference(
        study=own.study.name,
        setting=own.setting,
        against_study=other.study.name,
        against_setting=other.setting,
        figure=figure,
    )
    first, second = (side.study.settings[side.setting][0] for side in (own, other))
    if obstacle := obstacle_between(own.study, other.study):
        found.notes = [f"They are not comparable: {obstacle}."]
        return found
    shared = SharedRows.of(
        (own.study.predictions, own.setting), (other.study.predictions, other.setting), figure
    )
    pairable = bool(own.study.predictions and other.study.predictions)
    obstacle = obstacle_to_figure(first, second, figure)
    if obstacle := obstacle or (_obstacle_to_pairing(shared, figure) if pairable else None):
        subject = "Utility" if figure == "utility" else "Identity"
        found.notes = [f"{subject} is not comparable: {obstacle}."]
        return found

    means = [side.study.mean(side.setting, figure) for side in (own, other)]
    assert means[0] and means[1]
    if shared:
        found.difference = paired_difference(shared.own, shared.others, among)
        found.paired, found.rows, found.people = True, len(shared.own.rows), shared.people
        if not shared.complete:
            found.notes.append(
                "They share only some of their tested rows. A difference is over those alone, so "
                "it need not be the difference of the two figures."
            )
    else:
        found.difference = difference(means[0], means[1], among)
        found.notes.append(_why_unpaired(own.study, other.study))
    found.notes += caveats_between(own.study.first, other.study.first)
    if figure != "utility":
        found.notes += caveats_on_identity(first, second)
    if _within_spread_of_seeds(found.difference, means[0], means[1]):
        found.notes.append(
            f"A difference in {figure} is measurable over people, but is less than twice its "
            "standard error over seeds. Run more seeds."
        )
    return found


def _obstacle_to_pairing(shared: SharedRows | None, figure: ComparedFigure) -> str | None:
    if shared and not shared.agree:
        truths = "right answers" if figure == "utility" else "people"
        return f"they give the same recordings different {truths}"
    if not shared or shared.people < 2:
        return "fewer than two people were tested in both"
    return None


def _why_unpaired(own: Repeats, other: Repeats) -> str:
    lacking = " and ".join(study.name for study in (own, other) if not study.predictions)
    reason = f"The differences are unpaired, for want of the predictions of {lacking}."
    if own.first.run and other.first.run:
        return reason
    return f"{reason} The data is taken to be the same because its counts agree; nothing proves it."


def _within_spread_of_seeds(found: Estimate, own: MeanOverSeeds, other: MeanOverSeeds) -> bool:
    """An interval over people does not see a seed that was good or bad for everybody."""
    error = math.sqrt(sum((mean.sd or 0) ** 2 / mean.n for mean in (own, other)))
    return not found.interval[0] <= 0 <= found.interval[1] and abs(found.value) < 2 * error
