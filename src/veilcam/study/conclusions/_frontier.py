"""The settings that no other beats on both utility and identity."""

from collections.abc import Mapping, Sequence

from veilcam.formats import Goal, Setting, compared_identity
from veilcam.study.conclusions._figures import audited


def frontier(settings: Sequence[Setting], goal: Goal) -> dict[str, list[str]]:
    """Return the undominated settings of each surface, by `person_only` where all have it.

    Args:
        settings: As measured.
        goal: Its metric says which way utility is better.
    """
    points: dict[str, dict[str, tuple[float, float]]] = {}
    for setting in settings:
        if setting.utility is None:
            continue
        for surface in audited(setting):
            leakage = compared_identity(setting, settings, surface).value
            point = goal.metric.gain(setting.utility.value), -leakage
            points.setdefault(surface, {})[setting.name] = point
    return {surface: _undominated(named) for surface, named in points.items()}


def _undominated(points: Mapping[str, tuple[float, float]]) -> list[str]:
    distinct = set(points.values())
    return [
        name
        for name, (x, y) in points.items()
        if not any(other_x >= x and other_y >= y for other_x, other_y in distinct - {(x, y)})
    ]
