"""Each control and guard of the audit, tripped by a planted fault.

Those for a result below the baseline and for rare people are in test_rules.py, that for tokens
which never recur is in test_no_false_pass.py, and that for cut groups is in test_analyses.py.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from veilcam import InputError, InputWarning, audit_features, audit_module
from veilcam.attacks import Attempt, draw, outcome, overruling
from veilcam.audit import (
    ATTACKERS,
    Attacker,
    Audit,
    Limit,
    Surface,
    _attack,
    attacker_suite,
    run_module,
    shuffled_control,
)
from veilcam.audit.attackers import _suite
from veilcam.data import rows_from_columns

ROWS = 400
PEOPLE = np.arange(ROWS) % 4
LABELS = {"subject": PEOPLE, "group": np.arange(ROWS)}
NOISE = np.random.default_rng(0).normal(size=(ROWS, 4)).astype(np.float32)
TELLING = NOISE + 20 * np.eye(4, dtype=np.float32)[PEOPLE]
FEW = {name: ATTACKERS[name] for name in ("nearest", "lookup")}
SHUFFLE_FAILED = "Shuffled labels do not match the baseline"


@pytest.fixture(autouse=True)
def few_attackers(monkeypatch):
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: FEW)


def finding(features, labels=LABELS, target="subject", **options):
    return audit_features(features, labels, **options).leakage["features"][target]


def run(attackers, *surfaces):
    leakage = Audit(rows_from_columns(LABELS).rows, attackers, measures_risks=False).run(surfaces)
    return leakage[surfaces[0].name]["subject"]


def enrol_the_test_rows_too(monkeypatch):
    """The fault that shuffled labels exist to catch."""
    enrol = _attack._enrol

    def faulty(view, problem, allowed, **options):
        return enrol(view, problem, np.ones_like(allowed), **options)

    monkeypatch.setattr(_attack, "_enrol", faulty)


def only_when(condition):
    """An attacker that is blind unless its number of enrolment rows meets `condition`."""

    def enrol(enrolled):
        if condition(len(enrolled.classes)):
            return ATTACKERS["centroid"].enrol(enrolled)
        return lambda rows: np.zeros((len(rows), enrolled.class_count))

    return Attacker("vector", enrol, "")


def test_shuffled_labels_catch_test_rows_in_enrolment(monkeypatch):
    sound = finding(NOISE)
    assert (sound.verdict, sound.shuffled.passed) == ("within-limit", True)
    enrol_the_test_rows_too(monkeypatch)
    faulty = finding(NOISE)
    assert faulty.interval[0] > faulty.limit  # which would otherwise be called a leak
    assert (faulty.verdict, faulty.shuffled.passed) == ("inconclusive", False)
    assert faulty.shuffled.value > 0.95
    assert faulty.notes[0].startswith(SHUFFLE_FAILED)
    assert faulty.units_to_settle is None


def test_a_failed_shuffle_reaches_the_exit_status_and_the_report(monkeypatch, tmp_path, cli):
    np.save(tmp_path / "f.npy", NOISE)
    pd.DataFrame(LABELS).to_csv(tmp_path / "labels.csv", index=False)
    arguments = ["audit", tmp_path / "f.npy", "--labels", tmp_path / "labels.csv", "--json"]
    arguments += ["--fail-on", "inconclusive", "--out", tmp_path / "out"]
    assert cli(*arguments)[0] == 0
    enrol_the_test_rows_too(monkeypatch)
    status, printed, _ = cli(*arguments)
    assert (status, json.loads(printed)["subject"]["shuffled"]["passed"]) == (1, False)
    assert SHUFFLE_FAILED in (tmp_path / "out" / "report.html").read_text()


def test_shuffled_labels_catch_an_estimator_that_remembers_earlier_folds():
    remembered = {}

    class Caching:
        def fit(self, rows, classes):
            remembered.update(zip(map(bytes, rows), classes, strict=True))

        def predict(self, rows):
            return [remembered.get(bytes(row), 0) for row in rows]

    leak = finding(NOISE, attackers=Caching())
    assert (leak.attacker, leak.verdict, leak.shuffled.passed) == ("Caching", "inconclusive", False)


@pytest.mark.parametrize(("right", "passed"), [(0.05, False), (0.25, True), (0.45, False)])
def test_the_shuffled_control_fails_on_either_side_of_the_baseline(right, passed):
    [target] = Audit(rows_from_columns(LABELS).rows, FEW).targets
    ranks = np.random.default_rng(0).random((len(target.shuffled), ROWS)) > right
    assert shuffled_control([ranks], target).passed is passed


def test_a_failed_shuffle_on_one_surface_denies_its_parent_a_pass(monkeypatch):
    parent = Surface("parent", [lambda: np.zeros(ROWS, int)])
    child = Surface("child", [lambda: NOISE], "parent")
    assert run(FEW, parent, child).verdict == "within-limit"
    enrol_the_test_rows_too(monkeypatch)
    leak = run(FEW, parent, child)
    assert (leak.verdict, leak.via, leak.shuffled.passed) == ("inconclusive", "child", False)


@pytest.mark.parametrize(("cheats", "verdict"), [(False, "leaks"), (True, "inconclusive")])
def test_shuffled_names_catch_a_gallery_that_accepts_any_name(cheats, verdict):
    rows = rows_from_columns({"subject": np.arange(120) % 60, "group": np.arange(120)}).rows
    split = draw(rows, 0).trial(60)
    hits = outcome(np.eye(60)[split.truth], split, 0)
    hits[:, -1] += cheats * (1 - hits[:, -1])
    attempt = Attempt("sensor", "planted", "", True, False, None, [hits])
    leak = overruling(finding(NOISE), [attempt], [split], Limit())
    assert (leak.value, leak.verdict, leak.shuffled.passed) == (1, verdict, not cheats)


def test_an_attacker_that_was_not_chosen_denies_a_pass():
    # Attackers are chosen on fits to 240 rows, and tested on fits to 320.
    blind, late = only_when(lambda rows: False), only_when(lambda rows: rows > 300)
    surface = Surface("x", [lambda: TELLING])
    assert "positive control failed" in run({"blind": blind}, surface).notes[0]
    leak = run({"blind": blind, "late": late}, surface)
    assert (leak.attacker, leak.value, leak.verdict) == ("blind", 0.25, "inconclusive")
    assert "The late attacker, which was not the one chosen" in leak.notes[0]


def test_a_wrong_choice_cannot_make_a_surface_look_safer_than_its_child():
    attackers = {"early": only_when(lambda rows: rows < 300), "lookup": FEW["lookup"]}
    parent = Surface("parent", [lambda: TELLING])
    assert run(attackers, parent).value == 0.25
    leak = run(attackers, parent, Surface("child", [lambda: PEOPLE], "parent"))
    assert (leak.verdict, leak.value, leak.via) == ("leaks", 1, "child")
    assert "The attacker chosen for this surface reached 25%" in leak.notes[-1]


def test_rows_that_may_not_match_their_labels_earn_no_pass():
    table = pd.DataFrame(TELLING).add_prefix("x").sample(frac=1, random_state=0)
    assert finding(table.reset_index(drop=True)).verdict == "within-limit"
    with pytest.warns(InputWarning, match="shuffled index"):
        leak = finding(table)
    assert leak.interval[1] < leak.limit
    assert leak.verdict == "inconclusive"


def test_a_doubt_does_not_excuse_a_leak():
    leak = run(FEW, Surface("x", [lambda: TELLING], doubts=["In doubt."]))
    assert (leak.verdict, leak.notes) == ("leaks", [])


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.parametrize(
    ("towns", "tells_region", "note"),
    [
        (np.arange(1800) % 60, False, None),
        (np.arange(1800) % 60, True, "a coarser form of these many values may leak"),
        (np.arange(240) % 60, False, "each have too few groups"),
        (np.r_[np.arange(400) % 2, np.arange(2, 500)], False, "each have too few groups"),
    ],
)
def test_an_attribute_that_is_too_fine_to_name_earns_no_pass(towns, tells_region, note):
    labels = {"group": np.arange(len(towns)), "attr_town": [f"town {town}" for town in towns]}
    leak = finding(towns // 15 * tells_region, labels, "attr_town")
    assert leak.interval[1] < leak.limit
    assert leak.verdict == ("inconclusive" if note else "within-limit")
    assert note is None or note in " ".join(leak.notes)


def test_a_pass_on_little_enrolment_says_so():
    assert finding(NOISE).notes == []
    leak = finding(np.arange(240) // 120, {name: column[:240] for name, column in LABELS.items()})
    assert leak.verdict == "within-limit"
    assert "only about 60 groups of each class" in leak.notes[-1]


def test_with_no_rows_to_choose_an_attacker_on_the_finding_says_so():
    labels = {"subject": np.arange(8) // 2, "group": np.arange(8), "label": np.arange(8) % 2}
    assert "no rows to choose an attacker on" in finding(NOISE[:8], labels).protocol


def test_a_target_that_cannot_be_measured_is_no_pass(tmp_path, cli):
    np.save(tmp_path / "f.npy", NOISE)
    pd.DataFrame(LABELS | {"attr_hat": "yes"}).to_csv(tmp_path / "labels.csv", index=False)
    with pytest.warns(InputWarning, match="attr_hat is not measured"):
        results = audit_features(tmp_path / "f.npy", tmp_path / "labels.csv")
    assert results.not_measured == ["attr_hat"]
    assert results.leakage["f"]["subject"].verdict == "within-limit"
    arguments = [tmp_path / "f.npy", "--labels", tmp_path / "labels.csv"]
    assert cli("audit", *arguments, "--fail-on", "inconclusive")[0] == 1


def test_an_analysis_or_an_attacker_that_is_left_out_is_announced(monkeypatch):
    with pytest.warns(InputWarning, match="keys analysis is left out"):
        assert finding(PEOPLE, analyses="keys").analyses == {}
    monkeypatch.setattr(_suite, "load_resnet", lambda: None)
    with pytest.warns(InputWarning, match="runs without that attacker"):
        assert "resnet" not in attacker_suite(True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"analyses": "everything"}, "analysis 'everything' is unknown"),
        ({"parents": {"features": "sensor"}}, "has no surface 'sensor'"),
        ({"parents": {"features": "features"}}, "form a circle"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        finding(PEOPLE, **options)


def test_scores_that_are_not_numbers_count_as_no_guess():
    def enrol(enrolled):
        guess = FEW["nearest"].enrol(enrolled)
        return lambda rows: np.where(np.arange(4) == 0, np.nan, guess(rows))

    leak = run({"gappy": replace(FEW["nearest"], enrol=enrol)}, Surface("x", [lambda: TELLING]))
    assert leak.value == 0.75


class Returning(nn.Module):
    def __init__(self, make):
        super().__init__()
        self.make, self.unused = make, nn.ReLU()

    def forward(self, inputs):
        return self.make(inputs)


@pytest.mark.parametrize(
    ("module", "layer", "cause"),
    [
        (nn.Sequential(*[nn.ReLU()] * 2), "0", "does not run exactly once"),
        (Returning(torch.relu), "unused", "does not run exactly once"),
        (Returning(len), "", "does not return a tensor"),
        (Returning(lambda batch: batch @ batch.T), "", "cannot be joined"),
    ],
)
def test_a_layer_without_one_output_for_each_input_is_refused(module, layer, cause):
    with pytest.raises(InputError, match=cause):
        audit_module(module, NOISE, LABELS, layers=layer)


def test_a_tensor_without_rows_is_left_out_with_a_warning():
    with pytest.warns(InputWarning, match=r"output\[1\] is not audited"):
        outputs = run_module(Returning(lambda batch: (batch, batch.sum())), NOISE, [""], 0).outputs
    assert list(outputs) == ["output[0]"]


def test_a_gate_cannot_be_run_on_the_attackers_of_a_quick_study(cli):
    assert "--quick" not in cli("audit", "--help")[1]
    with pytest.raises(InputError, match="quick does not apply to `audit`"):
        audit_features(np.arange(8), {"subject": np.arange(8) % 2}, quick=True)
