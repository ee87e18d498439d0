"""The controls on images, and the differences between settings, on the page and in the terminal."""

import html
import re

import pytest

from veilcam.formats import Difference, Estimate, SensorSummary
from veilcam.report import (
    print_audit,
    print_study,
    recording_warnings,
    write_audit_report,
    write_study_report,
)

OPENING = "The recording itself identifies people"
SHORT = "The room, light or framing tells who it is even with nobody in view (82% of the time"


def around(value):
    return Estimate(value=value, interval=(value - 0.06, value + 0.06))


def add_controls(leak, scene_only):
    leak.scene_only, leak.person_only, leak.clear = map(around, (scene_only, 0.41, 0.93))
    leak.top_k, leak.mean_average_precision = {5: around(0.87)}, around(0.77)


def controlled(results, scene_only):
    for setting in results.settings:
        add_controls(setting.leakage["sensor"]["subject"], scene_only)
    results.warnings = recording_warnings({made.name: made.leakage for made in results.settings})
    results.method.sensor = SensorSummary.model_construct(
        description="One sensor of 8 bits.", exceptions={"clean": "it has no noise."}
    )
    results.differences = [
        Difference(
            setting="film:layers=10",
            against="clean",
            utility=around(-0.03),
            identity=around(-0.05),
            identity_figure="person_only",
            paired=True,
            people_to_settle=14,
        )
    ]
    return results


def words(path):
    body = path.read_text().partition("</header>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body.replace("<wbr>", ""))).split())


@pytest.mark.parametrize(("scene_only", "warned"), [(0.82, True), (0.12, False)])
def test_a_study_says_first_that_the_recording_leaks(
    make_study, tmp_path, capsys, scene_only, warned
):
    results = controlled(make_study(), scene_only)
    assert len(results.warnings) == warned
    write_study_report(results, {}, tmp_path / "report.html")
    print_study(results)
    page, printed = words(tmp_path / "report.html"), " ".join(capsys.readouterr().out.split())
    for shown in (page, printed):
        assert shown.count(OPENING) == warned
        for part in ("person alone", "nobody in view", "no optic", "41%", "93%", "87%", "77%"):
            assert part in shown
        assert "5.0 points" in shown and "14 people" in shown
    assert "For sensor, identity is that of the person alone" in page
    assert "One sensor of 8 bits. clean : it has no noise." in page
    if warned:
        assert "scene_only: 82%" in results.warnings[0]
        assert page.startswith(f"Read this first. {SHORT}")
        assert f"{results.warnings[0]} Use film" in printed


def test_an_audit_says_first_that_the_recording_leaks(audit_results, tmp_path, capsys):
    add_controls(next(iter(audit_results.leakage.values()))["subject"], 0.82)
    write_audit_report(audit_results, tmp_path / "report.html")
    print_audit(audit_results)
    assert words(tmp_path / "report.html").startswith(f"Read this first. {SHORT}")
    assert OPENING in " ".join(capsys.readouterr().out.split())


def test_the_terminal_names_the_surface_where_the_optic_gets_no_credit(make_study, capsys):
    results = make_study()
    leakage = results.settings[1].leakage
    leakage["sensor"]["subject"].clear = around(0.93)
    leakage["embedding"]["subject"].clear = around(0.12)
    print_study(results)
    printed = " ".join(capsys.readouterr().out.split())
    assert re.findall(r"\. ([\w, ]+): The optic gets no credit", printed.replace(")", ".")) == [
        "embedding"
    ]


@pytest.mark.parametrize("person_only", [None, around(0.41)])
def test_only_controls_that_ran_are_explained(make_study, tmp_path, capsys, person_only):
    results = make_study()
    for setting in results.settings:
        leak = setting.leakage["sensor"]["subject"]
        leak.clear, leak.person_only = around(0.93), person_only
    write_study_report(results, {}, tmp_path / "report.html")
    print_study(results)
    for shown in (words(tmp_path / "report.html"), " ".join(capsys.readouterr().out.split())):
        assert "with no optic (clear)" in shown and "(scene_only)" not in shown
        assert ("optics are compared on the person alone" in shown) is bool(person_only)


def test_a_missing_control_and_a_failed_one_are_explained(make_study, tmp_path, capsys):
    results = make_study()
    leak = results.settings[1].leakage["sensor"]["subject"]
    leak.clear, leak.notes = around(0.12), ["The person could not be separated: the camera moves."]
    write_study_report(results, {}, tmp_path / "report.html")
    print_study(results)
    for shown in (words(tmp_path / "report.html"), " ".join(capsys.readouterr().out.split())):
        assert "the camera moves" in shown and "gets no credit" in shown
        assert OPENING not in shown
