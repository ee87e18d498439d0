import base64
import html
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest

from veilcam.formats import Preview, SafeInterval, Standing
from veilcam.report import write_audit_report, write_study_report

ODD = '<script>alert("$\\frac{$")</script> & {{ 日本 }}'


@pytest.fixture
def render(tmp_path, make_previews, make_strips, monkeypatch):
    # Figures are slow to draw, and the tests in a browser follow the links to them.
    monkeypatch.setattr("veilcam.report.html._page.write_exports", lambda *_: {})

    def render(results, previews=None):
        path = tmp_path / "report.html"
        previews = make_previews(results) if previews is None else previews
        write_study_report(results, previews, path, strips=make_strips(results))
        page = path.read_text(encoding="utf-8")
        assert "private" not in re.sub(r'"data:[^"]*"', "", page).lower()
        return page

    return render


def markup(page, section):
    return re.search(rf'<(section|aside) id="{section}".*?</\1>', page, re.DOTALL)[0]


def words(page, section):
    text = re.sub(r"<[^>]*>", " ", markup(page, section).replace("<wbr>", ""))
    return " ".join(html.unescape(text).replace("\N{EN DASH}", "-").split())


def test_the_answer_comes_first_and_the_rest_in_order(render, make_study):
    results = make_study(attributes=["attr_glasses"])
    results.warnings = ["A still frame gives the label away."]
    page = render(results)
    assert re.findall(r'<(?:section|aside) id="(\w+)"', page) == [
        *("answer", "warnings", "reasons", "settings", "frontier", "leakage", "risks", "scope"),
        *("surfaces", "confusion", "controls", "method"),
    ]
    answer = words(page, "answer")
    assert (
        "Use film:layers=10 It does the job: its accuracy is 93%, at worst 63%, and 60%" in answer
    )
    assert results.answer.reason in words(page, "reasons")
    assert re.search("May leave the device label .* Must not leave the device sensor", answer)
    assert re.search("Undecided.* embedding .* scores", answer)
    said = "The column attr_glasses of your table is worked out 87% of the time (at least 79%)"
    assert f"{said}, over the limit of 57.5%" in words(page, "reasons")
    assert page.count(Standing.MAY_LEAVE) == 1
    assert "optics are simulated" in answer
    assert "rendered" not in answer
    assert results.warnings[0] in words(page, "warnings")
    assert markup(page, "frontier").count("<img") == 5 + 1  # the legend
    assert "No parameter was swept" in words(page, "settings")
    leakage = words(page, "leakage")
    assert "leaks 95% (87-99%) The person is named 95% of the time (at least 87%), over" in leakage
    assert "plain 95%, commonest 12% attacker: mostly linear" in leakage
    assert "About 240 groups in all would settle it" in leakage
    assert "Off-the-shelf" in leakage
    assert "Off-the-shelf" not in answer
    assert "bend taken for jack (2)" in words(page, "confusion")
    assert "identity: 10 of 10 pass" in words(page, "controls")
    assert "floor on leakage, not a ceiling" in words(page, "method")
    assert "5 folds that hold out whole labels" in words(page, "method")


def test_same_input_gives_same_bytes_whatever_the_plot_style(render, make_study):
    first = render(make_study())
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert render(make_study()) == first


def test_odd_names_stay_text(render, make_study):
    results = make_study(optics=[ODD], labels=[ODD, "b"], attributes=[f"attr_{ODD}"])
    results.settings[0].leakage[ODD] = results.settings[0].leakage["sensor"]
    results.settings[0].leakage[ODD]["subject"].notes = [ODD]
    results.answer.reason = results.data.name = ODD
    results.warnings = [ODD]
    page = render(results)
    assert "<script" not in page
    for section in ("answer", "warnings", "frontier", "leakage", "surfaces", "confusion", "method"):
        assert ODD in words(page, section)
    for chart in re.findall(r"svg\+xml;base64,([^\"]*)", page):
        assert b"<script" not in base64.b64decode(chart)


@pytest.mark.parametrize("attributes", [[], ["attr_glasses"]])
def test_without_subjects_identity_is_not_measured(render, make_study, attributes):
    page = render(make_study(identity=False, attributes=attributes))
    assert "No setting is recommended" in words(page, "answer")
    assert "May leave" not in page
    assert 'id="frontier"' not in page
    assert "96% (66-99%)" in words(page, "settings")
    assert "not measured" in words(page, "leakage")
    assert ("glasses" in words(page, "leakage")) == bool(attributes)


def test_the_closest_setting_does_not_read_as_recommended(render, make_study):
    results = make_study()
    results.answer.recommended = None
    results.data.rendered = True
    page = render(results, {})
    answer = words(page, "answer")
    assert "Use film" not in answer
    assert "which is not a recommendation" in answer
    assert "scenes are rendered" in answer
    assert "recommended" not in words(page, "settings")


def test_safe_intervals_list_values_or_say_there_is_none(render, make_study):
    results = make_study()
    results.safe_intervals = [
        SafeInterval(family="film", parameter="layers", surface=name, tested=[5, 10, 20], safe=safe)
        for name, safe in [("sensor", []), ("label", [5, 20])]
    ]
    frontier = words(render(results), "settings")
    assert "sensor there is none" in frontier
    assert "label layers = 5, 20" in frontier


def test_failed_controls_are_not_hidden(render, make_study):
    results = make_study()
    results.settings[0].leakage["label"]["subject"].shuffled.passed = False
    results.settings[0].utility.still_gives_label_away = True
    page = render(results)
    assert "1 shuffled-label control failed" in words(page, "warnings")
    assert "control failed" in words(page, "leakage")
    assert "9 of 10 pass" in words(page, "controls")
    assert "clean 31% 96% (66-99%) 10% gives" in words(page, "controls")


def test_every_warning_is_in_the_report_and_most_are_folded_away(render, make_study):
    results = make_study(identity=False)
    results.warnings = [f"Remark {number}." for number in range(20)]
    assert "numbered" not in words(render(results), "warnings")
    results.warnings += [f"File {number}: is cut short." for number in (1, 2, 3, 5)]
    page = render(results)
    said = words(page, "warnings")
    assert all(remark in said for remark in results.warnings[:20])
    assert "Files 1-3, 5 (4 in all), each: is cut short. Input files are numbered" in said
    assert markup(page, "warnings").split("<details>")[0].count("Remark") == 8
    assert "13 more warnings" in said


@pytest.mark.parametrize(
    ("values", "images"),
    [
        (None, 0),
        (np.zeros((1, 5, 7, 3), np.uint8), 1),
        (np.zeros((9, 300, 400, 3), np.uint8), 4),
        (np.zeros(1), 0),
        (np.zeros(8), 1),
        (np.array([np.nan, np.inf, *range(2000)]), 1),
    ],
)
def test_previews(render, make_study, values, images):
    page = render(make_study(identity=False), {"clean": {"token": Preview(values, "An example")}})
    assert markup(page, "surfaces").count("<img") == images
    assert "An example" in words(page, "surfaces")


def test_a_misshapen_preview_writes_nothing(render, make_study, tmp_path):
    with pytest.raises(ValueError, match="preview of sensor"):
        render(make_study(), {"clean": {"sensor": Preview(np.zeros((4, 8, 8, 3)), "")}})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("verdicts", "headline"),
    [
        ({"subject": "leaks", "attr_glasses": "leaks"}, "identify people"),
        ({"subject": "within-limit", "attr_glasses": "leaks"}, "give away the column attr_glasses"),
        ({"subject": "within-limit", "attr_glasses": "inconclusive"}, "is inconclusive"),
        ({"subject": "within-limit"}, "stayed within the limit"),
        ({"attr_glasses": "within-limit"}, "not measured"),
        ({}, "not measured"),
    ],
)
def test_an_audit_opens_with_its_worst_verdict(audit_results, tmp_path, verdicts, headline):
    leaks = audit_results.leakage["tokens"]
    audit_results.leakage = {
        ODD: {name: leaks[name].model_copy(update={"verdict": v}) for name, v in verdicts.items()}
    }
    write_audit_report(audit_results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert headline in re.search("<h1.*?>(.*)</h1>", page)[1]
    assert "<script" not in page
    assert "private" not in page.lower()


def charts(page, section):
    found = re.findall(r'svg\+xml;base64,([^"]*)', markup(page, section))
    return [base64.b64decode(chart).decode() for chart in found]


def test_gaze_is_in_degrees_where_less_is_better(render, gaze):
    page = render(gaze)
    assert "gaze error is 4.5°, at worst 5.1°, and 6.0° or less is needed" in words(page, "answer")
    assert "classes" not in words(page, "answer")
    frontier = words(page, "settings") + words(page, "frontier")
    for said in ("Down and left", "error allowed, 6.0°", "always answering the mean gaze"):
        assert said in frontier
    assert "accuracy" not in frontier.lower()
    assert len(charts(page, "frontier")) == 8 + 1
    assert 'id="confusion"' not in page
    assert "token 12.5° (11.0-14.0°)" in words(page, "released")
    # The scale runs to 1.1 x 14 degrees.
    assert 'class="dot" style="left:81.2%"' in markup(page, "released")
    assert "clean 9.4° 3.2° (2.6-3.8°) 11.3°" in words(page, "controls")
    assert "12.3, -3 Yaw and pitch" in words(page, "surfaces")
    assert "gaze error interval ends at 6.0° or less" in words(page, "method")
    assert "windows" not in words(page, "method")
    assert markup(page, "leakage").count('class="finding ') == 2 * 8


def test_further_findings_appear_only_when_present(render, gaze, make_study):
    page = render(gaze)
    leakage = words(page, "leakage").replace("\N{MINUS SIGN}", "-")
    assert "Top 3: 45% (40-50%) Top 5: 65%" in leakage
    assert "Minus gaze, paired: -28.0 points (-33.0 to -23.0)" in leakage
    assert "+1.2 points (-3.8 to +6.2)" in leakage
    assert "(limit 24%), but is over it from 10 outputs together" in words(page, "answer")
    analyses = words(page, "analyses")
    assert "2 diffuser Repeated releases token , identity" in analyses
    assert "Over the limit at 10 releases" in analyses
    assert "equal error rate 31% (26-36%)" in analyses
    assert not re.search('analyses"|Top 3|paired', render(make_study()))


def test_an_audit_shows_analyses_of_attributes_alone(audit_results, add_analyses, tmp_path):
    leak = add_analyses(audit_results.leakage["tokens"]["attr_glasses"])
    repeated = leak.analyses["repeated"]
    repeated.title = repeated.summary = ODD
    repeated.curves[ODD] = [(1, 0.5)]
    repeated.figures[ODD] = leak.differences[ODD] = leak.top_k[3]
    audit_results.leakage = {name: {"attr_glasses": leak} for name in (ODD, "items")}
    write_audit_report(audit_results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert words(page, "analyses").count(ODD) >= 2 * 3 + 1
    assert f"Minus {ODD}, paired" in words(page, "leakage")
    assert "identity was not measured" in words(page, "answer")


def test_attacks_and_picture_quality(render, benchmarked):
    page = render(benchmarked).replace("\N{EN DASH}", "-")
    quality = words(page, "quality")
    assert "clean 1.000 identical 0.0 0.000" in quality
    assert "dypp 0.459 26.4 dB 147.2 not measured" in quality
    attacks = words(page, "attacks")
    assert re.findall(r"Level \w|(?<=What )\S+", attacks) == [
        *("clear", "sensor", "Level A", "blind-wiener", "Level B", "wiener", "richardson-lucy"),
        *("Level C", "restormer", "restormer-12"),
    ]
    assert "0.440 13.2 dB 57% (52-62%) 44% (36-54%) leaks The person is named 44%" in attacks
    assert "(at least 36%), over the limit of 24%. 0.934 chance 0.861 75% of 88" in attacks
    assert "(at least 62%), over the limit of 24%. among the 9 people that the network" in attacks
    assert "restormer-12 On another optic, film:layers=12" in attacks
    assert attacks.count("another optic") == 1
    assert markup(page, "attacks").count("<img") == 5 * 2
    assert "clear, restormer : Withheld." in attacks
    assert "via the wiener reconstruction" in words(page, "leakage")
    assert "via mean-frame, a derived view" in words(page, "leakage")


def sections(page):
    found = re.findall(r'<section id="(\w+)"', page)
    assert re.findall(r'href="#(\w+)"', re.search("<nav.*</nav>", page, re.DOTALL)[0]) == found[1:]
    assert "None" not in re.sub(r'"data:[^"]*"', "", page)
    return " ".join(found)


def test_an_identity_study_has_no_empty_parts(render, identity):
    page = render(identity)
    assert sections(page) == (
        "answer reasons settings leakage risks scope attacks quality surfaces controls method"
    )
    assert not re.search("Action accuracy|still frame|useful", page)
    assert "dypp simulated 57%" in words(page, "settings")
    for setting in identity.settings:
        setting.leakage, setting.attacks, setting.quality = {}, [], None
    assert sections(render(identity, {})) == "answer reasons leakage scope method"


def test_odd_names_in_attacks_stay_text(render, identity):
    film = identity.settings[2]
    row = film.attacks[0]
    row.name = row.description = row.tested_on = row.faces.recogniser = ODD
    film.leakage["sensor"]["subject"].via = ODD
    film.attacks[1].identity = film.attacks[1].faces = row.faces.others = None
    page = render(identity)
    assert "<script" not in page
    assert words(page, "attacks").count(ODD) == 4
    assert "6.0 dB not measured not measured" in words(page, "attacks")
    assert f"via the {ODD} reconstruction" in words(page, "leakage")


def test_needs_neither_torch_nor_pyplot():
    check = "import sys, veilcam.report; assert not {'torch', 'matplotlib.pyplot'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)
