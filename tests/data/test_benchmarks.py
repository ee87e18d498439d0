import itertools
import re
import shutil
import warnings
from collections import Counter

import av
import numpy as np
import pytest
from PIL import Image

from veilcam.core.errors import InputError, InputWarning, noting_warnings
from veilcam.data import load_dataset
from veilcam.data.layouts._kth import read_kth
from veilcam.media import Frame, read_frames, write_frames
from veilcam.tasks.base.splits import split_for_utility

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")
PKU = "S00{}P00{}R00{}U002V003W001X004Y005A00{}"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Copies a 25 fps video of 12 frames, each as bright as ten times its number from 1."""
    made = tmp_path_factory.mktemp("video") / "video.mkv"
    frames = [Frame(i / 25, np.full((8, 8, 3), (i + 1) * 10 / 255)) for i in range(12)]
    write_frames(made, frames, fps=25)

    def copy(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(made, path)

    return copy


def frames(folder, count=1, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        Image.new("L", (8, 8), 10 * number).save(folder / name.format(number))


def shown(row):
    read = read_frames(row.path, start=row.start, end=row.end)
    return [round(frame.pixels.mean() * 25.5) for frame in read]


def sides(dataset):
    return {row.path.name: row.split for row in dataset.rows}


def faults(source, **options):
    with pytest.raises(InputError) as refused:
        load_dataset(source, **options)
    return [line.strip() for line in str(refused.value).splitlines()[1:]]


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (None, "train test train test"),
        ("cross-view", "test train train train"),
        ("Cross-Setup", "test test train test"),
        ("cross-subject-60", "train test"),
        ("cross-view-60", "test train"),
        ("none", "None None None None"),
    ],
)
def test_ntu_splits(tmp_path, video, split, expected):
    for name in ("S001C001P001R001A001", "S017C002P040R002A060"):
        video(tmp_path / f"nturgbd_rgb_{name[:4].lower()}/nturgb+d_rgb/{name}_rgb.avi")
    for name in ("S018C003P045R001A061", "S031C002P106R002A120"):
        frames(tmp_path / name)
    rows = load_dataset(tmp_path, split=split).rows
    assert " ".join(str(row.split) for row in rows) == expected
    assert (rows[1].label, rows[1].subject, rows[1].camera) == ("A060", "P040", "C002")


def test_ntu_trains_on_half_of_its_people(tmp_path):
    for person in range(1, 107):
        frames(tmp_path / f"S001C001P{person:03}R001A001")
    tested = [int(row.subject[1:]) for row in load_dataset(tmp_path).rows if row.split == "test"]
    assert len(tested) == 53
    assert tested[20:] == [
        *(41, 42, 43, 44, 48, 51, *range(60, 70), 71, 72, 73, 75, 76, 77, 79),
        *(87, 88, 90, 96, 99, 101, 102, 104, 105, 106),
    ]
    assert tested[:20] == [3, 6, 7, 10, 11, 12, *range(20, 25), 26, 29, 30, 32, 33, 36, 37, 39, 40]


def test_cross_view_keeps_takes_as_groups_and_is_studied_with_a_warning(tmp_path):
    for camera, person, take in itertools.product("123", "13", "12"):
        frames(tmp_path / f"S001C00{camera}P00{person}R00{take}A001")
    dataset = load_dataset(tmp_path, split="cross-view")
    assert len({row.group for row in dataset.rows}) == 4
    with noting_warnings() as said, warnings.catch_warnings(action="ignore"):
        split = split_for_utility(dataset, np.zeros(12, int), 2, 0)
    assert {dataset.rows[index].camera for index in np.flatnonzero(split.problem.tested)} == {
        "C001"
    }
    assert "new viewpoint" in said[0].message
    assert re.search("same people on both sides.*--split none", said[1].message)

    (tmp_path / "train.txt").write_text("S001C001P001R001A001\nS001C002P003R001A001")
    (tmp_path / "val.txt").write_text("S001C002P001R001A001")
    with pytest.warns(InputWarning, match="one take on both sides.* called lists"):
        assert load_dataset(tmp_path).split == "cross-subject"
    with pytest.warns(InputWarning, match="9 files are left out .* S001C001P001R002A001, "):
        mixed = load_dataset(tmp_path, split="lists")
    with pytest.raises(InputError, match="one group on both sides"):
        split_for_utility(mixed, np.zeros(3, int), 2, 0)


def test_pku_attributes_lists_and_class_names(tmp_path):
    first, other_camera, second = (PKU.format(*codes) for codes in ("1712", "1732", "2711"))
    for name in (first, other_camera, second):
        frames(tmp_path / "frames" / name)
    bare = load_dataset(tmp_path / "frames", split="cross-setup")
    assert list(sides(bare).values()) == ["train", "train", "test"]
    assert [row.group for row in bare.rows] == ["P007A002", "P007A002", "P007A001"]
    assert (bare.rows[1].subject, bare.rows[1].camera) == ("P007", "R003")
    assert bare.rows[1].attrs == {
        "attr_gender": "U002",
        "attr_hair": "V003",
        "attr_glasses": "W001",
        "attr_top": "X004",
        "attr_bottom": "Y005",
    }
    (lists := tmp_path / "txt_file").mkdir()
    (lists / "pku_XSet_train.txt").write_text(f"\ufeff{second} \r\n\r\n")
    (lists / "pku_XSet_val.txt").write_text(f"{first}\n{other_camera.lower()}")
    (tmp_path / "pku_label_name.txt").write_text("sip tea\nfall\n")
    (tmp_path / "ntu_label_name.txt").write_text("other\nnames\n")
    listed = load_dataset(tmp_path)
    assert (listed.split, listed.splits) == ("pku_XSet", ("pku_XSet", "cross-setup"))
    assert sides(listed) == {first: "test", other_camera: "test", second: "train"}
    assert [row.label for row in listed.rows] == ["fall", "fall", "sip tea"]
    with pytest.raises(InputError, match="name that folder"):
        load_dataset(lists / "pku_XSet_val.txt")
    (tmp_path / "pku_label_name.txt").write_text("sip tea\n\nfall\nfall")
    assert [fault.split(":")[0][-6:] for fault in faults(tmp_path)] == ["line 3", "line 4"]


def test_the_setups_of_pku_are_views_of_one_take(tmp_path):
    for codes in ("1711", "1721", "2731", "2712"):
        frames(tmp_path / PKU.format(*codes))
    with pytest.warns(InputWarning, match="1 takes that other cameras show.* P007A001"):
        published = load_dataset(tmp_path, split="cross-setup")
    with pytest.warns(InputWarning, match="same people"):
        split_for_utility(published, np.zeros(4, int), 2, 0)
    whole = load_dataset(tmp_path).rows
    assert [row.group for row in whole] == ["P007A001", "P007A001", "P007A002", "P007A001"]
    assert {row.split for row in whole} == {None}
    for side, file in (("train", "pku_XSet_train.txt"), ("test", "pku_XSet_val.txt")):
        names = [row.path.name for row in published.rows if row.split == side]
        (tmp_path / file).write_text("\n".join(names))
    with pytest.warns(InputWarning, match="one take on both sides"):
        assert load_dataset(tmp_path).rows == whole


@pytest.mark.parametrize(
    ("names", "line", "encoding"),
    [
        (["train.txt", "val.txt"], "{}", "utf-16"),
        (["train.txt", "val.txt"], "{}_rgb.avi 0", "utf-8"),
        (["train.txt", "val.txt"], "frames/{}", "utf-8"),
        (["testlist01.txt", "trainlist01.txt"], "{}", "utf-8"),
        (["train.txt"], "{}", "utf-8"),
    ],
)
def test_the_official_split_never_replaces_lists_silently(tmp_path, names, line, encoding):
    clip = "S001C001P001R001A001"
    frames(tmp_path / clip)
    (tmp_path / "missing_skeletons.txt").write_text(clip)
    (tmp_path / "XSet_val_label_personId.txt").write_text("001")
    (tmp_path / "pku_train.txt").write_text(PKU.format(1, 1, 1, 1))
    load_dataset(tmp_path)
    for name in names:
        (tmp_path / name).write_text(line.format(clip), encoding=encoding)
    with pytest.warns(InputWarning, match=f"No split is made of {', '.join(names)}.$"):
        assert load_dataset(tmp_path).split == "cross-subject"


def test_every_fault_of_clips_is_listed_at_once(tmp_path, video):
    good, empty, absent = (PKU.format(1, 1, 1, action) for action in "123")
    frames(tmp_path / good)
    video(tmp_path / f"{good}.avi")
    frames(tmp_path / empty, 0)
    (tmp_path / "train.txt").write_text(f"{good}\n{absent}\nS001\n{empty}")
    (tmp_path / "test.txt").write_text(good)
    causes = ["same clip", "no images", "test.txt, line 1.*line 1 of train", "2: there is no", "3:"]
    for cause, fault in zip(causes, faults(tmp_path), strict=True):
        assert re.search(cause, fault)
    with pytest.raises(InputError, match="Choose from lists, cross-setup, none"):
        load_dataset(tmp_path, split="cross-view")
    with pytest.raises(InputError, match="gives no yaw"):
        load_dataset(tmp_path, require=["yaw"])


@pytest.mark.parametrize("name", ["S001C001P001R001A043_rgb.avi", "person01_boxing_d1_uncomp.avi"])
def test_a_folder_per_class_stays_one(tmp_path, video, name):
    for label in ("fall", "walk"):
        video(tmp_path / label / name)
    before = load_dataset(tmp_path).rows
    assert [(row.label, row.subject, row.split) for row in before] == [
        ("fall", None, None),
        ("walk", None, None),
    ]
    (tmp_path / "train.txt").write_text(f"fall/{name} 0")
    (tmp_path / "val.txt").write_text(f"walk/{name} 1")
    with pytest.warns(InputWarning, match="--split lists"):
        assert load_dataset(tmp_path).rows == before
    chosen = load_dataset(tmp_path, split="lists").rows
    assert [(row.label, row.split) for row in chosen] == [("0", "train"), ("1", "test")]
    video(tmp_path / "S001C001P001R001A001.avi")
    with pytest.warns(InputWarning, match="folder per class|Left out: S001C001P001R001A001"):
        assert load_dataset(tmp_path).rows == before


KTH_HEAD = "Notes\r\nTraining:   person11, 12\r\nValidation: person01\r\nTest: person22, 02 \r\n"


def test_kth_sequences_are_the_listed_frames(tmp_path, video):
    video(tmp_path / "boxing/person12_boxing_d1_uncomp.avi")
    video(tmp_path / "person02_walking_d4_uncomp.avi")
    (tmp_path / "00sequences.txt").write_text(
        f"{KTH_HEAD}person02_walking_d4  \t\tframes\t9-12, 1-3, 3-4\r\n"
        "person11_boxing_d3\t*missing*\r\nperson12_boxing_d1\tframes\t11-14\r\n"
    )
    rows = load_dataset(tmp_path).rows
    assert list(map(shown, rows)) == [[9, 10, 11, 12], [1, 2, 3], [3, 4], [11, 12]]
    assert [(row.subject, row.label, row.split, row.extra) for row in rows[2:]] == [
        ("person02", "walking", "test", {"scenario": "d4"}),
        ("person12", "boxing", "train", {"scenario": "d1"}),
    ]
    assert len({row.group for row in rows}) == 2
    assert load_dataset(tmp_path / "00sequences.txt").rows == rows


def test_every_fault_of_kth_is_listed_at_once(tmp_path, video):
    bad = {
        "person01_boxing_d1 frames 13-20": "ends at frame 12",
        "person01_boxing_d2 frames 5-2": "impossible",
        "person01_boxing_d3 frames 1 to 5": "cannot be read",
        "person09_boxing_d1 frames 1-5": "on no side",
        "person09_boxing_d1 frames 6-9": "line 8 too",
    }
    for line in bad:
        video(tmp_path / f"{line.split()[0]}.avi")
    (tmp_path / "00sequences.txt").write_text(KTH_HEAD + "\n".join(bad))
    for number, (cause, fault) in enumerate(zip(bad.values(), faults(tmp_path), strict=True), 5):
        assert re.match(f"00sequences.txt, line {number}: .*{cause}", fault)


def test_real_kth_frames(real_data):
    with pytest.warns(InputWarning, match="597 files .* no video here.* and 497 more"):
        rows = load_dataset(real_data / "kth-sample").rows
    assert [row.split for row in rows] == ["val"] * 4 + ["test"] * 4
    with av.open(rows[4].path) as container:
        truth = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    truth = truth[:, ::4, ::4, 1] / np.float32(255)
    for row, (first, last) in zip(
        rows[4:], [(1, 40), (74, 116), (236, 275), (304, 345)], strict=True
    ):
        read = [f.pixels[::4, ::4, 1] for f in read_frames(row.path, start=row.start, end=row.end)]
        assert len(read) == last - first + 1
        errors = [np.square(truth - frame).sum((1, 2)) for frame in (read[0], read[-1])]
        assert [error.argmin() + 1 for error in errors] == [first, last]


def test_real_kth_list_has_the_published_counts(real_data, tmp_path):
    text = (real_data / "kth-sample/00sequences.txt").read_text()
    (tmp_path / "00sequences.txt").write_text(text)
    for name in re.findall(r"^(person\S+)\s+frames", text, re.MULTILINE):
        (tmp_path / f"{name}_uncomp.avi").touch()
    listing = read_kth(tmp_path, None)
    rows = [entry.row for entry in listing.entries]
    assert (len(rows), len({row.group for row in rows}), listing.faults) == (2391, 599, [])
    people = Counter(side for _, side in {(row.subject, row.split) for row in rows})
    assert people == {"train": 8, "val": 8, "test": 9}


def test_mmaction_rawframes_offsets_and_flow(tmp_path):
    frames(tmp_path / "rawframes/Yo Yo/a", 6, "img_{:05}.png")
    frames(tmp_path / "rawframes/Yo Yo/b", 4, "img_{:05}.png")
    frames(tmp_path / "rawframes/Yo Yo/b", 3, "flow_x_{:05}.png")
    (tmp_path / "list.txt").write_text(
        "Yo Yo/a 6 0\nYo Yo\\a\t4\t10\nYo Yo/a 2 3 1\nYo Yo/b 4 1\nYo Yo/b 1 2 1\n"
    )
    expected = [[1, 2, 3, 4, 5, 6], [1, 2, 3, 4], [3, 4, 5], [1, 2, 3, 4], [2, 3]]
    with pytest.warns(InputWarning, match="optical flow"):
        rows = load_dataset(tmp_path / "list.txt").rows
        assert list(map(shown, rows)) == expected
    assert [row.label for row in rows] == ["0", "10", "1", "1", "1"]
    assert len({row.group for row in rows}) == 2


@pytest.mark.parametrize("folder", ["videos", "videos_{}", "{}"])
def test_mmaction_videos_may_lie_directly_in_a_sides_folder(tmp_path, video, folder):
    for label, side in enumerate(("train", "val")):
        video(tmp_path / folder.format(side) / f"{label}.mp4")
        (tmp_path / f"{side}.txt").write_text(f"{label}.mp4 {label}")
    rows = load_dataset(tmp_path).rows
    assert [(row.label, row.split) for row in rows] == [("0", "train"), ("1", "test")]


def test_mmaction_sides(tmp_path, video):
    for side in ("train", "val", "test"):
        video(tmp_path / f"videos_{side}/fall/a.mp4")
    (tmp_path / "label_map_k2.txt").write_text("walk\nfall")

    def load(test):
        for side, text in {"train": "fall/a.mp4 1", "val": "fall/a.mp4 0", "test": test}.items():
            (tmp_path / f"k2_{side}_list_videos.txt").write_text(text)
        dataset = load_dataset(tmp_path)
        assert dataset.split == "k2_list_videos"
        return [(row.path.parents[1].name[7:], row.split, row.label) for row in dataset.rows]

    trained = ("train", "train", "fall")
    assert load("fall/a.mp4 1") == [trained, ("val", "val", "walk"), ("test", "test", "fall")]
    assert load("fall/a.mp4 0") == [trained, ("val", "test", "walk")]
    for unlabelled in ("fall/a.mp4", "fall/a.mp4 -1"):
        with pytest.warns(InputWarning, match="has no labels"):
            assert load(unlabelled) == [trained, ("val", "test", "walk")]


def test_mmaction_lists_in_another_encoding_are_named(tmp_path, video):
    video(tmp_path / "videos/a.mp4")
    (tmp_path / "train_log.txt").write_text("epoch 1")
    for name in ("notes.txt", "train.txt", "val.txt"):
        (tmp_path / name).write_text("a.mp4 0", encoding="utf-16")
    with pytest.warns(InputWarning, match=r"UTF-8.*No split is made of train\.txt, val\.txt\.$"):
        load_dataset(tmp_path)


def test_mmaction_paths_never_start_from_a_missing_folder(tmp_path, video):
    for folder in ("clips", "lists/clips"):
        video(tmp_path / folder / "a.mp4")
    (tmp_path / "lists/train.txt").write_text("../clips/a.mp4 0")
    (row,) = load_dataset(tmp_path / "lists/train.txt").rows
    assert row.path == tmp_path / "clips/a.mp4"


def test_every_fault_of_a_list_is_listed_at_once(tmp_path, video):
    video(tmp_path / "clips/a.mp4")
    frames(tmp_path / "clips/b", 3)
    bad = {
        "a.mp4": "no label",
        "a.mp4 1 2": "one label",
        "a.mp4 -1": "no class",
        "gone.mp4 1": "no such file",
        "b 1": "number of frames",
        "b 4 1": "holds 3",
        "b 3 1 2": "several labels",
        "b 3 1 2 4": "several labels",
    }
    (listed := tmp_path / "list.txt").write_text("\n".join(["a.mp4 0", *bad]))
    for number, (cause, fault) in enumerate(zip(bad.values(), faults(listed), strict=True), 2):
        assert re.match(f"list.txt, line {number}: .*{cause}", fault)
    video(tmp_path / "copies/a.mp4")
    with pytest.raises(InputError, match="is in clips and copies"):
        load_dataset(listed)


def test_a_table_saved_as_txt_is_no_list(tmp_path, video):
    video(tmp_path / "a.mp4")
    (tmp_path / "table.txt").write_text("path\tlabel\na.mp4\t007\n")
    assert [row.label for row in load_dataset(tmp_path / "table.txt").rows] == ["007"]
