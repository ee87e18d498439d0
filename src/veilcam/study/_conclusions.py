"""What the measured settings add up to: frontier, safe intervals and the answer."""

from collections.abc import Sequence

from veilcam.formats import Answer, Leak, SafeInterval, Setting
from veilcam.optics import Optic


def frontier(settings: Sequence[Setting]) -> dict[str, list[str]]:
    """Per surface, the settings that no other beats on both accuracy and identity."""
    found = {}
    for surface in _audited(settings[0]):
        points = [(one.utility.value, -_identity(one, surface).value) for one in settings]
        found[surface] = [
            setting.optic
            for setting, point in zip(settings, points, strict=True)
            if not any(one != point and one[0] >= point[0] and one[1] >= point[1] for one in points)
        ]
    return found


def safe_intervals(
    settings: Sequence[Setting], optics: Sequence[Optic], min_accuracy: float
) -> list[SafeInterval]:
    """Equation 31 of the SP-VLM paper, on interval bounds, for every parameter that was swept."""
    sweeps: dict[tuple[str, str, str], dict[float, Setting]] = {}
    for setting, optic in zip(settings, optics, strict=True):
        values = [element.model_dump() for element in optic.elements]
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
                if _useful(setting, min_accuracy)
                and _identity(setting, surface).verdict == "within-limit"
            ),
        )
        for (family, parameter, _), tested in sweeps.items()
        if len(tested) > 1
        for surface in _audited(settings[0])
    ]


def answer(settings: Sequence[Setting], min_accuracy: float) -> Answer:
    """Prefer, in turn: a useful setting, more surfaces that may leave, a sensor that leaks
    measurably less, pictures that the eye cannot read, and accuracy.
    """
    if settings[0].identity == "not measured":
        best = max(settings, key=lambda setting: setting.utility.value)
        reason = (
            "Identity leakage is not measured: that takes a `subject` column, with at least two "
            f"people who each appear in two groups. The most accurate setting is {best.optic}, "
            f"at {best.utility.value:.0%}."
        )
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
        useful = _useful(setting, min_accuracy)
        return (
            1 if useful else setting.utility.interval[0] - 1,
            len(_sort_surfaces(setting)["may_leave"]),
            _identity(setting, "sensor").interval[0] <= least_leaky,
            setting.hides_detail,
            setting.utility.value,
        )

    best = max(settings, key=preference)
    surfaces = _sort_surfaces(best)
    works = _useful(best, min_accuracy) and bool(surfaces["may_leave"])
    sentences = [_on_accuracy(best, min_accuracy), _on_the_sensor(best, settings)]
    if not surfaces["may_leave"]:
        sentences.append("No surface is shown to stay within the limit.")
    return Answer(
        recommended=best.optic if works else None,
        reason=" ".join(sentences),
        about=best.optic,
        **surfaces,
    )


def _on_accuracy(setting: Setting, min_accuracy: float) -> str:
    utility = setting.utility
    low = utility.interval[0]
    said = f"With {setting.optic}, {utility.value:.0%} of held-out clips get the right label"
    if _useful(setting, min_accuracy):
        return f"{said} (at least {low:.0%}; guessing gets {utility.baseline:.0%})."
    if low <= utility.baseline:
        return f"{said}, which is not clearly above the {utility.baseline:.0%} of guessing."
    if utility.value < min_accuracy:
        return f"{said}, short of the {min_accuracy:.0%} asked for."
    return (
        f"{said}, but {utility.units} {utility.unit} are too few to show the {min_accuracy:.0%} "
        f"asked for: it may be as low as {low:.1%}."
    )


def _on_the_sensor(setting: Setting, settings: Sequence[Setting]) -> str:
    leak = _identity(setting, "sensor")
    said = (
        f"From the sensor's stream, an attacker tells who it is {leak.value:.0%} of the time "
        f"(guessing: {leak.baseline:.0%})."
    )
    others = [_identity(other, "sensor") for other in settings if other is not setting]
    if others and all(other.interval[0] <= leak.interval[1] for other in others):
        said += " That is not measurably less than with any other setting tested."
    return said


def _sort_surfaces(setting: Setting) -> dict[str, list[str]]:
    """A surface may leave if identity is within the limit and no attribute is shown to leak."""
    lists: dict[str, list[str]] = {"may_leave": [], "must_not_leave": [], "undecided": []}
    for surface, leaks in setting.leakage.items():
        if any(leak.verdict == "leaks" for leak in leaks.values()):
            lists["must_not_leave"].append(surface)
        elif leaks["subject"].verdict == "within-limit":
            lists["may_leave"].append(surface)
        else:
            lists["undecided"].append(surface)
    return lists


def _useful(setting: Setting, min_accuracy: float) -> bool:
    low = setting.utility.interval[0]
    return low >= min_accuracy and low > setting.utility.baseline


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
    return "+".join(links)
