"""The headline, the rows of risks and the scope."""

import html
import re
from pathlib import Path

import numpy as np
import pytest

from veilcam.formats import AuditResults, Preview, Results, Unsettled
from veilcam.report import unsettled_sentence, write_audit_report, write_study_report
from veilcam.report._headline import audit_headline
from veilcam.report._scope import Scope

PASSED = "Every attack stayed within the limit"


def section(path, name):
    found = re.search(rf'<section id="{name}".*?</section>', path.read_text("utf-8"), re.DOTALL)[0]
    text = html.unescape(re.sub(r"<[^>]*>", " ", found)).replace("\N{EN DASH}", "-")
    return " ".join(text.split())


def identity_of(results):
    return results.leakage["features"]["subject"]


@pytest.mark.parametrize(
    ("name", "value", "identity", "verdict", "headline"),
    [
        ("repeated", 0.9, "leaks", "leaks", "These features identify people from 2 releases"),
        ("linkability", 0.9, "leaks", "leaks", "These features link the rows of one person"),
        ("inversion", 0.9, "inconclusive", "leaks", "The inputs can be rebuilt from these"),
        ("keys", 0.9, "inconclusive", "leaks", "These features can be linked across keys"),
        ("keys", 0.602, "inconclusive", "inconclusive", "The audit is inconclusive$"),
        ("keys", 0.598, "within-limit", "inconclusive", "The audit .* no leak was found"),
        ("keys", 0.5, "within-limit", "within-limit", PASSED),
    ],
)
def test_the_headline_follows_the_worst_risk(
    risky, make_risk, tmp_path, name, value, identity, verdict, headline
):
    leak = identity_of(risky)
    leak.risks[name] = make_risk(value, 0.5, 0.6, releases=2 if name == "repeated" else None)
    leak.verdict, leak.decided_by = identity, None if identity == "within-limit" else name
    assert risky.verdict == verdict
    assert re.match(headline, audit_headline(risky))
    write_audit_report(risky, page := tmp_path / "report.html")
    for part in ("answer", "risks"):
        assert ("over the limit of 60" in section(page, part)) == (verdict != "within-limit")
    unsettled = "under two keys are matched up 60% of the time but perhaps up to 60.3%"
    assert (unsettled in section(page, "answer")) == (value == 0.598)


@pytest.mark.parametrize(
    ("value", "assumed", "ending"),
    [
        (0.9, False, ", but the records are not anonymous"),
        (0.9, True, ", but assume that the records are not anonymous"),
        (0.16, False, ""),
    ],
)
def test_singling_out_decides_nothing_but_is_said(risky, make_risk, value, assumed, ending):
    found = make_risk(value, 0.01, 0.16, verdict=None, assumed=assumed)
    identity_of(risky).risks["singling-out"] = found
    assert risky.verdict == "within-limit"
    assert audit_headline(risky) == f"The verdict is within the limit{ending}"


def test_an_analysis_over_the_limit_or_a_missed_column_is_no_pass(risky, add_analyses):
    assert risky.model_copy(update={"not_measured": ["attr_age"]}).verdict == "inconclusive"
    add_analyses(identity_of(risky))
    assert (risky.verdict, audit_headline(risky)) == ("inconclusive", "The audit is inconclusive")


def test_one_row_for_each_person_has_only_record_risks(risky, make_risk, tmp_path):
    risks = {"singling-out": make_risk(0.9, 0.01, 0.16, verdict=None)}
    risky.leakage, risky.record_risks = {}, {"features": risks}
    assert risky.verdict == "inconclusive"
    risks["inversion"] = make_risk(0.9, 0.01, 0.16)
    assert risky.verdict == "leaks"
    write_audit_report(risky, page := tmp_path / "report.html")
    assert "rebuilt from these features; the records are not anonymous" in section(page, "answer")
    assert re.search(
        "singling out 90% .90-90%. 1% 16% 1% pass .* does not decide", section(page, "risks")
    )


def test_each_risk_has_a_row_and_rebuilt_images_need_asking_for(risky, tmp_path):
    write_audit_report(risky, page := tmp_path / "report.html")
    risks = section(page, "risks")
    for said in (
        "1.6 times chance; 0 of 400 people reliably named; positive control: caught",
        "0.4% (0.21-0.74%) 0.25% 2.5% 0.25% pass",
        "repeated release (4) 1.2% (0.7-1.7%) 0.25% 2.5%",
        "linkability (AUC) EER: 47%; D-sys: 0.06 53%",
        "inversion PSNR: 14.2 dB (mean input: 14.1 dB)",
        "inference: glasses 45%",
        "DET curve",
    ):
        assert said in risks
    assert "image/png" not in page.read_text("utf-8")
    images = Preview(np.zeros((8, 6, 6, 3), np.uint8), "Inputs, then what was rebuilt.")
    write_audit_report(risky, page, rebuilt={"features": images})
    assert page.read_text("utf-8").count("image/png") == 8


def test_a_missed_planted_signal_is_given_as_the_reason(risky, tmp_path):
    leak = identity_of(risky)
    leak.verdict, leak.planted.passed, leak.planted.value = "inconclusive", False, 0.003
    write_audit_report(risky, page := tmp_path / "report.html")
    said = "missed a leak planted to test it (0.3%, where 5% was possible)"
    assert said in section(page, "answer")


def test_only_what_was_not_tested_is_listed(risky):
    def gaps():
        return dict(Scope.of_audit(risky).gaps)

    always = {"linking across keys", "attackers with more data"}
    assert gaps().keys() - always == {
        "more than 4 releases, of the 25 asked for",
        "enrolment and test on different days",
        "pretrained attackers",
    }
    leak = identity_of(risky)
    risky.releases, risky.attackers, leak.unit = 4, {"resnet": ""}, "recordings"
    assert gaps().keys() == always
    del leak.risks["inversion"], risky.leakage["features"]["attr_glasses"]
    leak.risks["singling-out"].assumed = True
    assert "--inputs" in gaps()["inversion"]
    assert "--similar" in gaps()["singling out with real similar inputs"]
    assert "inference of attributes" in gaps()
    assert not any("inversion" in said for said in Scope.of_audit(risky).knowledge)


def test_people_are_promised_to_settle_only_what_they_can():
    open_questions = [("keys", 50), ("attr_age", 20), ("attr_age", None), ("keys", 70)]
    said = unsettled_sentence([Unsettled(name=n, people_to_settle=p) for n, p in open_questions])
    assert said.endswith("age. About 70 people in all would settle linking across keys.")


def test_a_study_shows_its_risks_and_how_to_test_the_others(make_study, risky, tmp_path):
    results = make_study()
    results.settings[1].leakage["scores"]["subject"].risks = identity_of(risky).risks
    write_study_report(results, {}, page := tmp_path / "report.html")
    assert "linkability (AUC)" in section(page, "risks")
    assert "veilcam tap" in section(page, "scope")


def test_results_without_risks_still_render_and_say_so(tmp_path):
    stored, page = Path(__file__).parents[1] / "stored" / "results", tmp_path / "report.html"
    write_study_report(Results.load(stored / "study.json"), {}, page)
    assert "linkability" in section(page, "scope")
    write_audit_report(AuditResults.load(stored / "audit.json"), page)
    assert "linkability" in section(page, "scope")
