"""What the measured settings add up to: frontier, safe intervals and the answer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from veilcam.core.errors import InputError
from veilcam.core.shareable import shareable_spec
from veilcam.formats import Answer, Goal, Leak, SafeInterval, Setting, Standing, Utility
from veilcam.optics import Optic, settings_of
from veilcam.report import not_anonymous, percent, unsettled_sentence


def frontier(settings: Sequence[Setting], goal: Goal) -> dict[str, list[str]]:
    """Per surface, the settings that no other beats on both utility and identity."""
    points: dict[str, dict[str, tuple[float, float]]] = {}
    for setting in settings:
        for surface in _audited(setting) if setting.utility else ():
            point = _merit(setting, goal)[0], -_identity(setting, surface).value
            points.setdefault(surface, {})[setting.name] = point
    return {surface: _undominated(named) for surface, named in points.items()}


def _undominated(points: Mapping[str, tuple[float, float]]) -> list[str]:
    distinct = set(points.values())
    return [
        name
        for name, (x, y) in points.items()
        if not any(other_x >= x and other_y >= y for other_x, other_y in distinct - {(x, y)})
    ]


def safe_intervals(
    settings: Sequence[Setting], optics: Sequence[Optic], goal: Goal
) -> list[SafeInterval]:
    """Equation 31 of the SP-VLM paper, on interval bounds, for every parameter that was swept.

    "Safe" is a permission, so it takes a surface that may leave, with everything settled.
    """
    sweeps: dict[tuple[str, str, str], dict[float, Setting]] = {}
    rates: dict[str, float] = {}
    for setting, optic in zip(settings, optics, strict=True):
        values = [settings_of(element) for element in optic.elements]
        if not optic.imaging:
            rates[setting.optic] = optic.bucket.patterns / optic.bucket.size**2
        for place, keys in enumerate(values):
            for parameter, value in keys.items():
                if parameter != "seed" and type(value) in (int, float):
                    others = [*values[:place], keys | {parameter: None}, *values[place + 1 :]]
                    sweep = (_family(optic, place, parameter), parameter, repr(others))
                    sweeps.setdefault(sweep, {})[value] = setting
    return [
        SafeInterval(
            family=family,
            parameter=parameter,
            surface=surface,
            tested=sorted(tested),
            safe=_useful_values(tested, surface, goal, _may_leave),
            unsettled=_useful_values(tested, surface, goal, _unsettled),
            critical_rates=(
                _critical_rates(list(tested.values()), rates, surface, goal)
                if parameter == "patterns" and rates
                else {}
            ),
        )
        for (family, parameter, _), tested in sweeps.items()
        if len(tested) > 1
        for surface in _audited(settings[0])
    ]


def _useful_values(
    tested: Mapping[float, Setting],
    surface: str,
    goal: Goal,
    surfaces_of: Callable[[Setting], Collection[str]],
) -> list[float]:
    return sorted(
        value
        for value, setting in tested.items()
        if _useful(setting, goal) and surface in surfaces_of(setting)
    )


def _critical_rates(
    swept: Sequence[Setting], rates: Mapping[str, float], surface: str, goal: Goal
) -> dict[Literal["behaviour", "identity"], float | None]:
    """The paper's rates are about identity alone, so an unsettled attribute does not move them."""
    measured = [(rates[setting.optic], setting) for setting in swept if setting.optic in rates]
    useful = [rate for rate, setting in measured if setting.utility and _useful(setting, goal)]
    within = [rate for rate, setting in measured if surface in _no_leak_found(setting)]
    return {"behaviour": min(useful, default=None), "identity": max(within, default=None)}


def answer(settings: Sequence[Setting], goal: Goal) -> Answer:
    """Choose the setting to recommend, and sort its surfaces by whether they may leave.

    A recommended setting is useful, and has a surface in which no leak was found. It prefers, in
    turn: a useful setting, more such surfaces, a sensor that leaks measurably less, images that
    the eye cannot read, and utility.
    """
    if (utility := settings[0].utility) and utility.metric != goal.metric.key:
        # Judged by another metric's direction, a large error would pass for a high accuracy.
        raise InputError(
            f"The task measures {utility.metric!r}, but declares the metric {goal.metric.key!r}. "
            f"Give its `Task` a `metric=Metric(key={utility.metric!r}, ...)`."
        )
    if settings[0].identity == "not measured":
        best = max(settings, key=lambda setting: _merit(setting, goal))
        reason = (
            "Identity leakage is not measured: that takes a `subject` column, with at least two "
            f"people who each appear in two groups. {_on_utility(best, goal)}"
        ).strip()
        return Answer(
            recommended=None,
            reason=reason,
            about=None,
            may_leave=[],
            must_not_leave=[],
            undecided=[],
        )

    least_leaky = min(_identity(setting, "sensor").interval[1] for setting in settings)

    def preference(setting: Setting) -> tuple[float, ...]:
        useful = _useful(setting, goal)
        return (
            useful,
            0 if useful else _merit(setting, goal)[1],
            len(_no_leak_found(setting)),
            _identity(setting, "sensor").interval[0] <= least_leaky,
            setting.hides_detail or not setting.utility,
            _merit(setting, goal)[0],
        )

    best = max(settings, key=preference)
    works = _useful(best, goal) and bool(_no_leak_found(best))
    sentences = [_on_utility(best, goal), _on_the_sensor(best, settings), *_on_the_surfaces(best)]
    may_leave, standings = _may_leave(best), best.standings
    leaking = [surface for surface, standing in standings.items() if standing.verdict == "leaks"]
    return Answer(
        recommended=best.name if works else None,
        reason=" ".join(sentences).strip(),
        about=best.name,
        may_leave=may_leave,
        must_not_leave=leaking,
        undecided=[surface for surface in standings if surface not in may_leave + leaking],
        unsettled={surface: standings[surface].unsettled for surface in _unsettled(best)},
    )


def control_warnings(settings: Sequence[Setting], goal: Goal) -> list[str]:
    """Warnings that the task can be done without looking at what it is about."""
    return [
        _filled(goal.metric.giveaway, setting.optic, setting.utility, goal)
        for setting in settings
        if setting.utility and setting.utility.still_gives_label_away
    ]


def readable_image_warnings(settings: Sequence[Setting]) -> list[str]:
    """No verdict says what a person can see in an image.

    Not even inversion does: where inputs look alike, a readable image may not pick its source.
    """
    passed = [setting.optic for setting in settings if "reconstruction" in _no_leak_found(setting)]
    if not passed:
        return []
    return [
        f"With {', '.join(passed)}, no leak was found in the reconstruction, yet it is an image of "
        "the room, and anyone with the sensor's stream can make it. A person or a face recogniser "
        "may see more in it than these attackers did. Look at it with --show-clear."
    ]


def _on_utility(setting: Setting, goal: Goal) -> str:
    utility = setting.utility
    if utility is None:
        return ""
    metric = goal.metric.asking(utility.question)
    if _useful(setting, goal):
        ending = metric.if_useful
    elif _merit(setting, goal)[1] <= metric.gain(utility.baseline):
        ending = metric.if_at_baseline
    else:
        ending = metric.if_unproven if goal.reached_by(utility.value) else metric.if_short
    return f"With {setting.name}, {_filled(metric.outcome + ending, setting.optic, utility, goal)}."


def _filled(sentence: str, optic: str, utility: Utility, goal: Goal) -> str:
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


def _on_the_sensor(setting: Setting, settings: Sequence[Setting]) -> str:
    leak = _identity(setting, "sensor")
    opening = "From the sensor's stream" if setting.utility else f"With {setting.optic}"
    said = (
        f"{opening}, an attacker tells who it is {percent(leak.value)} of the time "
        f"(guessing: {percent(leak.baseline)})."
    )
    others = [_identity(other, "sensor") for other in settings if other is not setting]
    if others and all(other.interval[0] <= leak.interval[1] for other in others):
        said += " That is not measurably less than with any other setting tested."
    return said + _on_the_galleries(setting)


def _on_the_galleries(setting: Setting) -> str:
    """A sentence on the galleries, if an attacker did better there than on the sensor's stream."""
    attacks = [attack for attack in setting.galleries if attack.pictures != "clear"]
    galleries = [gallery for attack in attacks for gallery in attack.galleries]
    best = max(galleries, key=lambda gallery: gallery.top_k[1].value - gallery.chance, default=None)
    leak = _identity(setting, "sensor")
    if best is None or best.top_k[1].value - best.chance <= leak.value - leak.baseline:
        return ""
    return (
        f" In a gallery of {best.people} people, the best attacker reaches "
        f"{best.top_k[1].value:.0%} (guessing: {best.chance:.1%})."
    )


def _on_the_surfaces(setting: Setting) -> list[str]:
    standings, passing = setting.standings, _no_leak_found(setting)
    if not passing:
        return ["No surface is shown to stay within the limit."]
    sentences = []
    if unsettled := _unsettled(setting):
        questions = [question for name in unsettled for question in standings[name].unsettled]
        sentences += [
            f"No leak was found in {', '.join(unsettled)}, which may not leave the device yet.",
            unsettled_sentence(questions),
        ]
    if singled := [name for name in passing if standings[name].singled_out]:
        warning = not_anonymous(standings[name] for name in singled)
        sentences.append(f"For {', '.join(singled)}, {warning}: they can be singled out.")
    return sentences


def _no_leak_found(setting: Setting) -> list[str]:
    """Return the surfaces on which `setting` can be recommended, settled or not."""
    return _surfaces(setting, lambda standing: standing.no_leak_found)


def _may_leave(setting: Setting) -> list[str]:
    return _surfaces(setting, lambda standing: standing.may_leave)


def _unsettled(setting: Setting) -> list[str]:
    return _surfaces(setting, lambda standing: standing.no_leak_found and not standing.may_leave)


def _surfaces(setting: Setting, test: Callable[[Standing], bool]) -> list[str]:
    return [surface for surface, standing in setting.standings.items() if test(standing)]


def _merit(setting: Setting, goal: Goal) -> tuple[float, float]:
    """The utility and the worse end of its interval, signed so that more is better."""
    utility = setting.utility
    if utility is None:  # with no task to do, less leakage is all the merit there is
        return (-_identity(setting, "sensor").value if _audited(setting) else 0.0,) * 2
    gain = goal.metric.gain
    return gain(utility.value), gain(goal.metric.worse_end(utility.interval))


def _useful(setting: Setting, goal: Goal) -> bool:
    """Whether the whole interval reaches the threshold and beats the baseline."""
    if setting.utility is None:
        return True
    worst, gain = _merit(setting, goal)[1], goal.metric.gain
    return worst >= gain(goal.threshold) and worst > gain(setting.utility.baseline)


def _audited(setting: Setting) -> list[str]:
    return [surface for surface, leaks in setting.leakage.items() if "subject" in leaks]


def _identity(setting: Setting, surface: str) -> Leak:
    return setting.leakage[surface]["subject"]


def _family(optic: Optic, place: int, parameter: str) -> str:
    """The optic's spec without its defaults, its seed and the swept parameter."""
    links = []
    for position, element in enumerate(optic.elements):
        hidden = {"seed", parameter} if position == place else {"seed"}
        fields = type(element).model_fields
        arguments = ",".join(
            f"{key}={value}"
            for key, value in settings_of(element).items()
            if key not in hidden and not np.array_equal(value, fields[key].default)
        )
        links.append(f"{element.name}:{arguments}".rstrip(":"))
    return shareable_spec("+".join(links))
