"""What the conclusions ask of a single setting."""

from veilcam.audit import IDENTITY
from veilcam.formats import Goal, Leak, Setting


def identity(setting: Setting, surface: str = "sensor") -> Leak:
    return setting.leakage[surface][IDENTITY]


def audited(setting: Setting) -> list[str]:
    """Return the surfaces on which identity was measured."""
    return [surface for surface, leaks in setting.leakage.items() if IDENTITY in leaks]


def no_leak_found(setting: Setting) -> list[str]:
    """Return the surfaces on which `setting` can be recommended, settled or not."""
    return [surface for surface, standing in setting.standings.items() if standing.no_leak_found]


def may_leave(setting: Setting) -> list[str]:
    return [surface for surface, standing in setting.standings.items() if standing.may_leave]


def unsettled(setting: Setting) -> list[str]:
    """Return the surfaces in which no leak was found, but which may not leave yet."""
    cleared = may_leave(setting)
    return [surface for surface in no_leak_found(setting) if surface not in cleared]


def useful(setting: Setting, goal: Goal) -> bool:
    """With no task to do, every setting is useful."""
    utility = setting.utility
    return utility is None or goal.shown_by(utility.interval, utility.baseline)
