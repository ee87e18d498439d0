"""What the measured settings add up to: frontier, safe intervals and the answer.

`bar` is the utility asked for: the least accuracy, or the most degrees of error.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from veilcam.core.shareable import shareable_spec
from veilcam.formats import Answer, Leak, SafeInterval, Setting
from veilcam.optics import Optic


def frontier(settings: Sequence[Setting]) -> dict[str, list[str]]:
    """Per surface, the settings that no other beats on both utility and identity."""
    found = {}
    for surface in dict.fromkeys(name for one in settings if one.utility for name in _audited(one)):
        having = [one for one in settings if surface in _audited(one)]
        points = [(_merit(one)[0], -_identity(one, surface).value) for one in having]
        found[surface] = [
            setting.name
            for setting, point in zip(having, points, strict=True)
            if not any(one != point and one[0] >= point[0] and one[1] >= point[1] for one in points)
        ]
    return found


def safe_intervals(
    settings: Sequence[Setting], optics: Sequence[Optic], bar: float
) -> list[SafeInterval]:
    """Equation 31 of the SP-VLM paper, on interval bounds, for every parameter that was swept."""
    sweeps: dict[tuple[str, str, str], dict[float, Setting]] = {}
    rates: dict[str, float] = {}
    for setting, optic in zip(settings, optics, strict=True):
        values = [element.model_dump() for element in optic.elements]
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
                if _useful(setting, bar) and surface in _sort_surfaces(setting)["may_leave"]
            ),
            critical_rates=(
                _critical_rates(list(tested.values()), rates, surface, bar)
                if parameter == "patterns" and rates
                else {}
            ),
        )
        for (family, parameter, _), tested in sweeps.items()
        if len(tested) > 1
        for surface in _audited(settings[0])
    ]


def _critical_rates(
    swept: Sequence[Setting], rates: Mapping[str, float], surface: str, bar: float
) -> dict[Literal["behaviour", "identity"], float | None]:
    measured = [setting for setting in swept if setting.optic in rates]
    useful = [rates[one.optic] for one in measured if one.utility and _useful(one, bar)]
    within = [rates[one.optic] for one in measured if surface in _sort_surfaces(one)["may_leave"]]
    return {"behaviour": min(useful, default=None), "identity": max(within, default=None)}


def answer(settings: Sequence[Setting], bar: float) -> Answer:
    """Prefer, in turn: a useful setting, more surfaces that may leave, a sensor that leaks
    measurably less, pictures that the eye cannot read, and accuracy.
    """
    if settings[0].identity == "not measured":
        best = max(settings, key=_merit)
        reason = (
            "Identity leakage is not measured: that takes a `subject` column, with at least two "
            f"people who each appear in two groups. {_on_utility(best, bar)}"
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
        useful = _useful(setting, bar)
        return (
            useful,
            0 if useful else _merit(setting)[1],
            len(_sort_surfaces(setting)["may_leave"]),
            _identity(setting, "sensor").interval[0] <= least_leaky,
            setting.hides_detail or not setting.utility,
            _merit(setting)[0],
        )

    best = max(settings, key=preference)
    surfaces = _sort_surfaces(best)
    works = _useful(best, bar) and bool(surfaces["may_leave"])
    sentences = [_on_utility(best, bar), _on_the_sensor(best, settings)]
    if not surfaces["may_leave"]:
        sentences.append("No surface is shown to stay within the limit.")
    return Answer(
        recommended=best.name if works else None,
        reason=" ".join(sentences).strip(),
        about=best.name,
        **surfaces,
    )


def giveaways(settings: Sequence[Setting]) -> list[str]:
    """Warnings that the task can be done without looking at what it is about."""
    warnings = []
    for setting in settings:
        utility = setting.utility
        if utility is None:
            continue
        if utility.still_gives_label_away and utility.metric == "degrees":
            warnings.append(
                f"Six summary numbers give the gaze away with {setting.optic}: from them alone the "
                f"error is {utility.static_control:.1f}°. Framing or brightness follows the gaze."
            )
        elif utility.still_gives_label_away and utility.questions:
            warnings.append(
                f"Six summary numbers give the answer away with {setting.optic}: they alone get "
                f"{utility.static_control:.0%} right (guessing: {utility.baseline:.0%}). Light or "
                "framing differs between answers, so the model's accuracy may not hold elsewhere."
            )
        elif utility.still_gives_label_away:
            warnings.append(
                f"A still frame gives the label away with {setting.optic}: the first frame alone "
                f"gets {utility.static_control:.0%} right (guessing: {utility.baseline:.0%}). The "
                "room, the framing or the pose differs between labels, so the model's accuracy "
                "may not hold elsewhere. Record every label in the same places."
            )
    return warnings


def readable_pictures(settings: Sequence[Setting]) -> list[str]:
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


def _on_utility(setting: Setting, bar: float) -> str:
    utility = setting.utility
    if utility is None:
        return ""
    low, high = utility.interval
    if utility.metric == "degrees":
        said = (
            f"With {setting.name}, gaze is off by {utility.value:.1f}° on held-out {utility.unit} "
            f"(at most {high:.1f}°; always answering the mean is off by {utility.baseline:.1f}°)"
        )
        short = f", which is not shown to beat both that and the {bar:g}° asked for"
        return f"{said}{'' if _useful(setting, bar) else short}."
    kind = next(iter(utility.questions), None)
    right = f"{kind} questions get the right answer" if kind else "clips get the right label"
    said = f"With {setting.name}, {utility.value:.0%} of held-out {right}"
    if _useful(setting, bar):
        return f"{said} (at least {low:.0%}; guessing gets {utility.baseline:.0%})."
    if low <= utility.baseline:
        return f"{said}, which is not clearly above the {utility.baseline:.0%} of guessing."
    if utility.value < bar:
        return f"{said}, short of the {bar:.0%} asked for."
    return (
        f"{said}, but {utility.units} {utility.unit} are too few to show the {bar:.0%} "
        f"asked for: it may be as low as {low:.1%}."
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
    """Only if an attacker did better there than the figure just given."""
    behind = [one for row in setting.galleries if row.pictures != "clear" for one in row.galleries]
    best = max(behind, key=lambda one: one.top_k[1].value - one.chance, default=None)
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
    return worst > leak.limit or any(one.releases_to_limit for one in leak.analyses.values())


def _merit(setting: Setting) -> tuple[float, float]:
    """The utility and the worse end of its interval, signed so that more is better."""
    utility = setting.utility
    if utility is None:  # with no task to do, less leakage is all the merit there is
        return (-_identity(setting, "sensor").value if _audited(setting) else 0.0,) * 2
    if utility.metric == "degrees":
        return -utility.value, -utility.interval[1]
    return utility.value, utility.interval[0]


def _useful(setting: Setting, bar: float) -> bool:
    if setting.utility is None:
        return True
    sign = -1 if setting.utility.metric == "degrees" else 1
    worst = _merit(setting)[1]
    return worst >= sign * bar and worst > sign * setting.utility.baseline


def _audited(setting: Setting) -> list[str]:
    return [surface for surface, leaks in setting.leakage.items() if "subject" in leaks]


def _identity(setting: Setting, surface: str) -> Leak:
    return setting.leakage[surface]["subject"]


def _family(optic: Optic, place: int, parameter: str) -> str:
    """The optic's spec without its defaults, its seed and the swept parameter."""
    links = []
    for position, element in enumerate(optic.elements):
        hidden = {"seed", parameter} if position == place else {"seed"}
        keys = element.model_dump(exclude_defaults=True, exclude=hidden)
        arguments = ",".join(f"{key}={value}" for key, value in keys.items())
        links.append(f"{element.name}:{arguments}".rstrip(":"))
    return shareable_spec("+".join(links))
