import numpy as np
import pytest
from numpy.testing import assert_array_equal

from veilcam.core.errors import InputError, InputWarning
from veilcam.data.features import _csv
from veilcam.data.features._encode import encode
from veilcam.data.features._files import read_features
from veilcam.data.features._keys import is_plain_index

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")
NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, rows=None):
        (tmp_path / "f.csv").write_bytes(text.encode())
        columns = read_features(tmp_path / "f.csv", rows)["f"]
        return encode([column for column in columns if not is_plain_index(column)]).values

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1,2\n3,,0.25\n",
        "\ufeffa,b,c\r\n0.5,-1,2\r\n3,NaN,0.25",
        "0,1,2\n0.5,-1,2\n3,,0.25\n",
        ",0,1,2\n0,0.5,-1,2\n1,3,,0.25\n",
        "Unnamed: 0,a,b,c\n0,0.5,-1,2\n1,3,NA,0.25\n",
        "Run 4;;\n\na;b;c\n0,5;\N{MINUS SIGN}1;2\n3;#N/A;0,25\n",
        'a,b,c,\n"0,5",-1,2,\n3,,"0,25",\n',
        "0.5\t-1\t2\n3\t\t0.25\n",
        "# made today\n# a b c\n 5e-01  -1 2\n 3.0 nan 0.25\n# end\n",
    ],
)
def test_spellings_of_one_table(read, text):
    assert_array_equal(read(text), np.array([[0.5, -1, 2], [3, NAN, 0.25]]), strict=True)


@pytest.mark.parametrize(
    ("text", "rows", "expected"),
    [
        ("0,1\n5,6\n", 1, [[5, 6]]),
        ("0,1\n5,6\n", 2, [[0, 1], [5, 6]]),
        ("0\n4\n", 2, [[0], [4]]),
        (",0\n0,4\n1,5\n", None, [[4], [5]]),
        (f"id\n{2**60 + 1}\n", None, [[2**60 + 1]]),
        ("token\nlook up\nleft\n", 2, [["look up"], ["left"]]),
        ("#ff0000,b\n1_2,c\n", 2, [["#ff0000", "b"], ["1_2", "c"]]),
        ("x,kind\n3,up\n4,down\n", None, [[3, 0, 1], [4, 1, 0]]),
        ("3,up\n4,down\n", None, [[3, 0, 1], [4, 1, 0]]),
        (f"n,x\n{2**60 + 1},0.5\n", None, [[2**28, 1, 0.5]]),
        (f"n\n{2**64 - 1}\n1\n", None, np.uint64([[2**64 - 1], [1]])),
        ("n,x\n356938035643801,0.5\n", None, [[356938035643801, 0.5]]),
        ("t\n1700000000.000000001\n", None, [[1.7e9, 1.7e9, 1e-9]]),
        (',e\n0,"[0.5, -2e-3]"\n1,"[1, 2]"\n', 2, [[0.5, -0.002], [1, 2]]),
        ('e,x\n"tensor([0.1, 0.2])",1\n', None, [[0.1, 0.2, 1]]),
        ("e,x\n0.25 0.5,1\n0.75 -1.5,2\n", 2, [[0.25, 0.5, 1], [0.75, -1.5, 2]]),
        ("h\nff00000001\n1234567890\n", 2, np.uint8([[255, 0, 0, 0, 1], [18, 52, 86, 120, 144]])),
        ("t\n1970-01-02T00:00:01\n", 1, [[86_401_000_000, 1_000_000]]),
        (",code\n0,0011\n1,1100\n", 2, [[11], [1100]]),
        ("x\n0,5\n1,25\n", None, np.array([[0.5], [1.25]])),
        ("1,234;2\n", None, np.array([[1.234, 2]])),
        ('x\n1\n""\n', None, np.array([[1], [NAN]])),
        ("x\n1\n\n2\n", 3, np.array([[1], [NAN], [2]])),
        ("1,2\n,\n3,4\n\n", 3, np.array([[1, 2], [NAN, NAN], [3, 4]])),
        ("1,2\n,\n3,4\n", 2, [[1, 2], [3, 4]]),
    ],
)
def test_values_and_types(read, text, rows, expected):
    assert_array_equal(read(text, rows), np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("text", "said", "expected"),
    [
        ("up\ndown\nup\n", "taken as a row", [["up"], ["down"], ["up"]]),
        ("0\n0.5\n", "taken as a header", [[0.5]]),
        ("0,1,2\n4,5,6\n", "taken as a header", [[4, 5, 6]]),
    ],
)
def test_oddities_are_pointed_out(read, text, said, expected):
    with pytest.warns(InputWarning, match=said):
        assert read(text).tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,oops\n5,6\n", r"line 3, column 2 \('b'\): 'oops' is not a number"),
        ("0.5,oops,1.5\n1,2,3\n4,5,6\n", "line 1, column 2: 'oops'"),
        ('a,b\n0.5,"1,234"\n', "line 2, column 2 .*ambiguous"),
        ("a;b\n1.234,5;2\n2.234,5;3\n", "line 2, column 1 .*not a number"),
        ("1,2,3\n4,5,6\n7,8", "line 3: 2 cells"),
        ('1,2\n"3,4\n', "not closed"),
        ("\n\n", "no rows"),
        ("1\0,\0002\0", "not UTF-8"),
    ],
)
def test_refusals(read, text, cause):
    with pytest.raises(InputError, match=f"f.csv.*{cause}"):
        read(text)


@pytest.mark.parametrize("seed", range(60))
def test_any_saved_matrix_comes_back(read, monkeypatch, seed):
    monkeypatch.setattr(_csv, "_BLOCK_CELLS", 8)
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 10), rng.integers(1, 7)
    values = rng.integers(3, 99, shape)
    if rng.random() < 0.7:
        values = rng.normal(size=shape) * 10.0 ** rng.integers(-6, 6)
        values[1:][rng.random(values[1:].shape) < 0.1] = NAN
    delimiter = rng.choice(list(",;\t "))
    lines = [[str(value) for value in row] for row in values.tolist()]
    style = rng.choice(["none", "names", "numbers", "index"])
    if style != "none":
        lines.insert(0, [f"f{i}" if style == "names" else str(i) for i in range(shape[1])])
    if style == "index" and delimiter != " ":
        lines = [[str(i) if i >= 0 else "", *line] for i, line in enumerate(lines, -1)]
    text = "\n".join(delimiter.join(line) for line in lines)
    if delimiter == ";" and shape[1] > 1:
        text = text.replace(".", ",").replace("nan", "")
    assert_array_equal(read(text, shape[0]), values, strict=True)
