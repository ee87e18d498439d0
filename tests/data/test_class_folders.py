import pytest
from PIL import Image

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import load_dataset

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(root / name, "PNG")
    return root


@pytest.mark.parametrize(
    "pattern",
    [
        "{side}/{label}/a.png",
        "{label}/{side}/a.png",
        "{side}/{label}/clip/1.png",
        "{label}/{side}/clip/1.png",
        "archive/{side}/{label}/a.png",
        "{side}/{side}/{label}/a.png",
        "videos_{side}/{label}/a.png",
    ],
)
@pytest.mark.parametrize(
    "sides",
    [
        {"train": "train", "val": "val", "test": "test"},
        {"Training set": "train", "validation": "test"},
        {"train": None},
    ],
)
def test_side_folders_are_the_split(tmp_path, pattern, sides):
    expected = {
        pattern.format(side=folder, label=label).removesuffix("/1.png"): (label, side)
        for folder, side in sides.items()
        for label in ("fall", "weight_training")
    }
    tree(tmp_path, *(name if name.endswith(".png") else f"{name}/1.png" for name in expected))
    rows = load_dataset(tmp_path).rows
    assert {str(r.path.relative_to(tmp_path)): (r.label, r.split) for r in rows} == expected
    assert {row.split for row in load_dataset(tmp_path, split="none").rows} == {None}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train/a.png", "test/a.png"], "none names a class"),
        (["train/a.png", "fall/a.png"], "lies in a folder for a side"),
        (["train/fall/a.png", "test/a.png"], "lies in a folder of a class"),
        (["train/fall/a.png", "test/train/a.png"], "two sides"),
        (["fall/ann/a.png", "fall/ann/a.mp4"], "which level names the class"),
        (["ann/fall/clip/1.png"], "which level names the class"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(tree(tmp_path, *names))


def test_every_file_that_is_left_out_is_listed(tmp_path):
    left_out = ["fall/b.r3d", "walk/no_suffix", "loose.png", "people.csv", "labels.xlsx"]
    with pytest.warns(InputWarning) as warned:
        rows = load_dataset(tree(tmp_path, "fall/a.png", "walk/a.png", *left_out)).rows
    assert len(rows) == 2
    said = " ".join(str(warning.message) for warning in warned)
    assert [name for name in left_out if name not in said] == []


@pytest.mark.parametrize(
    "names",
    [
        ["S001C001P001R001A043_rgb", "S001C002P001R001A043_rgb", "S001C001P001R002A043_rgb"],
        ["v_Fall_g01_c01", "v_Fall_g01_c02", "v_Fall_g02_c01"],
        ["fall-01-cam0", "fall-01-cam1", "fall-02-cam0"],
    ],
)
def test_files_of_one_take_are_one_group(tmp_path, names):
    tree(tmp_path, *(f"fall/{name}.png" for name in names))
    (tmp_path / "list.txt").write_text("".join(f"fall/{name}.png 0\n" for name in names))
    for data in (tmp_path, tmp_path / "list.txt"):
        groups = {row.path.stem: row.group for row in load_dataset(data).rows}
        assert groups[names[0]] == groups[names[1]] != groups[names[2]]
