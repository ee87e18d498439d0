"""What `synth` writes, and what it refuses."""

import csv
import json
from collections import Counter

import av
import numpy as np
import pytest

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import load_dataset
from veilcam.synth import is_rendered, synth
from veilcam.synth.clips import _write
from veilcam.synth.clips._staging import ACTIONS

TINY = {"people": 1, "actions": ["wave"], "fps": 2, "width": 48, "height": 36}


def tiny(folder, **changes):
    return synth(folder, **TINY | changes)


def rows(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def frames(path):
    with av.open(str(path)) as video:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("synth") / "scenes", people=4, actions=ACTIONS)


def test_each_person_does_each_action(table):
    found = rows(table)
    assert list(found[0]) == ["path", "label", "subject", "attr_build", "attr_top"]
    assert Counter(row["label"] for row in found) == dict.fromkeys(ACTIONS, 4)
    cast = Counter((row["subject"], row["attr_build"], row["attr_top"]) for row in found)
    assert cast.pop(("", "", "")) == 4
    assert list(cast.values()) == [8] * 4
    assert {who[1:] for who in cast} == {
        (b, t) for b in ("slim", "broad") for t in ("light", "dark")
    }
    assert len(load_dataset(table).rows) == 36


def test_clips_have_the_asked_size_and_only_empty_ones_are_still(table):
    for row in rows(table):
        assert row["path"].startswith(row["label"] + "/")
        clip = frames(table.parent / row["path"]).astype(int)
        assert clip.shape == (6, 36, 48, 3)
        change = np.abs(clip - clip[0]).max()
        if row["label"] != "stand":
            assert (change < 12) == (row["label"] == "empty")


def test_the_folder_says_how_it_was_made(table, tmp_path):
    stored = json.loads((table.parent / "synth.json").read_text())
    assert stored.items() >= {"format": 1, "people": 4, "seed": 0, "rooms": None}.items()
    assert is_rendered(table.parent)
    assert not is_rendered(tmp_path)


def test_a_clip_depends_on_the_seed_and_not_on_the_other_clips(table, tmp_path):
    expected = frames(table.parent / "fight/p01-01.mp4")
    tiny(tmp_path / "same", actions=["fight"], takes=2)
    tiny(tmp_path / "other", actions=["fight"], seed=1)
    assert np.array_equal(frames(tmp_path / "same/fight/p01-01.mp4"), expected)
    assert not np.array_equal(frames(tmp_path / "same/fight/p01-02.mp4"), expected)
    assert not np.array_equal(frames(tmp_path / "other/fight/p01-01.mp4"), expected)


@pytest.mark.parametrize(("rooms", "distinct"), [(None, 8), (2, 2)])
def test_rooms_are_new_or_drawn_from_a_fixed_few(tmp_path, rooms, distinct):
    found = rows(tiny(tmp_path, actions=["empty"], takes=8, rooms=rooms))
    assert len({frames(tmp_path / row["path"]).tobytes() for row in found}) == distinct


def test_an_earlier_run_is_replaced_whole(tmp_path):
    tiny(tmp_path, people=2)
    tiny(tmp_path, actions=["stand"])
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"stand", "labels.csv", "synth.json"}


@pytest.mark.parametrize(
    ("earlier_run", "name"), [(False, "labels.csv"), (True, "notes.txt"), (True, "wave/mine.mp4")]
)
def test_other_files_are_never_replaced(tmp_path, earlier_run, name):
    if earlier_run:
        tiny(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"such as {name}"):
        tiny(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_or_the_working_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="current folder"):
        tiny(".")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="a file of this name"):
        tiny("file")


def test_an_interrupted_run_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    tiny(tmp_path / "scenes")
    before = contents(tmp_path)
    monkeypatch.setattr(_write, "write_frames", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tiny(tmp_path / "scenes", seed=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"people": 0}, "people is 0"),
        ({"takes": 1.5}, "takes is 1.5"),
        ({"people": 10_000, "takes": 10_000}, "over the limit"),
        ({"actions": ["walk", "dance"]}, "no action 'dance'. Choose from walk"),
        ({"actions": []}, "No action"),
        ({"seconds": 0.1}, "two frames"),
        ({"seconds": float("nan")}, "seconds is nan"),
        ({"seconds": 1e308}, "seconds is 1e"),
        ({"fps": 0}, "fps is 0"),
        ({"width": 100_000}, "width is 100000"),
        ({"rooms": 0}, "rooms is 0"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        tiny(tmp_path / "scenes", **changes)
    assert not list(tmp_path.iterdir())


def test_clips_too_short_for_their_action_warn(tmp_path):
    with pytest.warns(InputWarning, match="before lie-down is over"):
        tiny(tmp_path, actions=["lie-down", "walk"], seconds=1)
