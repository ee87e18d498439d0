"""An attacker is one module and one entry point, and needs no other edit."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from veilcam import InputError, audit_features
from veilcam.audit import ATTACKERS, Audit, attacker_suite

MODULE = """
from sklearn.tree import DecisionTreeClassifier

from veilcam.audit import Attacker


def enrol(enrolled):
    tree = DecisionTreeClassifier(random_state=0).fit(enrolled.values % 1, enrolled.classes)
    return lambda rows: tree.predict_proba(rows % 1)


FRACTIONS = Attacker("features", enrol, "a tree on what follows the decimal point")
MISSPELT = Attacker("vectors", enrol, "")
TREE = DecisionTreeClassifier()
"""
PEOPLE = np.arange(60) % 2
LABELS = {"subject": PEOPLE, "group": np.arange(60)}
RANDOM = np.random.default_rng(0)
# The person is in the fraction of a large number, where no built-in attacker looks.
FEATURES = RANDOM.integers(-999, 999, (60, 2)) + (PEOPLE[:, None] + RANDOM.random((60, 2)) / 2) / 2


@pytest.fixture
def install(tmp_path, monkeypatch):
    def make(entry_point):
        info = tmp_path / "site" / "acme-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[veilcam.attackers]\n{entry_point}")
        (info.parent / "acme_attacker.py").write_text(MODULE)
        monkeypatch.syspath_prepend(info.parent)
        return info.parent / "acme_attacker.py"

    yield make
    sys.modules.pop("acme_attacker", None)


def test_it_takes_part_from_python_and_from_the_command_line(install, tmp_path, cli):
    install("fractions = acme_attacker:FRACTIONS")
    results = audit_features(FEATURES, LABELS)
    leak = results.leakage["features"]["subject"]
    assert (leak.attacker, leak.value, leak.verdict) == ("fractions", 1, "leaks")
    assert results.attackers["fractions"] == "a tree on what follows the decimal point"

    features, table, out = (tmp_path / name for name in ("f.npy", "labels.csv", "out"))
    np.save(features, FEATURES)
    table.write_text("subject,group\n" + "".join(f"{row % 2},{row}\n" for row in range(60)))
    status, printed, _ = cli("audit", features, "--labels", table, "--json", "--out", out)
    assert (status, json.loads(printed)["subject"]["attacker"]) == (0, "fractions")
    assert "what follows the decimal point" in (out / "report.html").read_text()


def test_an_estimator_will_do_and_inherits_the_test_of_every_attacker(install):
    install("tree = acme_attacker:TREE")
    rules = runpy.run_path(Path(__file__).with_name("test_rules.py"))
    family_test = rules["test_every_attacker_finds_an_obvious_leak"]
    assert "tree" in family_test.pytestmark[0].args[1]
    family_test("tree")


def test_it_comes_after_the_built_in_attackers_whose_order_settles_ties(install):
    install("a-first = acme_attacker:FRACTIONS")
    assert " ".join(ATTACKERS) == (
        "linear pca-lda nearest centroid gaussian mlp products centred detail pooled bag "
        "statistics colour motion resnet cnn informed foreground clothes crop-resnet silhouette "
        "gait lookup column columns weighted digits hamming a-first"
    )


def test_editing_its_module_changes_the_audits_key(install):
    module = install("fractions = acme_attacker:FRACTIONS")
    before = Audit([], attacker_suite(False)).key
    assert Audit([], attacker_suite(False)).key == before
    module.write_text(MODULE.replace("% 1", "% 10"))
    assert Audit([], attacker_suite(False)).key != before


@pytest.mark.parametrize(
    ("entry_point", "cause"),
    [
        ("mine = acme_attacker:MISSPELT", "has the view 'vectors'"),
        ("mine = acme_attacker:enrol", "not a classifier"),
        ("mine = acme_missing:ATTACKER", "acme_missing:ATTACKER does not load"),
        ("committee = acme_attacker:TREE", "no built-in attacker has"),
    ],
)
def test_a_broken_plugin_stops_the_audit_rather_than_sitting_out(entry_point, cause, install):
    install(entry_point)
    with pytest.raises(InputError, match=cause):
        audit_features(FEATURES, LABELS)
