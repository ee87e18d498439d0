"""What a report needs to know of the task, which need not be installed."""

from contextlib import suppress

from veilcam.core.errors import InputError
from veilcam.formats import Goal, Results, Utility
from veilcam.tasks import ACCURACY, TASKS, Task

_COMMON_SURFACES = {
    "scene": "before the optic",
    "sensor": "what the camera records",
    "embedding": "the model's summary, as numbers",
    "released": "what the release encoder gives out",
    "scores": "how likely each answer is",
    "label": "the model's answer",
    "published": "one label, after the output policy",
}


def _installed(name: str) -> Task | None:
    with suppress(InputError):
        return TASKS[name]
    return None


def surfaces_of(results: Results) -> list[str]:
    return list(dict.fromkeys(name for setting in results.settings for name in setting.leakage))


def surface_descriptions(results: Results) -> dict[str, str]:
    """Return a few words on each surface that the task may have."""
    task = _installed(results.task)
    return {**_COMMON_SURFACES, **(task.surfaces if task else {})}


def utilities_of(results: Results) -> dict[int, Utility]:
    """Return each utility by its setting's number; none for a study of leakage only."""
    numbered = enumerate(results.settings, 1)
    return {number: setting.utility for number, setting in numbered if setting.utility}


def goal_of(results: Results) -> Goal | None:
    """Return what the study asked of utility, or None for a study of leakage only."""
    utility, method = results.settings[0].utility, results.method
    if utility is None:
        return None
    if method.goal:
        metric, threshold = method.goal.metric, method.goal.threshold
    elif task := _installed(results.task):  # the method holds the option that sets the threshold
        metric, threshold = task.metric, task.options.model_construct(**dict(method)).threshold
    else:
        metric, threshold = ACCURACY, method.min_accuracy
    return Goal(metric=metric.asking(utility.question), threshold=threshold)


def utility_scale(results: Results, goal: Goal) -> tuple[float, float]:
    """Return the ends of a scale that holds 0, the threshold and every figure of utility."""
    figures = [0, goal.threshold]
    for utility in utilities_of(results).values():
        figures += [utility.baseline, *utility.interval]
        figures += [end for estimate in utility.by_surface.values() for end in estimate.interval]
    fractions = goal.metric.unit == "%" and max(figures) <= 1
    return 1.1 * min(figures), 1 if fractions or not any(figures) else 1.1 * max(figures)
