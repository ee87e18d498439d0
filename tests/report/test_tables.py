import csv
import io
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam.formats import AuditResults, Estimate, Results
from veilcam.report import Column, DataTable, audit_tables, study_tables
from veilcam.report.tables._escape import escape

STORED = Path(__file__).parents[1] / "stored" / "results"
NAME = Column("name", "Name", names_row=True)


def frame(table):
    return pd.read_csv(io.StringIO(table.to_csv()))


def test_one_table_holds_optic_accuracy_and_identity_unrounded(make_study):
    results = make_study()
    film = results.settings[1]
    leak = film.leakage["sensor"]["subject"]
    leak.person_only = Estimate(value=1 / 3, interval=(0.2, 0.5))
    table = study_tables(results)["settings"]
    row = frame(table).set_index("optic").loc["film:layers=10"]
    assert (row.accuracy, row.accuracy_low) == (film.utility.value, film.utility.interval[0])
    assert (row.identity, row.identity_high) == (leak.value, leak.interval[1])
    assert (row.person_only, row.may_leave, row.recommended) == (1 / 3, "label", True)
    assert r"93.0 (63.0--96.0) & 90.2 (82.2--99.0) & 33.3 (20.0--50.0)" in table.to_latex()


def test_a_low_identity_figure_alone_lets_nothing_leave(make_study):
    results = make_study(attributes=["attr_age"])
    results.settings[0].leakage["label"]["attr_age"].verdict = "leaks"
    tables = study_tables(results)
    assert [row["may_leave"] for row in tables["settings"].records()] == ["", "label"]
    labels = frame(tables["surfaces"]).query("surface == 'label'")
    assert list(labels.standing) == ["must not leave", "may leave"]


@pytest.mark.parametrize("rendered", [False, True])
@pytest.mark.parametrize("optic", ["clean", "blur"])
def test_captions_say_what_was_not_real(make_study, optic, rendered):
    results = make_study([optic])
    results.data.rendered = rendered
    for table in study_tables(results).values():
        caption = re.search(r"\\caption\{.*", table.to_latex())[0]
        assert ("simulated" in caption, "rendered" in caption) == (optic == "blur", rendered)
        assert (r"95\% intervals" in caption) == any(c.interval for c in table.columns)


@pytest.mark.parametrize("name", ["study", "harden", "audit"])
def test_released_results_give_a_row_for_each_finding(name):
    if name == "audit":
        results = AuditResults.load(STORED / "audit.json")
        tables, leakages = audit_tables(results), [results.leakage]
    else:
        results = Results.load(STORED / f"{name}.json")
        tables, leakages = study_tables(results), [found.leakage for found in results.settings]
    leaks = [leak for leakage in leakages for found in leakage.values() for leak in found.values()]
    figures = [(r["value"], r["value_low"], r["value_high"]) for r in tables["leakage"].records()]
    assert figures == [(leak.value, *leak.interval) for leak in leaks]
    assert len(frame(tables["attackers"])) == sum(len(leak.ladder) for leak in leaks)
    assert all(r"\bottomrule" in table.to_latex() for table in tables.values())


def test_the_other_tables_hold_their_figures(benchmarked, gaze, risky):
    tables = study_tables(benchmarked)
    attacks = frame(tables["attacks"]).set_index("pictures")
    assert (attacks.ssim["wiener"], attacks.level["wiener"]) == (0.44, "B")
    assert frame(tables["quality"]).psnr.isna().tolist() == [True] + [False] * 10
    confusion = frame(tables["confusion"]).set_index(["setting", "true", "predicted"])["count"]
    assert (confusion["dypp", "bend", "jack"], confusion["dypp", "jack", "bend"]) == (2, 0)
    assert "dypp & 1. bend & 7 & 2 & 0" in tables["confusion"].to_latex()

    tables = study_tables(gaze)
    assert list(frame(tables["settings"]).degrees) == [3.2, 4.5]
    assert "token & 12.5 (11.0--14.0)" in tables["released"].to_latex()
    assert frame(tables["analyses"]).set_index("figure").value["50 releases"] == 0.61

    risks = frame(audit_tables(risky)["risks"]).set_index("risk")
    assert (risks.value["linkability"], risks.limit["linkability"]) == (0.53, 0.575)
    assert "linkability & 53.0 (52.5--53.5)" in audit_tables(risky)["risks"].to_latex()


def test_a_spreadsheet_finds_text_and_no_formula(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", 'a,"b"\nc', "Zoë"]
    columns = [NAME, Column("change", "Change", "change")]
    table = DataTable("t", "T.", columns, [{"name": name, "change": -0.5} for name in names])
    table.to_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == [" =1+1", " +x", " -x", " @x", *names[4:]]
    assert {row["change"] for row in rows} == {"-0.5"}


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a--b", "a-{}-b"),
        ("[*", "{[}{*}"),
        ("5° ε", r"5$^\circ$ $\varepsilon$"),
        ("e\N{COMBINING ACUTE ACCENT}", "é"),
        ("中", r"\ifdefined\Umathcode 中\else{[U+4E2D]}\fi{}"),
        ("\a", "{[U+0007]}"),
    ],
)
def test_escapes(text, latex):
    assert escape(text) == latex


@settings(derandomize=True, max_examples=200)
@given(st.text("_%&#${}~^\\<>|[]* aninput", max_size=20), st.booleans())
def test_escaped_text_reads_back_and_holds_no_command_of_its_own(text, breakable):
    words = {"backslash": "\\", "asciitilde": "~", "asciicircum": "^", "less": "<"}
    marks = {rf"\text{name}{{}}": mark for name, mark in words.items()}
    marks |= {r"\textgreater{}": ">", r"\textbar{}": "|", "{[}": "[", "{*}": "*"}
    marks |= {f"\\{mark}": mark for mark in "_%&#${}"} | {r"\allowbreak{}": ""}
    latex = escape(text, breakable=breakable)
    tokens = re.findall("|".join([*map(re.escape, marks), r"[\] a-z]"]), latex)
    assert "".join(tokens) == latex
    assert "".join(marks.get(token, token) for token in tokens) == " ".join(text.split())


def test_a_large_table_is_split_and_loses_no_cell():
    columns = [NAME, *(Column(str(n), "Figure", "count") for n in range(14))]
    rows = [
        {"name": f"row{row}", **{str(n): 100_000 + 100 * row + n for n in range(14)}}
        for row in range(100)
    ]
    floats = DataTable("t", "Large. More.", columns, rows).to_latex().split(r"\begin{table*}")[1:]
    lines = [re.findall(r"^row(\d+) & (.*) \\\\", source, re.M) for source in floats]
    assert max(map(len, lines)) <= 45
    assert all("Large (continued)." in source for source in floats[1:])
    cells = [(int(row), found.split(" & ")) for part in lines for row, found in part]
    assert max(len(found) for _, found in cells) <= 9  # of 28 pt each, on a page of 345
    assert sorted((row, cell) for row, found in cells for cell in found) == [
        (row, f"{100_000 + 100 * row + n:,}") for row in range(100) for n in range(14)
    ]
