"""Columns under other names, and ids in other spellings, are used or refused."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest

from veilcam.core.errors import InputError, noting_warnings
from veilcam.data import load_dataset, read_table, rows_from_columns, table_text
from veilcam.media import Frame, read_frames, write_frames
from veilcam.replay._labels import cells_of

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Loads a table beside a.mkv, whose 30 frames last 3 s and are as bright as their number."""
    folder = tmp_path_factory.mktemp("times")
    frames = [Frame(i / 10, np.full((8, 8, 3), i / 100)) for i in range(30)]
    write_frames(folder / "a.mkv", frames, fps=10)

    def load(names, first, second, **options):
        text = f"path,label,{names}\na.mkv,walk,{first}\na.mkv,fall,{second}\n"
        (folder / "labels.csv").write_text(text)
        return load_dataset(folder, **options)

    return load


@pytest.fixture(params=["file", "mapping", "frame"])
def read(request, tmp_path):
    def read(**columns):
        if request.param == "mapping":
            return rows_from_columns(columns).rows
        if request.param == "frame":
            return rows_from_columns(pd.DataFrame(columns)).rows
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv")
        return read_table(tmp_path / "t.csv").rows

    return read


@pytest.mark.parametrize(
    "table",
    [
        ("time_start,time_end", "0,2", "2,3"),
        ("Start time (s),End time (s)", "0,2", "2,3"),
        ("beginTime,stop", "0:00,0:02", "0:02,0:03"),
        ("start,end", "00:00,00:02.0", "00:00:02,00:00:03.5"),
        ("start_ms,end_ms", "0,2000", "2000,3000"),
        ("start,duration", "0,2", "2,1"),
        ("start,end_sec", ",2", "2,"),
        ("start,end,start_frame,end_frame", "0,2,1,20", "2,3,21,30"),
        ("start,end,start_time", "0,2,soon", "2,3,later"),
    ],
)
def test_times_under_other_names(load, table):
    shown = [
        [round(f.pixels.mean() * 100) for f in read_frames(row.path, start=row.start, end=row.end)]
        for row in load(*table).rows
    ]
    assert shown == [list(range(20)), list(range(20, 30))]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (("start_frame,end_frame", "0,2", "2,3"), r"'start_frame' holds frame numbers.*\(10 for"),
        (("frame", "0", "2"), "frame numbers"),
        (("start,num_frames", "0,2", "2,1"), "'num_frames' holds frame numbers"),
        (("start,end_frame", "0,2", "2,3"), "'end_frame'"),
        (("from,to", "0,2", "2,3"), "'from' may hold the rows' times"),
        (("segment", "0-2", "2-3"), "'segment' may hold"),
        (("start (min),end (min)", "0,0.01", "0.01,0.02"), "may hold"),
        (("anfang,schluss", "0,2", "2,3"), "lines 2 and 3 .*'anfang' or 'schluss'"),
        (("start_time,time_start", "0,0", "2,1"), "may each hold the start"),
        (("start,end", "1,2", "2,25"), "line 3: end is 25, but a.mkv lasts 3 s"),
        (("start_time,end_time", "2,1", "2,3"), "line 2: end 1 must be later"),
        (("start,end", "0:00,0:75", "2,3"), "line 2: end '0:75' is not a time"),
        (("start,end", "0,00:00:02:12", "2,3"), "is not a time"),
        ((",", "0,2", "2,3"), "a column has no name"),
    ],
)
def test_times_in_doubt_are_refused(load, table, cause):
    with pytest.raises(InputError, match=cause):
        load(*table)


def test_columns_that_are_no_times_stay_as_they_are(load):
    names = "duration,start_date,start_place,note_start_frame,timestamp"
    cells = "3,2024-05-01,hall,1,2024-05-01 10:00"
    with pytest.warns(UserWarning, match="different answers"):
        rows = load(names, cells, cells).rows
    assert [(row.start, row.end, len(row.extra)) for row in rows] == [(None, None, 5)] * 2


def test_times_of_the_original_do_not_cut_its_replay(load):
    dataset = load("time_start,time_end,end_frame", "0,2,20", "2,3,30")
    assert set(cells_of(dataset.rows[1], dataset)) == {"label", "group"} | {
        f"source_{name}" for name in ("path", "start", "end", "time_start", "time_end", "end_frame")
    }


@pytest.mark.parametrize(
    "column",
    [
        {"set": ["train", "test"]},
        {"Subset": ["training", "testing"]},
        {"fold": ["TRAIN", "test"]},
        {"usage": ["train", "test"]},
        {"": ["train", "test"]},
        {"is_train": [True, False]},
        {"is_test": [0.0, 1.0]},
        {"split": ["train", "test"], "fold": [3, 4]},
    ],
)
def test_splits_under_other_names(read, column):
    assert [row.split for row in read(group=["a", "b"], **column)] == ["train", "test"]


def test_a_dropped_split_stays_dropped_in_a_written_table(load):
    dataset = load("start,set,fold", "0,train,1", "2,test,2", split="none")
    assert table_text(dataset, dataset.source).splitlines()[0] == '"path","label","start"'


@pytest.mark.parametrize("name", ["person_id", "Participant", "actor", "subjectID", "pid"])
def test_people_under_other_names(read, name):
    rows = read(file=["a", "b", "c"], **{name: ["007", "8", "007"]})
    assert [(row.path.name, row.subject) for row in rows] == [
        ("a", "007"),
        ("b", "8"),
        ("c", "007"),
    ]


@pytest.mark.parametrize("name", ["session", "video_id", "take", "group_id"])
def test_groups_under_other_names(read, name):
    rows = read(path=list("abcd"), subject=list("ppqq"), **{name: list("xxyz")})
    assert [row.group for row in rows] == list("xxyz")


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"fold": [0, 1, 2, 0]}, "'fold' may hold the split"),
        ({"is_valid": [1, 1, 0, 0]}, "'is_valid' may hold the split"),
        ({"set": ["train", "test", "query", "test"]}, "split 'query' is unknown"),
        ({"id": [1, 1, 2, 2]}, "'id' may name the people"),
        ({"person": ["yes", "no", "no", "no"]}, "'person' may name the people"),
        ({"actor": list("aabb"), "user": list("abab")}, "may each hold the subject"),
        ({"subject": list("ppqq"), "take": [1, 2, 1, 2]}, "'take' may say which rows"),
        ({"": list("ppqq")}, "a column has no name"),
        ({"subject": ["007", "7", "7", "8"]}, "subject '007' may be '7'"),
        ({"subject": ["P1", "P1", "P01", "8"]}, "subject 'P01' may be 'P1'"),
        ({"label": ["fall", "fall", "fall.", "x"]}, "label 'fall.' may be 'fall'"),
        ({"subject": ["1.1", "1.1", "1.10", "8"]}, "subject '1.10' may be '1.1'"),
        ({"subject": ["1.23E+15", "1.23E+15", "1", "2"]}, "lost digits"),
        ({"group": [2.0**60, 2.0**60, 1.0, 2.0]}, "lost digits"),
    ],
)
def test_columns_in_doubt_are_refused(read, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(path=list("abcd"), **columns)


def test_a_data_frames_index_is_read():
    frame = pd.DataFrame({"subject": list("ppq"), "group": list("abc")})
    assert [row.subject for row in rows_from_columns(frame.set_index("subject")).rows] == [*"ppq"]
    assert [row.extra["index"] for row in rows_from_columns(frame[::-1]).rows] == [*"210"]
    assert len(rows_from_columns(pd.concat([frame, frame[1:]])).rows) == 5


def test_an_unnamed_first_column_is_the_index(tmp_path):
    (tmp_path / "t.csv").write_text(",Unnamed: 0,group\n0,5,a\n1,9,b\n")
    assert [row.extra for row in read_table(tmp_path / "t.csv").rows] == [
        {"index": "0"},
        {"index": "1"},
    ]


def test_long_ids_beside_a_gap_keep_their_digits():
    ids = pd.array([2**60, 2**60 + 1, None], "Int64")
    rows = rows_from_columns(pd.DataFrame({"subject": ids, "group": list("abc")})).rows
    assert [row.subject for row in rows] == [str(2**60), str(2**60 + 1), None]


def test_a_sorted_header_hides_no_rows(tmp_path):
    (tmp_path / "t.csv").write_text("a.mp4,fall\npath,label\nz.mp4,walk\n")
    with pytest.raises(InputError, match="line 1: is a row above the header"):
        read_table(tmp_path / "t.csv")


SPELLINGS = [
    ["7", "7.0", "7,00", "\uff17", "\u200b7"],
    ["Ann Lee", "Ann\xa0Lee", "ann  lee", "Ann\u202fLee\ufeff"],
    ["Zo\xe9", "Zoe\u0301", "ZO\xc9"],
    ["O'Neil", "O\u2019Neil", "O'Neil\x00", "\x1b[32mO'Neil\x1b[0m"],
    ["012"],
    ["70"],
    ["Zoe"],
    ["Nan"],
]


@pytest.mark.parametrize("seed", range(3))
def test_spellings_of_one_name_are_one_name(read, seed):
    rng = random.Random(seed)
    truth = [rng.randrange(len(SPELLINGS)) for _ in range(80)]
    names = ("subject", "group", "label", "camera", "attr_x")
    rows = read(**{name: [rng.choice(SPELLINGS[i]) for i in truth] for name in names})
    for name in names:
        found = [row.attrs.get(name) or getattr(row, name) for row in rows]
        assert len(set(found)) == len(set(zip(found, truth, strict=True))) == len(set(truth))
        assert found[truth.index(4)] == "012"


def test_placeholders_are_nobody(read):
    ids = ["1", "-1", "-1.0", "NA", "n/a", "Unknown", "-2"]
    rows = read(subject=ids, group=list(range(7)))
    assert [row.subject for row in rows] == ["1", *[None] * 5, "-2"]


def test_warnings_share_no_names(read):
    with noting_warnings() as notices, warnings.catch_warnings(action="ignore"):
        read(subject=["Ann", "ANN"], attr_illness=["gout", "Gout"], group=[1, 2])
    assert ["Ann" in notices[0].details, "gout" in notices[1].details] == [True, True]
    assert not any(word in n.message.lower() for n in notices for word in ("ann", "gout", "/"))
