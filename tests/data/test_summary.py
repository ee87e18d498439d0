import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import veilcam
from veilcam.data import load_dataset
from veilcam.formats import DataOverview
from veilcam.media import Frame, write_frames
from veilcam.report import _data

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")


def still(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8)).save(path)


@pytest.fixture
def ward(tmp_path):
    folder = tmp_path / "ward"
    write_frames(folder / "a.mkv", [Frame(i / 10, np.zeros((8, 8, 3))) for i in range(40)], fps=10)
    still(folder / "é b.png")
    (folder / "labels.csv").write_text(
        "path;label;subject;group;start;end;camera;split;attr_hat;note\n"
        "a.mkv;=1+1;008;g1;;1;left;train;yes;@home\n"
        "a.mkv;=1+1;7;g2;1;1,5;left;val;no;\n"
        "a.mkv;=1+1;7;g3;1,5;4,9;right;test;no;\n"
        'é b.png;"[red]$\\x$, ""a""";;;;;left;test;;\n',
        encoding="utf-8",
    )
    return folder


def test_counts_lengths_and_overlap(ward, cli):
    status, out, err = cli("data", ward, "--json")
    found = json.loads(out)
    assert status == 0
    assert [found[key] for key in ("format", "rows", "people", "groups")] == [1, 4, 2, 4]
    assert found["seconds"] == {"shortest": 0.5, "median": 1, "longest": 2.5, "total": 4}
    first, second = found["classes"].values()
    assert first["frames"] == {"shortest": 5, "median": 10, "longest": 25, "total": 40}
    assert (second["rows"], second["people"], second["frames"]) == (1, 0, None)
    assert {name: part["rows"] for name, part in found["cameras"].items()} == {
        "left": 3,
        "right": 1,
    }
    assert found["attributes"]["attr_hat"]["no"]["rows_by_side"] == {"val": 1, "test": 1}
    assert (found["shared_people"], found["shared_groups"]) == (["7"], 0)
    assert "same people on both sides" in err
    assert "same people on both sides" in found["warnings"][0]

    out = cli("data", ward)[1]
    assert "4 rows, 4 groups, 2 people, 2 classes, 2 cameras" in out
    assert "[red]" in out
    assert "1 of 2 people and 0 of 4 groups" in out
    assert veilcam.summarise_data(ward, split="none").warnings == []


def test_a_written_table_reads_back_and_moves_with_its_data(ward, tmp_path):
    table = tmp_path / "tables/all.csv"
    for _ in range(2):
        veilcam.summarise_data(ward, table=table)
    assert load_dataset(table).rows == load_dataset(ward).rows
    text = table.read_text(encoding="utf-8")
    assert str(tmp_path) not in text
    assert not any(
        cell.startswith(("=", "@")) for row in csv.reader(text.split("\n")) for cell in row
    )


def test_a_chosen_split_survives_as_a_table(tmp_path, cli):
    for camera in "123":
        still(tmp_path / f"ntu/S001C00{camera}P001R001A001/1.jpg")
    table = tmp_path / "view.csv"
    status, out, err = cli("data", tmp_path / "ntu", "--split", "cross-view", "--table", table)
    assert status == 0
    assert "new viewpoint" in err
    assert "cross-setup" in out
    written = [replace(row, line=row.line - 1) for row in load_dataset(table).rows]
    assert tuple(written) == load_dataset(tmp_path / "ntu", split="cross-view").rows
    assert "lacks a training or a test side" in cli("data", tmp_path / "ntu")[2]


def test_the_stored_summary_is_whole_and_replaceable(ward, tmp_path, monkeypatch):
    out = tmp_path / "out"
    found = veilcam.summarise_data(ward, out=out)
    assert DataOverview.load(out / "summary.json") == found
    with Image.open(out / "summary.png") as plot:
        assert np.asarray(plot).std() > 10

    monkeypatch.setattr(_data, "overview_png", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        veilcam.summarise_data(ward, split="none", out=out, table=out / "t.csv")
    assert sorted(file.name for file in out.glob("[!.]*")) == ["summary.json", "summary.png"]
    assert DataOverview.load(out / "summary.json") == found


def test_a_summary_never_becomes_data(tmp_path, cli):
    still(tmp_path / "fall/a.png")
    before = load_dataset(tmp_path).rows
    assert cli("data", tmp_path, "--out", tmp_path / "fall")[0] == 2
    assert cli("data", tmp_path, "--out", tmp_path / "about")[0] == 0
    assert veilcam.summarise_data(tmp_path).warnings == []
    assert load_dataset(tmp_path).rows == before


@pytest.mark.parametrize(
    ("option", "value", "mine"),
    [
        ("--out", ".", "summary.json"),
        ("--out", ".", "summary.png"),
        ("--out", "notes", "notes"),
        ("--table", "t.csv", "t.csv"),
        ("--table", "t.xlsx", "t.xlsx"),
    ],
)
def test_a_users_file_is_never_replaced(ward, tmp_path, cli, option, value, mine):
    (tmp_path / mine).write_text("{}")
    status, out, err = cli("data", ward, option, tmp_path / value)
    assert (status, out) == (2, "")
    assert mine in err.splitlines()[-1]
    assert (tmp_path / mine).read_text() == "{}"
    assert {file.name for file in tmp_path.iterdir()} == {"ward", mine}


def test_a_table_has_no_named_splits(ward, cli):
    status, _, err = cli("data", ward, "--split", "cross-view")
    assert status == 2
    assert "labels.csv: has no named splits" in err
