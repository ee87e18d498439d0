import csv
import json
import random

import pytest

from veilcam.core.errors import InputError
from veilcam.core.table_file import TableFile


def cells(path, **options):
    return [row for _, row in TableFile(path, **options) if row]


@pytest.mark.parametrize("delimiter", ",;\t| ")
@pytest.mark.parametrize("seed", range(6))
def test_numbers_read_back(tmp_path, delimiter, seed):
    rng = random.Random(seed)
    mark = "," if delimiter != "," and seed % 2 else "."
    width, height = rng.choice([2, 5, 3000]), rng.choice([3, 12])
    rows = [
        [f"{rng.gauss(0, 9):.3f}".replace(".", mark) for _ in range(width)] for _ in range(height)
    ]
    title = rng.choice(["", "Ward study, May; second run\n"])
    (tmp_path / "t.csv").write_text(title + "\n".join(map(delimiter.join, rows)))
    assert cells(tmp_path / "t.csv")[bool(title) :] == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "rows",
    [
        [["id", "vector"], *[[str(i), json.dumps([0.5] * 30_000)] for i in range(2)]],
        [["path", "note"], *[["a b.mp4", 'it\'s "odd", very; so|']] * 9],
        [["path", "vector"], *[["a.mp4", "[0.1 0.2 0.3 0.4]"]] * 9],
        [["subject"], ["Ann Lee"], ["Bo Ray"]],
    ],
)
def test_text_reads_back(tmp_path, delimiter, rows):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert cells(tmp_path / "t.csv") == rows


def test_comments_keep_the_line_numbers(tmp_path):
    (tmp_path / "t.txt").write_text("# x, y\n   1.5   2\n\n  -3    4\n")
    assert list(TableFile(tmp_path / "t.txt", comments=True)) == [
        (1, []),
        (2, ["1.5", "2"]),
        (3, []),
        (4, ["-3", "4"]),
    ]


def test_a_workbook_is_called_one(tmp_path):
    (tmp_path / "labels.xlsx").write_bytes(b"PK\x03\x04\xff")
    with pytest.raises(InputError, match=r"spreadsheet workbook.*CSV UTF-8"):
        TableFile(tmp_path / "labels.xlsx")


@pytest.mark.parametrize(
    ("head", "row", "expected"),
    [
        ("Ward study; run 2\nx|tags\n", "1|a;b;c", ["1", "a;b;c"]),
        ("Ward study; run 2\nx\ttags\n", "1\ta;b;c", ["1", "a;b;c"]),
        ("Ward study | run 2\nx;tags\n", "1;a|b|c", ["1", "a|b|c"]),
        ("", "1\t0.1;0.2;0.3", ["1", "0.1;0.2;0.3"]),
        ("", "1,\t2,\t3", ["1", "2", "3"]),
    ],
)
def test_marks_inside_unquoted_cells_do_not_divide(tmp_path, head, row, expected):
    (tmp_path / "t.txt").write_text(head + f"{row}\n" * 60)
    assert cells(tmp_path / "t.txt")[-1] == expected
