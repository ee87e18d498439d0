"""The values of a swept parameter that are both useful and within the limit."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from veilcam.core.shareable import shareable_spec
from veilcam.formats import Goal, SafeInterval, Setting
from veilcam.optics import Optic, settings_of
from veilcam.study.conclusions._figures import audited, may_leave, no_leak_found, unsettled, useful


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
            safe=_useful_values(tested, surface, goal, may_leave),
            unsettled=_useful_values(tested, surface, goal, unsettled),
            critical_rates=(
                _critical_rates(list(tested.values()), rates, surface, goal)
                if parameter == "patterns" and rates
                else {}
            ),
        )
        for (family, parameter, _), tested in sweeps.items()
        if len(tested) > 1
        for surface in audited(settings[0])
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
        if useful(setting, goal) and surface in surfaces_of(setting)
    )


def _critical_rates(
    swept: Sequence[Setting], rates: Mapping[str, float], surface: str, goal: Goal
) -> dict[Literal["behaviour", "identity"], float | None]:
    """The paper's rates are about identity alone, so an unsettled attribute does not move them."""
    measured = [(rates[setting.optic], setting) for setting in swept if setting.optic in rates]
    usable = [rate for rate, setting in measured if setting.utility and useful(setting, goal)]
    within = [rate for rate, setting in measured if surface in no_leak_found(setting)]
    return {"behaviour": min(usable, default=None), "identity": max(within, default=None)}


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
        if arguments or element.name != "sensor":  # a study adds its sensor to the optic as typed
            links.append(f"{element.name}:{arguments}".rstrip(":"))
    return shareable_spec("+".join(links))
