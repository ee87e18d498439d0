"""Which setting the answer is about. Only a measurable difference earns an optic its place."""

from collections.abc import Sequence

from veilcam.formats import Goal, Setting
from veilcam.study.conclusions._differences import Differences
from veilcam.study.conclusions._figures import identity, no_leak_found, useful
from veilcam.study.conclusions._paired import with_more_data


def choose(settings: Sequence[Setting], goal: Goal) -> Setting:
    """Return the setting to recommend or, if there is none, the closest.

    An optic that is measurably better than `clean` comes before it, even if more people are needed
    to recommend it. Any other optic comes after it.
    """
    if settings[0].identity != "measured":
        return _most_useful(settings, goal)
    differences = Differences(settings, goal)
    if not (contenders := _contenders(differences)):
        better = [setting for setting in settings if earns_its_place(setting, differences)]
        return _most_useful(better or settings, goal)
    if any(works(setting, goal) for setting in contenders):
        contenders = [setting for setting in contenders if not _leaks_everywhere(setting)]
    clean = [setting for setting in contenders if setting is differences.clean]
    optics = [
        setting
        for setting in contenders
        if setting is not differences.clean and earns_its_place(setting, differences)
    ]
    return _preferred(optics or clean or contenders, differences)


def works(setting: Setting, goal: Goal) -> bool:
    """Whether it is useful, and has a surface in which no leak was found."""
    return useful(setting, goal) and bool(no_leak_found(setting))


def earns_its_place(setting: Setting, differences: Differences) -> bool:
    """Whether it is measurably better than `clean` or, with no `clean`, can get any credit."""
    clean = differences.clean
    if setting is clean:
        return True
    if clean is None:
        return not identity(setting).clear_fails
    return (
        differences.hides_more(setting, clean)
        or bool(protected_surfaces(setting, clean))
        or (not _promising(clean, differences.goal) and differences.does_better(setting, clean))
    )


def protected_surfaces(setting: Setting, clean: Setting) -> list[str]:
    """Return the surfaces after the sensor whose intervals lie on opposite sides of the limit."""
    if identity(setting).clear_fails:
        return []
    return [
        surface
        for surface in no_leak_found(setting)
        if surface != "sensor"
        and surface in clean.leakage
        and identity(clean, surface).interval[0] > identity(clean, surface).limit
    ]


def _contenders(differences: Differences) -> list[Setting]:
    """Return the useful settings, and those that seem to lack nothing but more people."""
    goal = differences.goal
    promising = [setting for setting in differences.settings if _promising(setting, goal)]
    if not (shown := [setting for setting in promising if useful(setting, goal)]):
        return promising
    best = _most_useful(shown, goal)
    return [
        setting
        for setting in promising
        if _useful_with_twice_the_people(setting, goal)
        or not differences.does_better(best, setting)
    ]


def _preferred(settings: Sequence[Setting], differences: Differences) -> Setting:
    goal = differences.goal
    ranks = [(works(setting, goal), useful(setting, goal)) for setting in settings]
    top = [setting for setting, rank in zip(settings, ranks, strict=True) if rank == max(ranks)]
    least_leaky = min(top, key=lambda setting: differences.leakage(setting).value)
    return max(
        (setting for setting in top if not differences.hides_more(least_leaky, setting)),
        key=lambda setting: (
            len(no_leak_found(setting)),
            _utility(setting, goal),
            -differences.leakage(setting).value,
        ),
    )


def _promising(setting: Setting, goal: Goal) -> bool:
    """Whether its utility meets the goal, whatever the interval."""
    return setting.utility is None or goal.met_by(setting.utility.value, setting.utility.baseline)


def _useful_with_twice_the_people(setting: Setting, goal: Goal) -> bool:
    utility = setting.utility
    return utility is None or goal.shown_by(with_more_data(utility, 2).interval, utility.baseline)


def _leaks_everywhere(setting: Setting) -> bool:
    return all(standing.verdict == "leaks" for standing in setting.standings.values())


def _most_useful(settings: Sequence[Setting], goal: Goal) -> Setting:
    return max(settings, key=lambda setting: _utility(setting, goal))


def _utility(setting: Setting, goal: Goal) -> float:
    return goal.metric.gain(setting.utility.value) if setting.utility else 0.0
