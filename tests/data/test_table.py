import csv
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import Row, read_table
from veilcam.data.tables._spelling import spelling_key

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", **options).rows

    return read


def test_every_column(read, tmp_path):
    (row,) = read(
        "path,label,subject,group,start,end,yaw,pitch,time,recording,camera,split,"
        "attr_glasses,attr_hat,note\n"
        "a.mp4,fall,007,1e3,0.5,2,-10,+5,1e1,01,02,Validation,yes,,dim\n"
    )
    assert row == Row(
        line=2,
        path=tmp_path / "a.mp4",
        label="fall",
        subject="007",
        group="1e3",
        start=0.5,
        end=2,
        yaw=-10,
        pitch=5,
        time=10,
        recording="01",
        camera="02",
        split="val",
        attrs={"attr_glasses": "yes"},
        extra={"note": "dim"},
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\ufeffpath,label,start,attr_eye_colour\r\nd/é 1.mp4,fall,1.5,blue\r\n", 2),
        ("path,label,start,attr_eye_colour\rd/é 1.mp4,fall,1.5,blue", 2),
        ("sep=;\npath;label;start;attr_eye_colour\nd\\é 1.mp4;fall;1,5;blue\n", 3),
        ("path\tlabel\tstart\tattr_eye_colour\n./d//e\u0301 1.mp4\tfall\t1,5\tblue\n", 2),
        (' Path , LABEL,Start ,Attr Eye Colour\n d/é 1.mp4 , fall , "1,5",blue\xa0\n', 2),
        ("Time, May,,\n\npath,label,start,attr_eye_colour\n,,,\nd/é 1.mp4,fall,1.5,blue\n\n", 5),
        (",path,label,start,attr_eye_colour,,\n,d/é 1.mp4,fall,1.5,blue\n", 2),
        ("path,label,start,attr_eye_colour\n" * 2 + "d/é 1.mp4,fall,1.5,blue,,\n", 3),
    ],
)
def test_as_spreadsheets_save_it(read, tmp_path, text, line):
    path = tmp_path / "d/é 1.mp4"
    attrs = {"attr_eye_colour": "blue"}
    assert read(text) == (Row(line, path, str(path), label="fall", start=1.5, attrs=attrs),)


@pytest.mark.parametrize(
    ("text", "yaw"),
    [
        ("group,yaw\ng,1.234", 1.234),
        ("group;yaw\ng;1,234", 1.234),
        ("group;yaw\ng;1.234\ng;0.5", 1.234),
        ('group,yaw\ng,"1,234"\ng,"0,5"', 1.234),
        ("group,yaw\ng,\N{MINUS SIGN}7.5", -7.5),
    ],
)
def test_decimal_marks(read, text, yaw):
    assert read(text)[0].yaw == yaw


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("a.mp4,fall\n", "no header row"),
        ("path,label\n\n", "no rows"),
        ("path,label,Label \na,b,c", "more than one column is named 'label'"),
        ("path,label,start\na,b,1,5", "line 2: 4 cells where the header has 3"),
        ("path,label,subject\na,ann", "line 2: 2 cells where the header has 3"),
        ('path,note\na,"open\nb,x\n', "line 2: a quoted cell is not closed"),
        ('group,yaw\ng,"1,234"', "line 2: yaw '1,234' is ambiguous"),
        ("group;yaw\ng;1.234\ng;0,5", "line 2: yaw '1.234' is ambiguous"),
        *[(f"group;end\ng;{x}", "not a number") for x in ("nan", "1e999", "1_0", "1.2,3")],
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"(?s)t\.csv.*{cause}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings(read, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read("path,label\né.mp4,fall\n", encoding)


def test_required_columns(read):
    with pytest.raises(InputError, match="no column named 'label'; it has 'path', 'class'"):
        read("path,class\na,b", require=["label"])
    assert read("path,subject\na,", require=["subject"])[0].subject is None


def test_lines_are_counted_through_cells_of_several_lines(read):
    assert [row.line for row in read('path,note\na,"x\ny"\n\nb,z\n')] == [2, 5]


def test_every_spelling_of_a_file_is_one_group(read, tmp_path):
    file = tmp_path / unicodedata.normalize("NFD", "été/Zoé.mp4")
    file.parent.mkdir()
    file.touch()
    (tmp_path / "link.mp4").symlink_to(file)
    (tmp_path / "alias").symlink_to(file.parent)
    spellings = ["été/Zoé.mp4", "été\\zoé.MP4", "été/../alias/Zoé.mp4", str(file), "link.mp4"]
    rows = read("\n".join(["path", *spellings]))
    assert {row.group for row in rows} == {str(file)}
    assert all(row.path.samefile(file) for row in rows)


def test_named_groups_may_divide_a_file(read):
    assert [row.group for row in read("path,group\na,1\na,2")] == ["1", "2"]


def test_rows_without_path_or_group(read):
    with pytest.warns(InputWarning, match="taken as independent"):
        rows = read('subject\nann\n""\n\nann\n')
    assert [row.subject for row in rows] == ["ann", None, "ann"]
    assert len({row.group for row in rows}) == 3


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("path,label\na,Fall\nb,fall", "'fall' is read as 'Fall'"),
        ("path,subject\na,ann\nb,ANN", "'ANN' is read as 'ann'"),
        ("path,subject\na,\nb,NA", "placeholders are 'NA'"),
    ],
)
def test_suspect_names_are_joined_with_a_warning(read, text, warning):
    with pytest.warns(InputWarning, match=warning):
        first, second = read(text)
    assert (first.label, first.subject) == (second.label, second.subject)


def test_row_limit(read):
    with pytest.raises(InputError, match="limit of 2,000,000 rows"):
        read("group\n" + "g\n" * 2_000_100)


NAMES = st.text("aé0 ,;\t\"'\n|\\=", min_size=1).filter(lambda name: name == name.strip())


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.tuples(NAMES, NAMES, st.integers(-9000, 9000)),
        min_size=1,
        max_size=5,
        unique_by=(lambda record: spelling_key(record[0]), lambda record: spelling_key(record[1])),
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_is_written_reads_back(tmp_path_factory, records, delimiter, mark, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerow(["Label", "Group", "Yaw"])
        writer.writerows((a, b, str(yaw / 100).replace(".", mark)) for a, b, yaw in records)
    rows = read_table(path).rows
    assert [(row.label, row.group, round(row.yaw * 100)) for row in rows] == records
