"""Differences between studies, against SciPy on planted results."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from veilcam import InputError, InputWarning, compare_results, load_results

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")


def errors(seed, people=8, shift=0.0):
    """People differ by far more than settings do, so only a paired test finds `shift`."""
    own = np.random.default_rng(0).uniform(10, 60, (12, 1))[:people]
    return own + shift + np.random.default_rng(seed).normal(0, 1, (people, 3))


def row(compared, figure="utility"):
    [found] = [pair for pair in compared.differences if pair.figure == figure]
    return found


def assert_is_paired_t_test(found, later, earlier, confidence=0.95):
    test = stats.ttest_rel(later.mean(1), earlier.mean(1))
    assert (found.paired, found.people) == (True, len(later))
    assert found.difference.value == pytest.approx(later.mean() - earlier.mean())
    assert found.difference.interval == pytest.approx(tuple(test.confidence_interval(confidence)))


def test_people_are_paired_by_their_recordings_whatever_their_order_and_ids(plant):
    first, second = errors(1), errors(2, shift=2)
    later = plant("b", second, optic="blur", shuffled=True, ids="person {}")
    found = row(compare_results([plant("a", first), later]))
    assert_is_paired_t_test(found, second, first)
    assert (found.study, found.setting, found.against_setting) == ("b", "blur", "film")
    assert found.difference.interval[0] > 0
    assert not found.notes


@pytest.mark.parametrize("seed", range(3))
def test_identity_is_paired_by_person_and_is_never_surer_than_the_t_test(seed, plant):
    first, second = np.random.default_rng(seed).random((2, 8, 3)) < [[[0.8]], [[0.3]]]
    studies = [plant("a", errors(1), first), plant("b", errors(1), second, shuffled=True)]
    found = row(compare_results(studies), "identity")
    changes = second.mean(1) - first.mean(1)
    # The t-test's standard error, and one imagined row of the 24 on which the two disagree.
    reach = stats.t.ppf(0.975, 7) * np.hypot(stats.sem(changes), 1 / 24)
    assert found.difference.interval == pytest.approx(changes.mean() + reach * np.array([-1, 1]))


def test_partly_shared_people_are_compared_on_those_alone(plant):
    first, second = errors(1), errors(2, 12, shift=2)[3:]
    compared = compare_results([plant("a", first), plant("b", second, people=range(3, 12))])
    assert_is_paired_t_test(row(compared), second[:5], first[3:])
    assert "only some" in row(compared).notes[0]
    assert row(compared, "identity").difference is None
    assert "9 and 8 people" in row(compared, "identity").notes[0]


def test_differences_from_one_setting_hold_together(plant):
    planted = [errors(seed) for seed in (1, 2, 3)]
    folders = [plant(name, found, optic=name) for name, found in zip("abc", planted, strict=True)]
    found = compare_results(folders).differences[0]
    assert_is_paired_t_test(found, planted[1], planted[0], confidence=0.975)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"site": "elsewhere"}, "no recording in common"),
        ({"task": "action"}, "tasks differ"),
        ({"yaw": 5.0}, "different right answers"),
        ({"people": range(7, 15)}, "fewer than two people"),
    ],
)
def test_no_difference_is_given_where_it_would_mean_nothing(change, said, plant):
    compared = compare_results([plant("a", errors(1)), plant("b", errors(2), **change)])
    assert row(compared).difference is None
    assert said in row(compared).notes[0]
    assert said in compared.to_latex(table="differences")
    assert np.isnan(compared.differences_frame().difference[0])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": "9.0"}, "versions 9.0 and 0.1.0"),
        ({"steps": 999}, "options: steps"),
        ({"leak": {"ladder": {"linear": 0.0}}}, "the attackers differ"),
    ],
)
def test_other_causes_of_a_difference_are_named(change, said, plant):
    later = plant("b", errors(2), seed=1, optic="blur", **change)
    compared = compare_results([plant("a", errors(1)), later])
    assert said in " ".join(row(compared, "identity").notes)


def test_seeds_give_a_mean_and_a_spread_but_no_more_people(plant):
    films = np.array([errors(seed) for seed in (1, 2, 3)])
    blurs = np.array([errors(seed, shift=2) for seed in (4, 5)])
    folders = [plant(f"film{seed}", found, seed=seed) for seed, found in enumerate(films)]
    folders += [plant(f"blur{n}", found, seed=n, optic="blur") for n, found in enumerate(blurs)]
    compared = compare_results(folders)
    film, means = compared.to_frame().iloc[0], films.mean((1, 2))
    assert (film.study, film.n) == ("film0 (3 seeds)", 3)
    assert (film.utility, film.utility_sd) == pytest.approx((means.mean(), stats.tstd(means)))
    assert_is_paired_t_test(row(compared), blurs.mean(0), films.mean(0))


def test_a_difference_that_lucky_seeds_could_explain_is_flagged(plant):
    shifts = {"film": (0, 6), "blur": (1, 9)}
    folders = [
        plant(f"{optic}{seed}", errors(seed + 1, shift=shift), seed=seed, optic=optic)
        for optic in shifts
        for seed, shift in enumerate(shifts[optic])
    ]
    assert "Run more seeds" in row(compare_results(folders)).notes[0]


def test_only_another_seed_makes_a_repeat(plant, tmp_path):
    first = plant("a", errors(1))
    copy = shutil.copytree(first, tmp_path / "copy")
    compared = compare_results([first, first / "results.json", copy])
    assert compared.to_frame().n.tolist() == [1]
    assert ["twice" in compared.notes[0], "same run" in compared.notes[1]] == [True, True]
    others = [
        plant("rerun", errors(2)),
        plant("longer", errors(3), seed=1, steps=999),
        plant("other-data", errors(4), seed=2, site="elsewhere"),
    ]
    assert compare_results([first, *others]).to_frame().n.tolist() == [1] * 4


def test_without_predictions_the_same_data_is_unpaired_and_other_data_is_not_compared(plant):
    first = plant("a", errors(1))
    (first / "private-predictions.json").unlink()
    later = plant("b", errors(2, shift=2), optic="blur")
    with pytest.warns(InputWarning, match="no such file"):
        found = row(compare_results([first, later]))
    reaches = [stats.t.ppf(0.975, 7) * stats.sem(errors(seed).mean(1)) for seed in (1, 2)]
    assert not found.paired
    assert found.difference.interval[1] - found.difference.value == pytest.approx(
        np.hypot(*reaches)
    )
    assert "unpaired" in found.notes[0]
    assert row(compare_results([first, plant("c", errors(2), site="ward")])).difference is None


def test_released_studies_are_compared_unpaired_and_audits_are_refused(released):
    compared = compare_results([released / "study.json", released / "harden.json"])
    assert len(compared.to_frame()) == 4
    assert all("nothing proves it" in pair.notes[0] for pair in compared.differences)
    with pytest.raises(InputError, match=r"audit\.json: holds no study"):
        compare_results([released / "study.json", released / "audit.json"])


def test_the_output_names_no_person_clip_or_path(plant, tmp_path, cli):
    folders = [
        plant(f"{name}/out", errors(seed), optic=f"=<b>{name}", ids="zqxjkv{}")
        for seed, name in enumerate(["one", "two"], 1)
    ]
    out = tmp_path / "compared"
    status, printed, _ = cli("compare", *folders, "--out", out)
    assert status == 0
    assert "8 people" in printed
    files = {path.name: path.read_bytes() for path in out.rglob("[!.]*.*")}
    assert {name.rpartition(".")[2] for name in files} == {
        "json",
        "html",
        "pdf",
        "svg",
        "csv",
        "tex",
    }
    for content in (*files.values(), printed.encode()):
        assert not any(word.encode() in content for word in ("zqxjkv", "0-0.png", tmp_path.name))
    assert b"<b>one" not in files["comparison.html"]
    assert b",=<b>" not in files["studies.csv"]
    assert json.loads(files["comparison.json"])["format"] == 1

    loaded = load_results(out)
    assert loaded == compare_results(folders)
    assert [study.name for study in loaded.studies] == ["one/out", "two/out"]
    table = pd.read_csv(out / "tables/differences.csv")
    assert table.difference[0] == pytest.approx(errors(2).mean() - errors(1).mean())


def test_a_pipe_gets_whole_names_and_what_was_not_real(released, cli):
    _, printed, _ = cli("compare", released / "study.json", released / "harden.json")
    assert "harden.json: film + bdq   study.json: film:layers=10" in printed
    assert "study.json, harden.json: The optics are simulated." in " ".join(printed.split())


def test_the_first_release_is_told_apart_although_its_version_is_the_same(plant):
    compared = compare_results([plant("a", errors(1)), plant("b", errors(2), releases=25)])
    assert "from the first release" in " ".join(row(compared).notes)
