import numpy as np
import pytest

from veilcam.core.errors import InputError
from veilcam.formats import Estimate, Goal, Leak, Metric, Risk, Setting, Utility
from veilcam.optics import LinearOptic, Optic, create_optic
from veilcam.study import answer, control_warnings, frontier
from veilcam.study.conclusions._safe_intervals import safe_intervals
from veilcam.tasks import ACCURACY, goal_for, task_options

GOAL = Goal(metric=ACCURACY, threshold=0.65)


def setting(optic, accuracy, **identity):
    """Every interval is the value plus or minus 0.05, against a limit of 0.25."""

    def around(value):
        return {"value": value, "interval": (value - 0.05, value + 0.05), "baseline": 0.1}

    def leak(value):
        verdict = "leaks" if value > 0.3 else "within-limit" if value < 0.2 else "inconclusive"
        return Leak.model_construct(verdict=verdict, limit=0.25, classes=10, **around(value))

    return Setting.model_construct(
        optic=optic,
        hides_detail=create_optic(optic).hides_detail,
        utility=Utility.model_construct(
            metric="accuracy", static_control=0.7, units=9, unit="people", **around(accuracy)
        ),
        leakage={surface: {"subject": leak(value)} for surface, value in identity.items()},
        identity="measured",
    )


SWEEP = [
    setting("clean", 0.94, sensor=0.9, scores=0.5),
    setting("film:layers=2", 0.90, sensor=0.9, scores=0.22),
    setting("film:layers=8", 0.85, sensor=0.8, scores=0.15),
    setting("film", 0.75, sensor=0.85, scores=0.12),
    setting("film:layers=20", 0.68, sensor=0.5, scores=0.1),
    setting("film:age_days=30", 0.5, sensor=0.9, scores=0.1),
]


def test_the_safe_interval_is_judged_on_bounds_and_per_parameter():
    found = safe_intervals(SWEEP, [create_optic(tested.optic) for tested in SWEEP], GOAL)
    assert {(sweep.parameter, sweep.surface): (sweep.tested, sweep.safe) for sweep in found} == {
        ("layers", "sensor"): ([2, 8, 10, 20], []),
        ("layers", "scores"): ([2, 8, 10, 20], [8, 10]),
        ("age_days", "sensor"): ([0, 30], []),
        ("age_days", "scores"): ([0, 30], [0]),
    }
    assert {sweep.family for sweep in found} == {"film"}


class Masked(LinearOptic):
    mask: np.ndarray
    gain: float = 1.0

    def transmit(self, light):
        return light


def test_optics_with_different_arrays_are_not_one_sweep():
    first, second = np.zeros((2, 64, 64))
    second[32, 32] = 1  # which the printed form of an array leaves out
    elements = [Masked(mask=first), Masked(mask=first, gain=2), Masked(mask=second, gain=3)]
    [sweep, _] = safe_intervals(SWEEP[:3], [Optic((element,)) for element in elements], GOAL)
    assert sweep.tested == [1, 2]
    assert sweep.family.startswith("Masked:mask=array-64x64-") and "," not in sweep.family


def test_the_frontier_drops_what_is_beaten_on_both_figures():
    assert frontier(SWEEP, GOAL)["sensor"] == ["clean", "film:layers=8", "film:layers=20"]


def test_the_answer_is_a_useful_setting_with_something_that_may_leave():
    found = answer(SWEEP, GOAL)
    assert found.recommended == "film:layers=8"
    assert (found.may_leave, found.must_not_leave) == (["scores"], ["sensor"])


def test_nothing_is_recommended_if_nothing_may_leave_or_nothing_is_useful():
    assert answer(SWEEP[:2], GOAL).recommended is None
    doubtful = answer(SWEEP[2:], Goal(metric=ACCURACY, threshold=0.83))
    assert (doubtful.recommended, doubtful.about) == (None, "film:layers=8")
    assert "too few" in doubtful.reason


def test_a_surface_that_hides_only_the_people_it_has_learnt_is_undecided():
    film = setting("film", 0.9, sensor=0.9, scores=0.15)
    film.leakage["scores"]["subject"].unseen = Estimate(value=0.3, interval=(0.2, 0.4))
    assert answer([film], GOAL).undecided == ["scores"]


def test_a_leaking_attribute_keeps_a_surface_on_the_device():
    film = setting("film", 0.9, sensor=0.9, scores=0.1)
    film.leakage["scores"]["attr_glasses"] = film.leakage["sensor"]["subject"]
    assert answer([film], GOAL).must_not_leave == ["sensor", "scores"]


def with_risk(film, name, value, verdict, **more):
    film.leakage["scores"]["subject"].risks = {
        name: Risk.model_construct(
            value=value, interval=(value - 0.05, value + 0.05), limit=0.6, verdict=verdict, **more
        )
    }
    return film


def test_what_is_unsettled_is_recommended_but_may_not_leave():
    film = setting("film", 0.9, sensor=0.9, scores=0.1)
    film.leakage["scores"]["attr_glasses"] = (
        SWEEP[1].leakage["scores"]["subject"].model_copy(update={"people_to_settle": 30})
    )
    found = answer(
        [with_risk(film, "linkability", 0.58, "inconclusive", people_to_settle=80)], GOAL
    )
    assert (found.recommended, found.may_leave, found.undecided) == ("film", [], ["scores"])
    assert {question.name: question.people_to_settle for question in found.unsettled["scores"]} == {
        "attr_glasses": 30,
        "linkability": 80,
    }
    assert "No leak was found in scores" in found.reason
    assert "Unsettled: glasses, linkability. About 80 people in all would" in found.reason

    sweep = [film, setting("film:layers=8", 0.9, sensor=0.9, scores=0.1)]
    [_, scores] = safe_intervals(sweep, [create_optic(tested.optic) for tested in sweep], GOAL)
    assert (scores.safe, scores.unsettled) == ([8], [10])


def test_a_column_that_was_not_measured_keeps_a_surface_on_the_device():
    film = setting("film", 0.9, sensor=0.9, scores=0.1)
    film.not_measured = ["attr_age"]
    found = answer([film], GOAL)
    assert (found.recommended, found.may_leave) == ("film", [])
    assert found.reason.endswith("Unsettled: age.")


@pytest.mark.parametrize(
    ("name", "value", "verdict", "place", "recommended"),
    [
        ("inversion", 0.9, "leaks", "must_not_leave", None),
        ("inversion", 0.62, "inconclusive", "undecided", None),
        ("inversion", 0.1, "within-limit", "may_leave", "film"),
        ("singling-out", 0.9, None, "may_leave", "film"),
    ],
)
def test_risks_place_a_surface(name, value, verdict, place, recommended):
    film = with_risk(setting("film", 0.9, sensor=0.9, scores=0.1), name, value, verdict)
    found = answer([film], GOAL)
    assert "scores" in getattr(found, place)
    assert (found.recommended, found.unsettled) == (recommended, {})
    assert ("not anonymous" in found.reason) == (name == "singling-out")


def with_error(optic, error, key, sensor=0.9):
    made = setting(optic, error, sensor=sensor, scores=0.1)
    made.utility.metric, made.utility.baseline = key, 9
    return made


def test_a_metric_of_a_plugin_has_its_own_direction_and_threshold():
    settings = [with_error("clean", 3, "rmse"), with_error("film", 1, "rmse", sensor=0.85)]
    metric = Metric(key="rmse", name="depth error", less_is_better=True, unit=" m")
    goal = Goal(metric=metric, threshold=2)
    assert frontier(settings, goal)["sensor"] == ["film"]
    chosen = answer(settings, goal)
    assert chosen.recommended == "film"
    assert "the depth error is 1.00 m on held-out people (baseline: 9.00 m)." in chosen.reason
    assert "short of the 2.00 m asked for" in answer(settings[:1], goal).reason
    assert "too few" in answer(settings, Goal(metric=metric, threshold=1.02)).reason
    with pytest.raises(InputError, match="measures 'rmse', but declares the metric 'accuracy'"):
        answer(settings, GOAL)


@pytest.mark.parametrize(
    ("options", "value", "reason", "warning"),
    [
        (
            {"task": "action"},
            0.9,
            "90% of held-out clips get the right label (at least 85%; guessing gets 10%).",
            "the first frame alone gets 70% right (guessing: 10%).",
        ),
        (
            {"task": "describe", "min_accuracy": 0.95},
            0.9,
            "90% of held-out scene questions get the right answer, short of the 95% asked for.",
            "give the answer away with film: they alone get 70% right",
        ),
        (
            {"task": "gaze", "max_degrees": 3},
            4.02,
            "gaze is off by 4.0° on held-out people (at most 4.1°; always answering the mean is "
            "off by 0.1°), which is not shown to beat both that and the 3° asked for.",
            "from them alone the error is 0.7°.",
        ),
    ],
)
def test_each_task_words_its_own_conclusions(options, value, reason, warning):
    goal, film = goal_for(task_options(options, "study")), setting("film", value, sensor=0.9)
    film.utility.metric, film.utility.still_gives_label_away = goal.metric.key, True
    film.utility.questions = {"scene": None}
    assert answer([film], goal).reason.startswith(f"With film, {reason}")
    assert warning in control_warnings([film], goal)[0]
