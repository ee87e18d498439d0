import re

import numpy as np
import pytest

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import _dataset, load_dataset
from veilcam.media import Frame, write_frames

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")


def record(path, frames=1):
    write_frames(path, [Frame(i / 10, np.zeros((8, 8, 3))) for i in range(frames)], fps=10)


def test_folder_and_table_agree(tmp_path, monkeypatch):
    record(tmp_path / "ward/a.mp4", 20)
    (tmp_path / "ward/labels.csv").write_text(
        "path,label,subject,start,end\na.mp4,empty,,,1\n./a.mp4,fall,ann,1,2.5\n"
    )
    dataset = load_dataset(tmp_path / "ward", require=["label", "subject"])
    assert (dataset.name, dataset.source) == ("ward", tmp_path / "ward/labels.csv")
    assert [(row.subject, row.start, row.end) for row in dataset.rows] == [
        (None, None, 1),
        ("ann", 1, 2.5),
    ]
    probed, probe = [], _dataset.probe
    monkeypatch.setattr(_dataset, "probe", lambda path: probed.append(path) or probe(path))
    monkeypatch.chdir(tmp_path / "ward")
    by_table = load_dataset("labels.csv")
    assert (by_table.name, by_table.rows) == ("ward", dataset.rows)
    assert probed == [tmp_path / "ward/a.mp4"]


def test_every_bad_row_is_listed_at_once(tmp_path):
    record(tmp_path / "a.mp4", 20)
    record(tmp_path / "still.png")
    (tmp_path / "bad.mp4").write_text("not a video")
    bad = {
        "gone.mp4,x,,,": "no such file",
        "bad.mp4,x,,,": "not a readable video",
        "a.mp4,,,,": "label is empty",
        ",x,,,": "path is empty",
        "a.mp4,x,1,1,": "must be later than start",
        "a.mp4,x,-1,,": "negative",
        "a.mp4,x,2,3,": "lasts 2 s",
        "a.mp4,x,soon,,": "not a number",
        "a.mp4,x,,,holdout": "train, val or test",
        "still.png,x,1,,": "is a still",
        "a.mp4,x": "2 cells",
        "n" * 300 + ".mp4,x,,,": "Check the path",
    }
    lines = ["path,label,start,end,split", "a.mp4,x,0,1,test", *bad]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"labels\.csv: 12 bad rows") as raised:
        load_dataset(tmp_path)
    listed = str(raised.value).splitlines()[1:]
    for line, (text, cause) in enumerate(zip(listed, bad.values(), strict=True), 3):
        assert re.match(f"  line {line}: .*{cause}", text)


def test_folder_per_class(tmp_path):
    for name in ("walk/10.mp4", "walk/2.png", "fall/frames", ".cache/x.png"):
        record(tmp_path / name)
    for name in ("walk/._2.png", "walk/notes.txt", "README.md"):
        (tmp_path / name).touch()
    (tmp_path / "docs").mkdir()
    with pytest.warns(InputWarning, match="docs: holds no recordings"):
        rows = load_dataset(tmp_path).rows
    assert [(row.label, row.path.name) for row in rows] == [
        ("fall", "frames"),
        ("walk", "2.png"),
        ("walk", "10.mp4"),
    ]
    assert len({row.group for row in rows}) == 3
    (tmp_path / "docs").rmdir()
    with pytest.raises(InputError, match="gives no subject"):
        load_dataset(tmp_path, require=["subject"])


def test_folder_per_class_lists_every_bad_file(tmp_path):
    record(tmp_path / "walk/1.png")
    (tmp_path / "walk/2.png").touch()
    (tmp_path / "walk/3.mp4").write_text("words")
    with pytest.raises(InputError, match=r"2\.png.*\n.*3\.mp4"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "no such file"), ("", "neither labels"), ("a.mp4", "not a data")]
)
def test_what_is_not_a_data_set(tmp_path, name, cause):
    record(tmp_path / "a.mp4")
    with pytest.raises(InputError, match=cause):
        load_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "rows", "groups"), [("weizmann", 90, 90), ("ut-interaction", 120, 20)]
)
def test_real_data(real_data, name, rows, groups):
    dataset = load_dataset(real_data / name)
    assert (len(dataset.rows), len({row.group for row in dataset.rows})) == (rows, groups)
