from dataclasses import replace

import numpy as np
import pytest

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import Row, numeric_columns, read_table, rows_from_columns

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")


def test_every_column_reaches_its_field(tmp_path):
    text = {"group": "g", "label": "l", "subject": "007", "recording": "r", "camera": "c"}
    numbers = {"start": 1, "end": 2, "yaw": 3, "pitch": 4, "time": 1.234}
    cells = {**text, **numbers, "path": tmp_path / "a", "Split": "Valid", "attr_a": True, "x": 0.5}
    (row,) = rows_from_columns({name: [cell] for name, cell in cells.items()}).rows
    rest = {"split": "val", "attrs": {"attr_a": "True"}, "extra": {"x": "0.5"}}
    assert row == Row(1, tmp_path / "a", **text, **numbers, **rest)


@pytest.mark.parametrize(
    "ids",
    [
        [7, None],
        ["7", np.nan],
        np.array([7, np.nan]),
        np.array([b"7", b""]),
        np.ma.masked_less([7, 0], 1),
    ],
)
def test_ids_and_gaps(ids):
    with pytest.warns(InputWarning, match="independent"):
        rows = rows_from_columns({"subject": ids, "yaw": np.array([np.nan, 2])}).rows
    assert [(row.subject, row.yaw) for row in rows] == [("7", None), (None, 2)]
    assert rows[0].group != rows[1].group


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"subject": [1, 2], "group": [1]}, "subject has 2, group has 1"),
        ({"subject": "ann"}, "shape"),
        ({"subject": [1], "Subject": [1]}, "more than one"),
        ({"weather": [1]}, "known name"),
        ({"subject": []}, "0 rows"),
        ({"group": [1, 2], "yaw": np.array([0, np.inf])}, "row 2: yaw inf is not a number"),
    ],
)
def test_bad_columns(columns, cause):
    with pytest.raises(InputError, match=cause):
        rows_from_columns(columns)


@pytest.mark.parametrize("seed", range(5))
def test_columns_read_as_their_table_does(tmp_path, seed):
    rng = np.random.default_rng(seed)
    columns = {name: rng.integers(0, 5, 20) for name in ("subject", "group", "attr_age", "room")}
    columns |= {"yaw": rng.normal(size=20), "light": rng.normal(size=20)}
    lines = [columns, *zip(*columns.values(), strict=True)]
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    dataset = rows_from_columns(columns)
    table = read_table(tmp_path / "t.csv")
    assert dataset.rows == tuple(replace(row, line=row.line - 1) for row in table.rows)
    assert numeric_columns(dataset, ["light"])[:, 0].tolist() == columns["light"].tolist()


def test_numeric_columns(tmp_path):
    (tmp_path / "t.csv").write_text(
        "group;yaw;Head Roll;room;gap;odd\na;1,5;1,250;hall;1;1\nb;2;-3;den;;x\nc;0;0;den;1;2\n"
    )
    table = read_table(tmp_path / "t.csv")
    assert numeric_columns(table, ["yaw", "Head Roll", "room"]).tolist() == [
        [1.5, 1.25, 0, 1],
        [2, -3, 1, 0],
        [0, 0, 1, 0],
    ]
    assert numeric_columns(table, []).shape == (3, 0)
    causes = {"gap": "line 3: gap is empty", "odd": "line 3: odd 'x'", "z": "yaw, head_roll"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            numeric_columns(table, [name])
