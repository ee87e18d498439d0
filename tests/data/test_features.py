import pickle
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from veilcam.core.errors import InputError
from veilcam.data import rows_from_columns
from veilcam.data.features import load_features
from veilcam.data.features._encode import encode
from veilcam.data.features._files import read_features

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")
NAN = np.nan


def test_npy_is_mapped_and_npz_keeps_its_order(tmp_path):
    values = np.arange(24.0).reshape(4, 3, 2)
    np.save(tmp_path / "embedding.npy", values)
    ((name, columns),) = read_features(tmp_path / "embedding.npy").items()
    array = encode(columns).values
    assert name == "embedding" and isinstance(array, np.memmap)
    assert_array_equal(array, values)
    np.savez_compressed(tmp_path / "all.npz", token=np.array(["a", "b"]), code=values)
    surfaces = read_features(tmp_path / "all.npz")
    assert list(surfaces) == ["token", "code"]
    assert surfaces["token"][0].values.tolist() == ["a", "b"]


@pytest.mark.parametrize(("name", "save"), [("f.npy", np.save), ("f.npz", np.savez)])
def test_objects_and_damage_are_refused(tmp_path, name, save):
    path = tmp_path / name
    save(path, np.array([[1], [1, 2]], object))
    with pytest.raises(InputError, match="Python objects"):
        read_features(path)
    save(path, np.ones((9, 9)))
    whole = path.read_bytes()
    for content in (pickle.dumps([1]), *(whole[:size] for size in range(0, len(whole), 23))):
        path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            read_features(path)


def test_bfloat16_is_read(tmp_path):
    values = np.float32([[1.5, -2], [0.25, 96]])
    np.save(tmp_path / "f.npy", (values.view(np.uint32) >> 16).astype("<u2").view("V2"))
    assert_array_equal(encode(read_features(tmp_path / "f.npy")["f"]).values, values)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "f.pt").write_text("x")
    for name, cause in {"f.pt": "known format", "no.csv": "cannot be read", "": "folder"}.items():
        with pytest.raises(InputError, match=cause):
            read_features(tmp_path / name)


@pytest.fixture
def arrow():
    return pytest.importorskip("pyarrow")


@pytest.fixture
def through_parquet(arrow, tmp_path):
    from pyarrow import parquet

    def read(columns, metadata=None):
        table = arrow.table(columns, metadata=metadata)
        parquet.write_table(table, tmp_path / "f.parquet", row_group_size=2)
        labels = rows_from_columns({"group": np.arange(len(table))})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(are NaN|the same in every row)")
            return load_features(tmp_path / "f.parquet", labels)["f"].values

    return read


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": [1, 2], "b": [True, False]}, np.array([[1, 1], [2, 0]])),
        ({"a": [1, None], "b": [0.5, 2]}, np.array([[1, 0.5], [NAN, 2]])),
        ({"a": ["x", None]}, np.array([["x"], [""]])),
        ({"a": [3, 4], "b": ["y", "x"]}, np.array([[3, 0, 1], [4, 1, 0]])),
        ({"a": [[1, 2], [3], None]}, np.array([[1, 2], [3, -1], [-1, -1]])),
        (
            {"a": [[[1.0, 2]], [[3, 4], [5, 6]]]},
            np.array([[[1, 2], [NAN] * 2], [[3, 4], [5, 6]]]),
        ),
        ({"a": [["x", "y"], ["z"]]}, np.array([["x", "y"], ["z", ""]])),
        ({"a": [[1.0, 2]], "b": [{"x": 3, "y": 4}]}, np.array([[1, 2, 3, 4]])),
        ({"a": [[{"x": 3, "y": 4}]]}, np.array([[[3, 4]]])),
        ({"a": [1 + 1e-12, 1.0]}, np.array([[1 + 1e-12], [1]])),
        ({"a": [2**60 + 1], "b": [0.5]}, np.array([[2**28, 1, 0.5]])),
        ({"a": [b"\xff\0\0\0\1"]}, np.uint8([[255, 0, 0, 0, 1]])),
        ({"a": [5], "__index_level_0__": [9]}, np.array([[5]])),
    ],
)
def test_parquet_columns(through_parquet, columns, expected):
    assert_array_equal(through_parquet(columns), expected, strict=True)


def test_parquet_types_index_and_labels(arrow, through_parquet):
    columns = {
        "e": arrow.array([[1, 2], [3, 4], [5, 6]], arrow.list_(arrow.float32(), 2)),
        "k": arrow.array(["b", "a", "b"]).dictionary_encode(),
        "id": [7, 8, 9],
        "Subject": ["x", "y", "z"],
    }
    with pytest.warns(UserWarning, match="Left out: 'Subject'"):
        values = through_parquet(columns, {"pandas": '{"index_columns": ["id"]}'})
    assert values.tolist() == [[1, 2, 0, 1], [3, 4, 1, 0], [5, 6, 0, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_any_ragged_tokens_come_back_padded(through_parquet, seed):
    rng = np.random.default_rng(seed)
    sequences = [rng.integers(0, 2**60, rng.integers(7)).tolist() for _ in range(9)]
    padded = through_parquet({"tokens": sequences})
    assert [row[row >= 0].tolist() for row in padded] == sequences


def test_cut_parquet(through_parquet, tmp_path):
    through_parquet({"a": [1, 2, 3]})
    path = tmp_path / "f.parquet"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole Parquet"):
        read_features(path)


def test_parquet_without_pyarrow(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "f.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="parquet extra"):
        read_features(tmp_path / "f.parquet")
