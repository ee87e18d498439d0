"""Choosing among settings, on made-up results for each row."""

import numpy as np
import pytest
from scipy import stats

from veilcam.audit import verdict_of
from veilcam.formats import Estimate, Goal, Leak, Metric, RowScores, Setting, Utility
from veilcam.harden._choice import hardened_answer, ranked
from veilcam.results import difference
from veilcam.study import CrossFit, Differences, answer, frontier
from veilcam.study.conclusions._paired import estimate_of
from veilcam.tasks import ACCURACY

GOAL = Goal(metric=ACCURACY, threshold=0.65)
CLIPS = 10  # of each person


def people_of(count):
    return np.repeat(np.arange(count), CLIPS)


def hits(rate, people=9, wrong=0):
    """Everybody has the same rate, but for the first clip of `wrong` people."""
    found = np.tile(np.arange(CLIPS) < round(rate * CLIPS), people).astype(float)
    found[: wrong * CLIPS : CLIPS] = 0
    return found


def naming(scores):
    rows = np.arange(len(scores))
    return estimate_of(RowScores(rows, scores, rows, rows // CLIPS, 0.6))


def leak(scores, **controls):
    found, count = naming(scores), len(scores) // CLIPS
    limit = 1 / count + 0.15 * (1 - 1 / count)
    return Leak.model_construct(
        **dict(found),
        baseline=1 / count,
        limit=limit,
        classes=count,
        verdict=verdict_of(found.interval, limit),
        **{name: naming(scores) for name, scores in controls.items()},
    ).with_row_scores(found.row_scores)


def setting(optic, right, sensor, label=0.0, release=None, **controls):
    rows, count = np.arange(len(right)), len(right) // CLIPS
    found = estimate_of(RowScores(rows, right, rows // CLIPS))
    utility = Utility.model_construct(
        **dict(found), metric="accuracy", baseline=0.1, static_control=0, units=count, unit="people"
    )
    return Setting.model_construct(
        optic=optic,
        release=release,
        hides_detail=optic != "clean",
        utility=utility.with_row_scores(found.row_scores),
        leakage={
            "sensor": {"subject": leak(sensor, **controls)},
            "label": {"subject": leak(hits(label, count))},
        },
        identity="measured",
    )


@pytest.mark.parametrize("order", [1, -1])
def test_film_does_not_win_a_tie_with_no_film(order):
    settings = [
        setting("film", hits(1, 12), hits(0.9, 12, wrong=2)),
        setting("clean", hits(1, 12, wrong=1), hits(0.9, 12)),
    ][::order]
    found = answer(settings, GOAL, people_of(12))
    assert found.recommended == "clean"
    assert "no measurable difference from film" in found.reason
    assert "too few people: you need about" in found.reason


@pytest.mark.parametrize("plain", ["sensor", "h264:kbps=300", "clean+h264"])
def test_a_bare_sensor_or_codec_counts_as_no_film(plain):
    film = setting("film", hits(1, 12), hits(0.9, 12))
    bare = setting(plain, hits(1, 12, wrong=1), hits(0.9, 12))
    assert answer([film, bare], GOAL, people_of(12)).recommended == plain


def test_hiding_one_person_of_twelve_is_no_measurable_difference():
    film = setting("film", hits(1, 12), hits(0.9, 12) * (people_of(12) > 0))
    clean = setting("clean", hits(1, 12), hits(0.9, 12))
    assert answer([film, clean], GOAL, people_of(12)).recommended == "clean"


def test_a_lone_optic_is_not_recommended_where_clear_footage_shows_nobody():
    film = setting("film", hits(1, 12), hits(0.1, 12), clear=hits(0.1, 12))
    assert answer([film], GOAL, people_of(12)).recommended is None


def test_film_is_not_even_the_closest_in_a_tie():
    settings = [setting(name, hits(0.4), hits(0.9)) for name in ("film", "clean")]
    assert answer(settings, GOAL).about == "clean"


def test_film_does_not_win_a_tie_by_a_borderline_verdict():
    clean = setting("clean", hits(1), hits(0.9), label=0.2)
    found = answer([setting("film", hits(1), hits(0.9)), clean], GOAL, people_of(9))
    assert (found.recommended, found.about) == (None, "clean")


def test_film_earns_its_place_by_a_later_surface_that_leaks_without_it():
    clean = setting("clean", hits(1), hits(0.9), label=0.6)
    found = answer([clean, setting("film", hits(1), hits(0.9))], GOAL, people_of(9))
    assert found.recommended == "film"
    assert "With clean, identity leaks from label as well" in found.reason


@pytest.mark.parametrize("wrong", [0, 1, 4, 5])
def test_a_film_that_protects_does_not_lose_to_clean_by_a_few_clips(wrong):
    film = setting("film", hits(1, wrong=wrong), hits(0.4))
    found = answer([setting("clean", hits(1), hits(0.9)), film], GOAL, people_of(9))
    assert found.about == "film"
    assert "measurably less than with clean" in found.reason
    if wrong < 4:
        assert found.recommended == "film"
    else:
        assert found.recommended is None
        assert "too few people: you need 1" in found.reason


def test_a_film_that_protects_does_not_lose_to_clean_by_a_borderline_verdict():
    clean, film = setting("clean", hits(1), hits(0.9)), setting("film", hits(1), hits(0.4))
    clean.leakage["scores"] = {"subject": leak(hits(0.1))}
    film.leakage["scores"] = {"subject": leak(hits(0.2))}
    assert [found.standings["scores"].verdict for found in (clean, film)] == [
        "within-limit",
        "inconclusive",
    ]
    assert answer([clean, film], GOAL, people_of(9)).recommended == "film"
    del film.leakage["label"]
    found = answer([clean, film], GOAL, people_of(9))
    assert (found.recommended, found.about) == (None, "film")


def test_a_film_that_spoils_the_task_loses_to_clean():
    settings = [setting("film", hits(0.7), hits(0.2)), setting("clean", hits(1), hits(0.9))]
    found = answer(settings, GOAL, people_of(9))
    assert found.recommended == "clean"
    assert "leaks measurably less with film" in found.reason


@pytest.mark.parametrize(("people", "threshold"), [(8, 0.65), (4, 0.65), (8, 0.9)])
def test_too_few_people_are_told_how_many_they_need(people, threshold):
    # If everybody is always right, the interval starts at 0.025 ** (1 / people).
    needed = int(np.ceil(np.log(0.025) / np.log(threshold)))
    film = setting("film", hits(1, people), hits(0.4, people))
    found = answer([film], Goal(metric=ACCURACY, threshold=threshold), people_of(people))
    assert found.recommended is None
    assert f"too few people: you need {needed}," in found.reason


def test_optics_are_compared_on_the_person_where_all_can_be():
    clean = setting("clean", hits(1), hits(0.9), person_only=hits(0.9))
    person = setting("hides the person", hits(1), hits(0.9), person_only=hits(0.3))
    room = setting("hides the room", hits(1), hits(0.6), person_only=hits(0.9))
    found = answer([clean, person, room], GOAL, people_of(9))
    assert found.recommended == "hides the person"
    assert "90% of the time" in found.reason
    assert "From the person alone, without the background, light and framing, it is 30%" in (
        found.reason
    )
    assert frontier([clean, person, room], GOAL)["sensor"] == ["hides the person"]

    room.leakage["sensor"]["subject"].person_only = None
    found = answer([clean, person, room], GOAL, people_of(9))
    assert found.recommended == "hides the room"
    assert "compared on every cue" in found.reason
    assert frontier([clean, person, room], GOAL)["sensor"] == ["hides the room"]


def test_an_optic_gets_no_credit_where_the_attackers_fail_without_it():
    clean = setting("clean", hits(1, 30), hits(0.1, 30), clear=hits(0.1, 30))
    film = setting("film", hits(1, 30), hits(0, 30), clear=hits(0.1, 30))
    assert Differences([clean, film], GOAL).in_identity(film, clean).interval[1] < 0
    found = answer([film, clean], GOAL, people_of(30))
    assert found.about == "clean"
    assert "no optic gets credit" in found.reason


def test_the_difference_of_errors_is_the_paired_t_test_on_people():
    rng, people = np.random.default_rng(0), people_of(12)
    errors = 10 * rng.random(12)[people] + rng.random((2, len(people))) + [[0], [0.3]]
    rows = np.arange(len(people))
    first, other = (estimate_of(RowScores(rows, error, people, worst=180)) for error in errors)
    truth = stats.ttest_rel(*errors.reshape(2, 12, CLIPS).mean(2))
    assert difference(first, other).interval == pytest.approx(truth.confidence_interval())
    assert difference(first, other, 5).interval == pytest.approx(truth.confidence_interval(0.99))
    unpaired = difference(Estimate(**dict(first)), other)
    assert difference(first, other).interval[1] < 0 < unpaired.interval[1]

    settings = [setting(name, hits(1, 12), hits(0.9, 12)) for name in ("film", "clean")]
    for found, error in zip(settings, (first, other), strict=True):
        found.utility = error
    goal = Goal(metric=Metric(key="degrees", name="error", less_is_better=True), threshold=9)
    assert Differences(settings, goal).does_better(*settings)
    assert not Differences(settings, goal).does_better(*settings[::-1])


@pytest.mark.parametrize(("rate", "loss"), [(0.97, 0.0), (0.97, 0.03), (0.6, 0.2)])
def test_the_interval_of_a_difference_covers_the_truth(rate, loss):
    rng, people, covered = np.random.default_rng(1), people_of(9), []
    for _ in range(300):
        own = rng.beta(10 * rate, 10 * (1 - rate), 9)[people]
        first, other = (
            estimate_of(RowScores(np.arange(90), rng.random(90) < chance, people))
            for chance in (own * (1 - loss), own)
        )
        low, high = difference(first, other).interval
        covered.append(low <= -rate * loss <= high)
    assert np.mean(covered) >= 0.93


def test_the_people_asked_for_do_settle_a_difference():
    def study(copies):
        rates = {"clean": hits(0.9), "film": hits(0.9, wrong=3)}
        found = [
            setting(name, hits(1, 9 * copies), np.tile(rate, copies))
            for name, rate in rates.items()
        ]
        return Differences(found, GOAL).table(found[:1])[0]

    first = study(1)
    assert first.paired and first.identity.interval[1] > 0
    copies = -(-first.people_to_settle // 9)
    assert study(copies).identity.interval[1] < 0 < study(copies - 1).identity.interval[1]


def test_among_many_equal_settings_the_quoted_figure_is_unbiased():
    rng, quoted, own, told = np.random.default_rng(0), [], [], []
    for _ in range(60):
        settings = [
            setting(f"optic {number}", 1.0 * (rng.random(50) < 0.8), hits(0.9, 5))
            for number in range(8)
        ]
        found = answer(settings, Goal(metric=ACCURACY, threshold=0.2), people_of(5))
        quoted.append(found.quoted.utility.value)
        own.append(next(made.utility.value for made in settings if made.name == found.about))
        assert f"{quoted[-1]:.0%} of held-out clips" in found.reason
        told.append("The choice depends on who is tested" in found.reason)
        assert told[-1] == (set(found.quoted.chosen) != {found.about})
    assert np.mean(own) > 0.86
    assert np.mean(quoted) == pytest.approx(0.8, abs=0.025)
    assert any(told)


def encoder(release, released):
    found = setting("film", hits(1, 5), hits(0.9, 5), release=release)
    found.leakage |= {name: {"subject": leak(released)} for name in ("embedding", "released")}
    return found


def test_among_many_equal_encoders_the_quoted_leakage_is_unbiased():
    rng, quoted, own = np.random.default_rng(0), [], []
    plain = encoder(None, hits(0.9, 5))
    for _ in range(40):
        made = [encoder(f"code {number}", 1.0 * (rng.random(50) < 0.5)) for number in range(6)]
        settings = ranked(made, plain, 0.05, ACCURACY)
        reason = hardened_answer([*settings, plain], plain, 0.05, GOAL, people_of(5)).reason
        quoted.append(float(reason.split("releases, an attacker tells who it is ")[1][:2]) / 100)
        own.append(settings[0].leakage["released"]["subject"].value)
    assert np.mean(own) < 0.43
    assert np.mean(quoted) == pytest.approx(0.5, abs=0.04)


def test_a_designed_optic_is_compared_on_the_same_rows():
    plain, best = encoder(None, hits(0.9, 5)), encoder("code", hits(0.9, 5))
    designed = setting("mask", hits(1, 5), hits(0.6, 5))
    designed.designed = True
    own, given = (found.leakage["sensor"]["subject"] for found in (designed, plain))
    assert own.interval[1] > given.interval[0]
    reason = hardened_answer([best, plain, designed], plain, 0.05, GOAL).reason
    assert "gives 60%, which is measurably less than 90%" in reason


def test_the_rows_results_are_never_stored_and_never_stale():
    found = naming(hits(0.5))
    stored = found.model_dump_json()
    assert set(found.model_dump()) == {"value", "interval"}
    assert Estimate.model_validate_json(stored) == found
    assert found.model_copy().row_scores is found.row_scores is not None
    assert found.model_copy(update={"value": 0.9}).row_scores is None


@pytest.mark.parametrize(("doubts", "can_pass"), [([], True), (["It is preliminary."], False)])
def test_leaving_people_out_does_not_pass_a_finding_with_doubts(doubts, can_pass):
    scores, verdicts = hits(0.1), set()
    scores[:5] = 1  # without the first person, the interval is below the limit
    settings = [setting(optic, hits(1), scores) for optic in ("clean", "film")]
    settings[0].leakage["sensor"]["subject"].doubts = doubts

    def choose(reduced):
        verdicts.add(reduced[0].leakage["sensor"]["subject"].verdict)
        return reduced[0]

    CrossFit.of(settings, choose, people_of(9))
    assert ("within-limit" in verdicts) is can_pass
