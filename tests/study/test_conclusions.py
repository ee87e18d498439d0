from veilcam.formats import Estimate, Leak, Setting, Utility
from veilcam.optics import create_optic
from veilcam.study import answer, frontier
from veilcam.study._conclusions import safe_intervals


def setting(optic, accuracy, **identity):
    """Every interval is the value plus or minus 0.05, against a limit of 0.25."""

    def around(value):
        return {"value": value, "interval": (value - 0.05, value + 0.05), "baseline": 0.1}

    def leak(value):
        verdict = "leaks" if value > 0.3 else "within-limit" if value < 0.2 else "inconclusive"
        return Leak.model_construct(verdict=verdict, limit=0.25, **around(value))

    return Setting.model_construct(
        optic=optic,
        hides_detail=create_optic(optic).hides_detail,
        utility=Utility.model_construct(
            metric="accuracy", units=9, unit="people", **around(accuracy)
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
    found = safe_intervals(SWEEP, [create_optic(one.optic) for one in SWEEP], 0.65)
    assert {(one.parameter, one.surface): (one.tested, one.safe) for one in found} == {
        ("layers", "sensor"): ([2, 8, 10, 20], []),
        ("layers", "scores"): ([2, 8, 10, 20], [8, 10]),
        ("age_days", "sensor"): ([0, 30], []),
        ("age_days", "scores"): ([0, 30], [0]),
    }


def test_the_frontier_drops_what_is_beaten_on_both_figures():
    assert frontier(SWEEP)["sensor"] == ["clean", "film:layers=8", "film:layers=20"]


def test_the_answer_is_a_useful_setting_with_something_that_may_leave():
    found = answer(SWEEP, 0.65)
    assert found.recommended == "film:layers=8"
    assert (found.may_leave, found.must_not_leave) == (["scores"], ["sensor"])


def test_nothing_is_recommended_if_nothing_may_leave_or_nothing_is_useful():
    assert answer(SWEEP[:2], 0.65).recommended is None
    doubtful = answer(SWEEP[2:], 0.83)
    assert (doubtful.recommended, doubtful.about) == (None, "film:layers=8")
    assert "too few" in doubtful.reason


def test_a_surface_that_hides_only_the_people_it_has_learnt_is_undecided():
    one = setting("film", 0.9, sensor=0.9, scores=0.15)
    one.leakage["scores"]["subject"].unseen = Estimate(value=0.3, interval=(0.2, 0.4))
    assert answer([one], 0.65).undecided == ["scores"]


def test_a_leaking_attribute_keeps_a_surface_on_the_device():
    one = setting("film", 0.9, sensor=0.9, scores=0.1)
    one.leakage["scores"]["attr_glasses"] = one.leakage["sensor"]["subject"]
    assert answer([one], 0.65).must_not_leave == ["sensor", "scores"]
