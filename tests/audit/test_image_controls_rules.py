"""What the controls on images do to a verdict, on vectors whose leak is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.audit import Audit, ImageControl, Limit, Surface, _plan, attacker_suite
from veilcam.data import Row

PEOPLE = np.arange(4).repeat(60)
ROWS = [Row(n, Path(), f"g{n}", subject=f"p{person}") for n, person in enumerate(PEOPLE)]
ATTACKERS = {name: attacker_suite(False)[name] for name in ("centroid", "columns")}
AUDIT = Audit(ROWS, ATTACKERS, Limit(0.3), measures_risks=False)


def surface(name, leaks=False, parent=None, **controls):
    values = np.random.default_rng(list(name.encode())).normal(size=(len(PEOPLE), 4))
    values += 8 * leaks * np.eye(4)[PEOPLE]
    return Surface(name, [lambda: values], parent, controls=lambda: controls)


def control(name, leaks, rows=None):
    return ImageControl([replace(surface(name, leaks), key=name)], rows)


def findings(*surfaces, audit=AUDIT):
    return [leaks["subject"] for leaks in audit.run(surfaces).values()]


def test_a_surface_passes_when_only_its_clear_footage_names_people():
    controls = {"clear": control("clear", True), "person_only": control("person", False)}
    [leak] = findings(surface("sensor", **controls))
    assert leak.clear.value == 1
    assert leak.verdict == "within-limit"


def test_a_failure_on_clear_footage_denies_image_surfaces_only():
    leaks = findings(
        surface("sensor", clear=control("clear", False)),
        surface("residual", parent="sensor", clear=control("clear residual", False)),
        surface("label", parent="residual"),
    )
    assert [leak.verdict for leak in leaks] == ["inconclusive", "inconclusive", "within-limit"]


def test_a_leak_of_the_person_alone_denies_a_pass_here_and_upstream():
    sensor, residual = findings(
        surface("sensor", person_only=control("person", False)),
        surface("residual", parent="sensor", person_only=control("person residual", True)),
    )
    assert sensor.interval[1] < sensor.limit
    assert sensor.person_only.value == residual.person_only.value == 1
    assert sensor.verdict == residual.verdict == "inconclusive"


def test_controls_stay_when_the_figure_is_a_descendants():
    sensor, _ = findings(
        surface("sensor", scene_only=control("scene", False)),
        surface("embedding", leaks=True, parent="sensor"),
    )
    assert (sensor.via, sensor.verdict) == ("embedding", "leaks")
    assert sensor.scene_only.value < 0.4
    assert not sensor.recording_explains


def test_a_control_counts_only_its_own_rows_and_needs_everybody():
    half, most_people = np.arange(0, len(ROWS), 2), np.flatnonzero(PEOPLE > 0)
    controls = {
        "person_only": control("person", True, half),
        "scene_only": control("scene", True, most_people),
    }
    [leak] = findings(surface("sensor", **controls))
    assert leak.person_only.row_scores.rows.tolist() == half.tolist()
    assert leak.scene_only is None
    assert any("`scene_only` is not measured" in note for note in leak.notes)


def test_a_doubt_about_a_surface_reaches_each_risk():
    audit, plain = replace(AUDIT, measures_risks=True), surface("features")
    [sure], [doubted] = (
        findings(x, audit=audit) for x in (plain, replace(plain, doubts=["Lossy."]))
    )
    assert "within-limit" in {risk.verdict for risk in sure.risks.values()}
    assert "within-limit" not in {risk.verdict for risk in doubted.risks.values()}
    assert all(risk.doubts.count("Lossy.") == 1 for risk in doubted.risks.values())


@pytest.mark.parametrize("shown", [False, True])
def test_given_inputs_are_the_clear_control_of_images(shown, monkeypatch):
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: ATTACKERS)
    monkeypatch.setattr("veilcam.audit._evidence.MEASURES", {})
    inputs, images = np.random.default_rng(0).random((2, len(PEOPLE), 8, 8, 3))
    inputs[np.arange(len(PEOPLE)), PEOPLE] *= 1 - shown
    leakage = veilcam.audit_features(
        {"images": images, "vectors": images[:, 0, 0]},
        {"subject": PEOPLE, "group": np.arange(len(PEOPLE))},
        inputs=inputs,
        max_advantage=0.3,
    ).leakage
    leak = leakage["images"]["subject"]
    assert leak.clear_fails != shown
    assert leak.verdict == ("within-limit" if shown else "inconclusive")
    assert leakage["vectors"]["subject"].clear is None
