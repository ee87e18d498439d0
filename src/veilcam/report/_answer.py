"""A study's answer in a sentence or two, for a reader who knows no statistics."""

from veilcam.formats import Estimate, Goal, Results, Setting, Utility
from veilcam.report._decisions import Decision, Explainer
from veilcam.report._wording import IDENTITY, NO_RECOMMENDATION, PRELIMINARY_HEADING


def answer_heading(results: Results) -> str:
    if results.answer.recommended:
        return f"Use {results.answer.recommended}"
    return PRELIMINARY_HEADING if results.preliminary else NO_RECOMMENDATION


def answer_setting(results: Results) -> Setting | None:
    """Return the recommended setting or else the closest; None if identity was not measured."""
    return next((found for found in results.settings if found.name == results.answer.about), None)


def explainer_of(setting: Setting, results: Results) -> Explainer:
    return Explainer(list(setting.leakage), setting.not_measured, results.data.rendered)


def surface_decisions(setting: Setting, results: Results) -> dict[str, list[Decision]]:
    """Return, for each of a setting's surfaces, what decided whether it may leave."""
    explainer = explainer_of(setting, results)
    return {
        name: explainer.surface(name, leaks, leaks[IDENTITY].risks if IDENTITY in leaks else {})
        for name, leaks in setting.leakage.items()
    }


def usefulness(figure: Estimate, utility: Utility, goal: Goal) -> str:
    """Return the figure that decided whether a setting is useful, against what it had to reach."""
    metric, worst = goal.metric, goal.metric.worse_end(figure.interval)
    bar, side = metric.number(goal.threshold), "or less" if metric.less_is_better else "or more"
    said = f"at worst {metric.number(worst)}"
    if not goal.reached_by(worst):
        rounded = " when rounded" * (metric.number(worst) == bar)
        return f"{said}{rounded}, but {bar} {side} is needed"
    if not goal.shown_by(figure.interval, utility.baseline):
        return f"{said}, no better than the {metric.number(utility.baseline)} of {metric.baseline}"
    return f"{said}, and {bar} {side} is needed"


def plain_answer(results: Results, goal: Goal | None) -> str:
    """Return why the answer's setting is recommended, or what it lacks."""
    setting, answer = answer_setting(results), results.answer
    if setting is None:
        return (
            "The data does not say who is in each recording, or has too few recordings of each "
            "person, so nothing shows that a setting hides anyone. Keep everything on the device."
        )
    useful, on_task = True, ""
    if goal and setting.utility:
        figure = (answer.quoted and answer.quoted.utility) or setting.utility
        useful = goal.shown_by(figure.interval, setting.utility.baseline)
        on_task = (
            f"its {goal.metric.name} is {goal.metric.number(figure.value)}, "
            f"{usefulness(figure, setting.utility, goal)}"
        )
    if answer.recommended:
        said = f"It does the job: {on_task}." if on_task else "No leak was found with it."
        by_default = setting.name == "clean" and len(results.settings) > 1
        return said + " No other was shown to be a better choice." * by_default
    if results.preliminary:
        return f"With {setting.name}, {on_task}." if on_task else f"The closest is {setting.name}."
    closest = f"The closest is {setting.name}, but"
    if not useful:
        return f"{closest} it is not shown to do the job: {on_task}."
    if not any(standing.no_leak_found for standing in setting.standings.values()):
        return f"{closest} nothing that it produces is shown to hide people."
    sensor = setting.leakage.get("sensor", {}).get(IDENTITY)
    if sensor and sensor.clear_fails:
        return f"{closest} our attacker fails on an ordinary camera too, so its test shows nothing."
    return f"{closest} it is not measurably better than an ordinary camera."
