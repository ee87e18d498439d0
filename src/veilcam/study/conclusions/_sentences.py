"""The answer's reasons, in plain words."""

from collections.abc import Mapping, Sequence

from veilcam.formats import Goal, Setting, Utility
from veilcam.report import not_anonymous, percent, unsettled_sentence
from veilcam.study.conclusions._choice import protected_surfaces
from veilcam.study.conclusions._differences import Differences
from veilcam.study.conclusions._figures import (
    identity,
    no_leak_found,
    unsettled,
    useful,
)
from veilcam.study.conclusions._paired import fewest_to_settle, with_more_data

NOT_MEASURED = (
    "Identity leakage is not measured: that takes a `subject` column, with at least two people who "
    "each appear in two groups."
)
_MOST_NAMES = 3


def on_utility(setting: Setting, goal: Goal) -> str:
    utility = setting.utility
    if utility is None:
        return ""
    metric, advice = goal.metric.asking(utility.question), ""
    if useful(setting, goal):
        ending = metric.if_useful
    elif goal.met_by(utility.value, utility.baseline):
        ending, advice = metric.if_unproven, _units_needed(utility, goal)
    elif metric.gain(metric.worse_end(utility.interval)) <= metric.gain(utility.baseline):
        ending = metric.if_at_baseline
    else:
        ending = metric.if_short
    outcome = filled(metric.outcome + ending, setting.optic, utility, goal)
    return f"With {setting.name}, {outcome}.{advice}"


def _units_needed(utility: Utility, goal: Goal) -> str:
    needed = fewest_to_settle(
        utility.units,
        lambda copies: goal.shown_by(with_more_data(utility, copies).interval, utility.baseline),
    )
    if needed is None:
        return ""
    return f" That is too few {utility.unit}: you need {needed:,}, if the others do as well."


def filled(sentence: str, optic: str, utility: Utility, goal: Goal) -> str:
    """Put the figures into one of the metric's sentences."""
    number = goal.metric.number
    return sentence.format(
        optic=optic,
        name=goal.metric.asking(utility.question).name,
        value=number(utility.value),
        baseline=number(utility.baseline),
        control=number(utility.static_control),
        threshold=number(goal.threshold),
        utility=utility,
        goal=goal,
    )


def on_the_sensor(setting: Setting) -> list[str]:
    leak = identity(setting)
    opening = "From the sensor's stream" if setting.utility else f"With {setting.optic}"
    said = [
        f"{opening}, an attacker tells who it is {percent(leak.value)} of the time "
        f"(guessing: {percent(leak.baseline)})."
    ]
    if leak.person_only:
        said.append(
            "From the person alone, without the background, light and framing, it is "
            f"{percent(leak.person_only.value)}."
        )
    if leak.clear and leak.clear_fails:
        said.append(
            "The attackers do not clearly succeed even with no optic "
            f"({percent(leak.clear.value)}), so no optic gets credit for hiding anyone."
        )
    return [*said, _on_the_galleries(setting)]


def on_the_others(best: Setting, differences: Differences) -> list[str]:
    """Return sentences on how the sensor compares with those of the other settings."""
    others = [setting for setting in differences.settings if setting is not best]
    if not others:
        return []
    clean, said = differences.clean, []
    hiding = [other for other in others if differences.hides_more(other, best)]
    beaten = [other for other in others if differences.hides_more(best, other)]
    if clean and any(other is clean for other in beaten):
        least = -100 * differences.in_identity(best, clean).interval[1]
        said.append(
            f"That is measurably less than with {clean.name}, by at least {least:.1f} points."
        )
    elif beaten:
        said.append(f"That is measurably less than with {_named(beaten)}.")
    if tied := [other for other in others if not differences.differ(best, other)]:
        said.append(_on_ties(best, tied, differences))
    if hiding:
        said.append(
            f"The sensor leaks measurably less with {_named(hiding)}, but that is not shown to be "
            "both useful and within the limit."
        )
    if not differences.on_person:
        said.append("Not every setting has person_only, so they are compared on every cue.")
    if clean and best is not clean:
        said += _against_clean(best, clean, differences)
    return said


def _on_ties(best: Setting, tied: Sequence[Setting], differences: Differences) -> str:
    said = f"In identity, there is no measurable difference from {_named(tied)}."
    clean = differences.clean
    # What is worth more people is whether an optic hides more than none, or than the chosen one.
    if clean and any(other is clean for other in tied):
        lower, higher = best, clean
    else:
        lower, higher = min(tied, key=lambda other: differences.leakage(other).value), best
    gap = -100 * differences.in_identity(lower, higher).value
    if gap > 0 and (needed := differences.people_to_settle(lower, higher)):
        said += (
            f" To tell whether {lower.name} is really {gap:.1f} points lower, there are too few "
            f"people: you need about {needed:,}."
        )
    return said


def _against_clean(best: Setting, clean: Setting, differences: Differences) -> list[str]:
    said = []
    if not differences.hides_more(best, clean) and (names := protected_surfaces(best, clean)):
        said.append(f"With {clean.name}, identity leaks from {', '.join(names)} as well.")
    if best.utility:
        name = differences.goal.metric.asking(best.utility.question).name
        if differences.does_better(clean, best):
            said.append(f"Its {name} is measurably worse than with {clean.name}.")
        elif differences.does_better(best, clean):
            said.append(f"Its {name} is measurably better than with {clean.name}.")
        else:
            said.append(f"In {name}, there is no measurable difference from {clean.name}.")
    return said


def on_the_choice(best: Setting, counts: Mapping[str, int], goal: Goal) -> str:
    """Return sentences on a choice that did not always fall on `best`."""
    own = [goal.metric.number(best.utility.value) + " on the task"] if best.utility else []
    if best.identity == "measured":
        own.append(f"{percent(identity(best).value)} identity")
    return (
        f"The choice depends on who is tested: with some people left out, it fell on {best.name} "
        f"{counts.get(best.name, 0)} times of {sum(counts.values())}. So these figures score each "
        "person under the setting that was chosen without them. Its own figures, which the choice "
        f"may flatter, are {' and '.join(own)}."
    )


def on_the_surfaces(setting: Setting) -> list[str]:
    standings, passing = setting.standings, no_leak_found(setting)
    if not passing:
        undecided = [found for found in standings.values() if found.verdict == "inconclusive"]
        needs = [
            max(question.people_to_settle or 0 for question in found.unsettled)
            for found in undecided
            if found.unsettled and all(question.people_to_settle for question in found.unsettled)
        ]
        said = ["No surface is shown to stay within the limit."]
        if needs:
            said.append(f"To settle any, there are too few people: you need about {min(needs):,}.")
        return said
    sentences = []
    if names := unsettled(setting):
        questions = [question for name in names for question in standings[name].unsettled]
        sentences += [
            f"No leak was found in {', '.join(names)}, which may not leave the device yet.",
            unsettled_sentence(questions),
        ]
    if singled := [name for name in passing if standings[name].singled_out]:
        warning = not_anonymous(standings[name] for name in singled)
        sentences.append(f"For {', '.join(singled)}, {warning}: they can be singled out.")
    return sentences


def _on_the_galleries(setting: Setting) -> str:
    """A sentence on the galleries, if an attacker did better there than on the sensor's stream."""
    attacks = [attack for attack in setting.galleries if attack.pictures != "clear"]
    galleries = [gallery for attack in attacks for gallery in attack.galleries]
    best = max(galleries, key=lambda gallery: gallery.top_k[1].value - gallery.chance, default=None)
    leak = identity(setting)
    if best is None or best.top_k[1].value - best.chance <= leak.value - leak.baseline:
        return ""
    return (
        f"In a gallery of {best.people} people, the best attacker reaches "
        f"{best.top_k[1].value:.0%} (guessing: {best.chance:.1%})."
    )


def _named(settings: Sequence[Setting]) -> str:
    names = [setting.name for setting in settings]
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1} other settings"]
    return " or ".join(names)
