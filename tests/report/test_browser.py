"""Made-up results that strain the page. Real studies are checked in the modules that run them."""

import numpy as np
import pytest

import veilcam
from veilcam.formats import Estimate
from veilcam.report import write_audit_report, write_study_report

from .. import browser_checks as checks


@pytest.mark.parametrize("kind", ["crowded", "identity", "audit"])
def test_the_page_is_offline_whole_and_fits(
    browser, tmp_path, make_previews, make_strips, audit_results, request, kind
):
    path = tmp_path / "report.html"
    if kind == "audit":
        audit_results.source = "features" * 20
        audit_results.leakage["layer" * 30] = audit_results.leakage["tokens"]
        audit_results.leakage |= request.getfixturevalue("risky").leakage
        write_audit_report(audit_results, path)
    else:
        results = request.getfixturevalue(kind)
        write_study_report(results, make_previews(results), path, strips=make_strips(results))

    with checks.opened(browser, path) as page:
        assert page.locator("img").count()
        checks.check_links(page, tmp_path)
        checks.check_keyboard(page)
        checks.check_print(page)
        checks.check_screens(page)


def test_the_answer_fits_a_small_phone_below_the_warning(browser, tmp_path, make_study):
    results = make_study(attributes=["attr_build", "attr_top"])
    results.answer.recommended, results.data.rendered = None, True
    results.settings[0].leakage["sensor"]["subject"].scene_only = Estimate(
        value=0.8, interval=(0.7, 0.9)
    )
    write_study_report(results, {}, tmp_path / "report.html")
    with checks.opened(browser, tmp_path / "report.html") as page:
        checks.check_first_screen(page, checks.SMALL_PHONE)
        warning, headline = (page.locator(part).bounding_box() for part in ("#recording", "h1"))
        assert warning["y"] + warning["height"] <= headline["y"]


def test_a_real_audit(tmp_path, check_report):
    random, people = np.random.default_rng(0), np.arange(96) % 6
    noise = random.normal(size=(96, 4))
    features = {"telling": noise + 2 * random.normal(size=(6, 4))[people], "noise": noise}
    labels = {"subject": [f"p{person}" for person in people], "attr_glasses": people % 2}
    veilcam.audit_features(features, labels, out=tmp_path / "out", pretrained=False)
    check_report(tmp_path / "out")
