"""The setting to use, and what may leave the device under it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from veilcam.audit import IDENTITY
from veilcam.core.errors import InputError
from veilcam.formats import Answer, Estimate, Goal, Quoted, Setting
from veilcam.report import PRELIMINARY
from veilcam.study.conclusions import _sentences
from veilcam.study.conclusions._choice import choose, earns_its_place, works
from veilcam.study.conclusions._cross_fitting import CrossFit
from veilcam.study.conclusions._differences import Differences
from veilcam.study.conclusions._figures import identity, may_leave, unsettled, useful


def answer(
    settings: Sequence[Setting],
    goal: Goal,
    people: np.ndarray | None = None,
    *,
    preliminary: bool = False,
) -> Answer:
    """Choose the setting to recommend, and sort its surfaces by whether they may leave.

    A recommended setting is useful, has a surface in which no leak was found, and is measurably
    better than `clean` if that was tested.

    Args:
        settings: As measured, on the same rows.
        goal: What counts as useful.
        people: Each row's person, from `people_of`, to quote figures that are cross-fitted.
        preliminary: Whether they are from a quick study, which the reason then says first.
    """
    if (utility := settings[0].utility) and utility.metric != goal.metric.key:
        # Judged by another metric's direction, a large error would pass for a high accuracy.
        raise InputError(
            f"The task measures {utility.metric!r}, but declares the metric {goal.metric.key!r}. "
            f"Give its `Task` a `metric=Metric(key={utility.metric!r}, ...)`."
        )
    cross_fit = CrossFit.of(settings, partial(choose, goal=goal), people)
    found = answer_about(choose(settings, goal), Differences(settings, goal), cross_fit)
    return found.model_copy(update={"reason": _joined(PRELIMINARY * preliminary, found.reason)})


def answer_about(best: Setting, differences: Differences, cross_fit: CrossFit) -> Answer:
    """Return the answer about a setting that has been chosen.

    Args:
        best: The setting that was chosen on everybody.
        differences: Holds the goal, and the settings to compare it with.
        cross_fit: The same choice, made without each part of the people.
    """
    goal, shown = differences.goal, _as_quoted(best, cross_fit)
    # Both its own figure and the cross-fitted one have to be useful.
    judged = best if useful(shown, goal) and not useful(best, goal) else shown
    on_utility, on_choice = _sentences.on_utility(judged, goal), ""
    if set(cross_fit.counts) - {best.name}:
        on_choice = _sentences.on_the_choice(best, cross_fit.counts, goal)
    leak = identity(shown) if best.identity == "measured" else None
    quoted = Quoted(
        utility=_bare(judged.utility),
        identity=_bare(leak),
        person_only=_bare(leak and leak.person_only),
        chosen=cross_fit.counts,
    )
    if leak is None:
        return Answer(
            recommended=None,
            reason=_joined(_sentences.NOT_MEASURED, on_utility, on_choice),
            about=None,
            may_leave=[],
            must_not_leave=[],
            undecided=[],
            quoted=quoted,
        )

    sound = works(best, goal) and useful(judged, goal) and earns_its_place(best, differences)
    cleared, standings = may_leave(best), best.standings
    leaking = [surface for surface, standing in standings.items() if standing.verdict == "leaks"]
    return Answer(
        recommended=best.name if sound else None,
        reason=_joined(
            on_utility,
            *_sentences.on_the_sensor(shown),
            *_sentences.on_the_others(best, differences),
            on_choice,
            *_sentences.on_the_surfaces(best),
        ),
        about=best.name,
        may_leave=cleared,
        must_not_leave=leaking,
        undecided=[surface for surface in standings if surface not in cleared + leaking],
        unsettled={surface: standings[surface].unsettled for surface in unsettled(best)},
        quoted=quoted,
    )


def _as_quoted(best: Setting, cross_fit: CrossFit) -> Setting:
    """Return the setting with cross-fitted figures of utility and of identity at the sensor."""
    utility = best.utility and cross_fit.figure(best.utility, lambda setting: setting.utility)
    leakage = dict(best.leakage)
    if best.identity == "measured":
        leak = cross_fit.figure(identity(best), identity)
        if leak.person_only:
            person = cross_fit.figure(leak.person_only, lambda found: identity(found).person_only)
            leak = leak.model_copy(update={"person_only": person})
        leakage["sensor"] = leakage["sensor"] | {IDENTITY: leak}
    return best.model_copy(update={"utility": utility, "leakage": leakage})


def _bare(figure: Estimate | None) -> Estimate | None:
    return figure and Estimate(value=figure.value, interval=figure.interval)


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
