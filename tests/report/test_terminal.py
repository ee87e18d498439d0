import re

import pytest

from veilcam.report import print_audit, print_leakage, print_study, print_utility


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def printed():
        out, err = capsys.readouterr()
        assert not err
        assert max(map(len, out.splitlines())) <= 80
        assert "\N{HORIZONTAL ELLIPSIS}" not in out
        assert "private" not in out.lower()
        return " ".join(out.split())

    return printed


def test_a_study_ends_with_the_answer(printed, make_study):
    results = make_study()
    print_study(results)
    out = printed()
    assert "sensor 95% (87\N{EN DASH}99%) leaks 95% mostly linear" in out
    assert "baseline 11%, limit 24%, commonest class 12%" in out
    assert "clean 96% (66\N{EN DASH}99%) 95% (87\N{EN DASH}99%) label" in out
    answer = out.partition(f"Use film:layers=10 {results.answer.reason} ")[2]
    assert answer.startswith("May leave the device: label: the person is named 10% of the time")
    assert re.search("Must not leave the device: sensor: .* residual: .* Undecided", answer)
    assert answer.endswith("17% of the time but perhaps up to 27%, over the limit of 24%.")


def test_many_warnings_leave_the_answer_in_view(printed, make_study):
    results = make_study()
    results.warnings = [f"File {number}: is cut short." for number in range(1, 301)]
    results.warnings += [f"Remark {number}." for number in range(7)]
    results.warnings += [f"File 2: lacks {number} frames." for number in range(3)]
    print_study(results)
    out = printed()
    assert out.count("Warning:") == 8
    assert "Files 1-300 (300 in all), each: is cut short. The report lists 3 more warnings." in out
    assert "Input files are numbered" in out


def test_long_names_wrap_and_lose_nothing(printed, crowded):
    crowded.settings[0].optic = "\N{SECTION SIGN}" * 200
    print_study(crowded)
    out = printed()
    assert out.count("\N{SECTION SIGN}") == 4 * 200  # utility, leakage, attacks and the summary
    assert "there is none" in out


def test_no_recommendation(printed, make_study):
    print_study(make_study(identity=False))
    out = printed()
    assert "identity: not measured" in out
    assert out.endswith("No setting is recommended The table has no subject column.")
    results = make_study()
    results.answer.recommended = None
    print_study(results)
    assert "(not a recommendation)" in printed()


def test_names_are_neither_markup_nor_escape_codes(printed, audit_results):
    leak = audit_results.leakage["tokens"]["subject"]
    leak.notes = ["[/bold] \x1b[2J"]
    leak.shuffled.passed = False
    print_leakage({"[red]:smile:": {"attr_[/x]": leak}})
    out = printed()
    for text in ("[red]:smile:", "[/x]", "[/bold]", "via tokens", "control failed"):
        assert text in out
    assert "\x1b" not in out


def test_almost_all_is_not_rounded_to_all(printed, audit_results):
    audit_results.leakage["layer 12"]["subject"].interval = (0.002, 0.997)
    print_audit(audit_results)
    assert "0.2\N{EN DASH}99.7%" in printed()


def test_a_gaze_study_is_in_degrees_and_prints_its_analyses(printed, gaze):
    print_study(gaze)
    out = printed()
    assert "setting gaze error baseline six numbers" in out
    assert "diffuser 4.5° (3.9\N{EN DASH}5.1°) 11.3° 9.4°" in out
    assert "ends at 6.0° or less" in out
    assert "token, identity: Repeated releases 1 release 12% (7\N{EN DASH}17%)" in out


def test_an_audit_prints_analyses_but_not_top_k(printed, audit_results, add_analyses):
    add_analyses(audit_results.leakage["tokens"]["attr_glasses"])
    print_audit(audit_results)
    out = printed()
    assert "tokens, glasses: Other splits random 20% (15\N{EN DASH}25%) Random rows flatter." in out
    assert "65%" not in out


def test_utility_is_one_line(capsys, make_study, gaze):
    action = make_study().settings[0].utility
    action.still_gives_label_away = True
    print_utility(action, "action")
    print_utility(gaze.settings[0].utility, "gaze")
    assert capsys.readouterr().out.splitlines() == [
        "accuracy 96% (66\N{EN DASH}99%) on 9 people; baseline 10%, "
        "still frame 31% (gives the label away)",
        "gaze error 3.2° (2.6\N{EN DASH}3.8°) on 9 people; baseline 11.3°, six numbers 9.4°",
    ]


def test_attacks_fit_even_at_their_widest(printed, benchmarked):
    film = benchmarked.settings[6]
    widest = film.attacks[2]
    widest.name = "\N{SECTION SIGN}" * 40
    widest.accuracy.interval = widest.identity.interval = (0.996, 0.998)
    widest.identity.shuffled.passed = False
    film.leakage["sensor"]["subject"].via = "richardson-lucy"
    print_study(benchmarked)
    out = printed().replace("\N{EN DASH}", "-")
    assert out.count("\N{SECTION SIGN}") == 3 * 40
    assert "dypp 0.459 26.4 dB 147.2 not measured" in out
    assert "clear 1.000 identical 57% (52-62%) 97% (89-99%) leaks sensor" in out
    assert "C restormer* 0.700 21.0 dB 57% (52-62%) 70% " in out
    assert "people that the network never saw (guessing: 11%)" in out
    assert "(guessing: 11%); on another optic, film:layers=12" in out
    assert "blind-wiener 0.934 0.861 75% of 88" in out
    assert "via the richardson-lucy reconstruction" in out


def test_an_identity_study_says_nothing_of_a_task(printed, identity):
    print_study(identity)
    out = printed()
    assert out.startswith("setting SSIM PSNR MSE LPIPS")
    assert "PSNR identity" in out
    assert "useful" not in out
    assert "recommendation): May leave the device: nothing Must not leave the device: sensor" in out


def test_an_audit_lists_its_risks_and_scope_and_ends_with_the_headline(printed, risky, make_risk):
    identity = risky.leakage["features"]["subject"]
    identity.risks["linkability"] = make_risk(0.7, 0.5, 0.575)
    identity.risks["keys"] = make_risk(0.0075, 0.0025, 0.025, reach=0.0001)
    identity.verdict, identity.decided_by = "leaks", "linkability"
    print_audit(risky)
    out = printed().replace("\N{EN DASH}", "-")
    assert "baseline 0.25%, limit 2.5%" in out
    assert "0.4% (0.21-0.74%) 0.25% 2.5% 0.25% see" in out
    assert "1.6 times chance; 0 of 400 people reliably named; positive control: caught" in out
    assert "more than 4 releases, of the 25 asked for" in out
    assert out.endswith(
        "features: two records of one person are matched up 70% of the time (at least 70%), "
        "over the limit of 57.5% (guessing: 50%). These features link the rows of one person"
    )
