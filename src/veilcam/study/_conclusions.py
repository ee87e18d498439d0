"""What the measured settings add up to: frontier, safe intervals and the answer."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from veilcam.core.errors import InputError
from veilcam.core.shareable import shareable_spec
from veilcam.formats import Answer, Goal, Leak, SafeInterval, Setting, Utility
from veilcam.optics import Optic, settings_of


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
    """Equation 31 of the SP-VLM paper, on interval bounds, for every parameter that was swept."""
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
            safe=sorted(
                value
                for value, setting in tested.items()
                if _useful(setting, goal) and surface in _sort_surfaces(setting)["may_leave"]
            ),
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


def _critical_rates(
    swept: Sequence[Setting], rates: Mapping[str, float], surface: str, goal: Goal
) -> dict[Literal["behaviour", "identity"], float | None]:
    measured = [(rates[setting.optic], setting) for setting in swept if setting.optic in rates]
    useful = [rate for rate, setting in measured if setting.utility and _useful(setting, goal)]
    within = [rate for rate, setting in measured if surface in _sort_surfaces(setting)["may_leave"]]
    return {"behaviour": min(useful, default=None), "identity": max(within, default=None)}


def answer(settings: Sequence[Setting], goal: Goal) -> Answer:
    """Choose the setting to recommend, and sort its surfaces by whether they may leave.

    It prefers, in turn: a useful setting, more surfaces that may leave, a sensor that leaks
    measurably less, images that the eye cannot read, and utility.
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
            len(_sort_surfaces(setting)["may_leave"]),
            _identity(setting, "sensor").interval[0] <= least_leaky,
            setting.hides_detail or not setting.utility,
            _merit(setting, goal)[0],
        )

    best = max(settings, key=preference)
    surfaces = _sort_surfaces(best)
    works = _useful(best, goal) and bool(surfaces["may_leave"])
    sentences = [_on_utility(best, goal), _on_the_sensor(best, settings)]
    if not surfaces["may_leave"]:
        sentences.append("No surface is shown to stay within the limit.")
    return Answer(
        recommended=best.name if works else None,
        reason=" ".join(sentences).strip(),
        about=best.name,
        **surfaces,
    )


def control_warnings(settings: Sequence[Setting], goal: Goal) -> list[str]:
    """Warnings that the task can be done without looking at what it is about."""
    return [
        _filled(goal.metric.giveaway, setting.optic, setting.utility, goal)
        for setting in settings
        if setting.utility and setting.utility.still_gives_label_away
    ]


def readable_image_warnings(settings: Sequence[Setting]) -> list[str]:
    """A verdict on identity says nothing of what a person can see in a picture."""
    passed = [
        setting.optic
        for setting in settings
        if "subject" in setting.leakage.get("reconstruction", {})
        and "reconstruction" in _sort_surfaces(setting)["may_leave"]
    ]
    if not passed:
        return []
    return [
        f"With {', '.join(passed)}, the reconstruction is within the limit, yet it is a picture of "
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
        f"{opening}, an attacker tells who it is {leak.value:.0%} of the time "
        f"(guessing: {leak.baseline:.0%})."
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


def _sort_surfaces(setting: Setting) -> dict[str, list[str]]:
    """A surface may leave if identity is within the limit and no other figure is over its own."""
    lists: dict[str, list[str]] = {"may_leave": [], "must_not_leave": [], "undecided": []}
    for surface, leaks in setting.leakage.items():
        if any(leak.verdict == "leaks" for leak in leaks.values()):
            lists["must_not_leave"].append(surface)
        elif leaks["subject"].verdict == "within-limit" and not any(map(_over, leaks.values())):
            lists["may_leave"].append(surface)
        else:
            lists["undecided"].append(surface)
    return lists


def _over(leak: Leak) -> bool:
    worst = max(leak.value, (leak.unseen or leak).value)
    repeated = any(analysis.releases_to_limit for analysis in leak.analyses.values())
    return worst > leak.limit or repeated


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
