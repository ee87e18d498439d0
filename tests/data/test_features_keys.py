"""Features meet their labels by a key wherever both have one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import read_table, rows_from_columns
from veilcam.data.features import load_features, quantities

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")

ROWS = np.arange(24)
ORDER = np.random.default_rng(0).permutation(ROWS)
VALUES = np.stack([ROWS + 0.5, -ROWS], 1)
NAMES = [f"p{row // 6}/{row % 6}.jpg" for row in ROWS]
LABELS = {"subject": ROWS // 6, "group": ROWS // 2}


def load(features, labels, **options):
    [surface] = load_features(
        features, rows_from_columns(labels), labels=labels, **options
    ).values()
    return surface


def frame(**keys):
    return pd.DataFrame(keys | {"a": VALUES[:, 0], "b": VALUES[:, 1]})


KEYS = {
    "path": ({"path": NAMES}, {"path": NAMES}),
    "other folder": ({"File name": [f"C:\\e\\{name[:-3]}npy" for name in NAMES]}, {"path": NAMES}),
    "id": ({"id": ROWS + 100}, {"id": [f"{row + 100}.0" for row in ROWS]}),
    "id by another name": ({"key": NAMES}, {"utterance": NAMES}),
    "long id": ({"sample_id": 2**60 + ROWS}, {"sample_id": 2**60 + ROWS}),
}


@pytest.mark.parametrize("form", ["frame", "index", "csv", "parquet", "npz"])
@pytest.mark.parametrize("key", KEYS)
def test_shuffled_features_come_back_in_the_order_of_the_labels(key, form, tmp_path):
    ours, theirs = KEYS[key]
    given = shuffled = frame(**ours).iloc[ORDER].reset_index(drop=True)
    if form == "index":
        given = shuffled.set_index(list(ours))
    elif form == "csv":
        shuffled.to_csv(given := tmp_path / "f.csv")
    elif form == "parquet":
        pytest.importorskip("pyarrow")
        shuffled.to_parquet(given := tmp_path / "f.parquet")
    elif form == "npz":
        keys = {name: np.array(cells)[ORDER] for name, cells in ours.items()}
        np.savez(given := tmp_path / "f.npz", embedding=VALUES[ORDER], **keys)
    surface = load(given, LABELS | theirs)
    assert_array_equal(surface.values, VALUES)
    assert not surface.doubts


def test_a_second_key_tells_the_rows_of_one_file_apart():
    keys = {"path": [f"{row // 6}.mp4" for row in ROWS], "frame": ROWS % 6}
    surface = load(frame(**keys).iloc[ORDER].reset_index(drop=True), LABELS | keys)
    assert_array_equal(surface.values, np.column_stack([ROWS % 6, VALUES]))


def test_data_frames_are_joined_by_their_index(tmp_path):
    labels = pd.DataFrame(LABELS)
    assert_array_equal(load(frame().iloc[ORDER], labels).values, VALUES)
    both = load(frame().iloc[ORDER], labels.iloc[ORDER[::-1]])
    assert_array_equal(both.values, VALUES[ORDER[::-1]])
    assert not both.doubts
    frame().iloc[ORDER].to_csv(tmp_path / "f.csv")
    labels.to_csv(tmp_path / "labels.csv")
    loaded = load_features(tmp_path / "f.csv", read_table(tmp_path / "labels.csv"))
    assert_array_equal(loaded["f"].values, VALUES)


def test_a_shuffled_index_that_the_labels_lack_casts_doubt():
    with pytest.warns(InputWarning, match="shuffled index"):
        assert load(frame().iloc[ORDER], LABELS).doubts
    assert not load(frame(), LABELS).doubts


def test_features_to_enrol_on_are_joined_too():
    ours = frame(id=ROWS + 100)
    other = ours[["b", "a", "id"]].iloc[ORDER].reset_index(drop=True)
    for labels in (LABELS | {"id": ROWS + 100}, LABELS):
        assert_array_equal(*load(ours, labels, enrol_on=other).other_key)


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ({"path": ["x.jpg", *NAMES[1:]]}, {"path": NAMES}, "1 values of 'path' are not in"),
        ({"id": ROWS + 1}, {"id": ROWS}, "1 values of 'id' are not in"),
        ({"subject": ORDER // 6}, {}, "another order"),
        ({"subject": [f"p{row // 6}" for row in ORDER]}, {}, "contradicts"),
    ],
)
def test_keys_that_disagree_are_refused(ours, theirs, cause):
    with pytest.raises(InputError, match=cause):
        load(frame(**ours), LABELS | theirs)


def test_labels_are_left_out_and_whatever_else_is_audited():
    with pytest.warns(InputWarning, match="Left out: 'Subject', 'attr_age'"):
        assert_array_equal(load(frame(Subject=ROWS // 6, attr_age=ROWS), LABELS).values, VALUES)
    serials = 7_000_000 + ROWS // 6
    for given in (frame(device_id=serials), frame().set_index(serials)):
        assert_array_equal(load(given, LABELS | {"device_id": serials}).values[:, 0], serials)
    with pytest.warns(InputWarning, match="counts the rows"):
        load(frame(number=ROWS), LABELS)
    with pytest.raises(InputError, match="no columns of features"):
        load(pd.DataFrame(LABELS), LABELS)


def test_arrays_that_printing_cut_short_are_refused():
    with pytest.raises(InputError, match="middle was cut"):
        load(pd.DataFrame({"e": [str(np.arange(2000.0) + row) for row in ROWS]}), LABELS)


@pytest.mark.parametrize(
    "ascending",
    [
        ["<18", "25 years", "30-39", "41,5", "90+"],
        ["$950", "$1,200", "$52,000", "$1,200,000"],
        ["0.125", "1.234", "1.5", "2"],
        ["02/01/1950", "01/02/1950", "13/02/1950", "1951-01-01", "3 March 1962"],
    ],
)
def test_quantities_keep_their_order(ascending):
    numbers = quantities([*ascending, "refused"])
    assert sorted(numbers, key=numbers.get) == ascending


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"timestamp": ROWS + 0.1234}, {"timestamp": ROWS + 0.12}),
        ({"frame": ROWS + 1}, {"frame": ROWS}),
        ({"utterance": ["typo", *NAMES[1:]]}, {"utterance": NAMES}),
        ({"id": ROWS}, {}),
    ],
)
def test_a_key_that_cannot_join_casts_doubt_only_if_it_shows_another_order(ours, theirs):
    assert not load(frame(**ours), LABELS | theirs).doubts
    with pytest.warns(InputWarning, match="may not match"):
        assert load(frame(**ours).iloc[ORDER].reset_index(drop=True), LABELS | theirs).doubts
