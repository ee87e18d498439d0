import json
import os
import shutil

import numpy as np
import pytest

import veilcam
from veilcam.data import load_dataset
from veilcam.formats import ReplayCut, ReplayManifest
from veilcam.media import Frame, read_frames, write_frames

from .rig import Rig, judge

pytestmark = pytest.mark.filterwarnings("ignore:.*flashes")


def pixels_of(path):
    return np.stack([pixels for _, pixels in read_frames(path)])


def test_a_recording_through_film_becomes_a_data_set(show, cli, tmp_path):
    folder, manifest, light = show
    frames, seen = Rig(fps=25, dropped=0.05).record(light, manifest)
    recording, out = tmp_path / "camera.mp4", tmp_path / "captured"
    times = write_frames(recording, frames, fps=25)
    done = cli("replay", "cut", recording, "--manifest", folder / "show.json", "--out", out)
    assert done[:2] == (0, f"{out}\n")

    old, new = load_dataset(folder / "data").rows, load_dataset(out).rows
    for name in ("label", "subject", "split", "attrs"):
        assert [getattr(row, name) for row in new] == [getattr(row, name) for row in old]
    assert [row.group for row in new] == ["long.mkv", "long.mkv", "visit", "visit"]
    assert [row.extra.get("note") for row in new] == ["a, b", None, "é", None]
    assert new[1].extra == {"source_path": "long.mkv", "source_start": "1", "source_end": "2.2"}
    assert new[1].start is None

    recorded = pixels_of(recording)
    shown = {clip.row: clip for clip in manifest.clips}
    for clip in ReplayCut.load(out / "replay.json").clips:
        span = range(*np.searchsorted(times, [clip.start - 1e-3, clip.end - 1e-3]))
        start_error, end_error, strays = judge(span, shown[clip.row], seen)
        assert max(abs(start_error), abs(end_error)) <= 1
        assert strays == 0
        assert np.abs(pixels_of(out / clip.path) - recorded[span]).mean((1, 2, 3)).max() < 0.02


def test_the_manifest_fits_the_video_and_flashes_are_slow(show):
    folder, manifest, light = show
    assert ReplayManifest.load(folder / "show.json") == manifest
    assert str(folder) not in (folder / "show.json").read_text(encoding="utf-8")
    assert {clip.row: clip.frames for clip in manifest.clips} == {1: 30, 2: 36, 3: 40, 4: 45}
    white = next(clip for clip in manifest.clips if clip.row == 4)
    levels = light.mean((1, 2, 3))
    assert list(np.flatnonzero(levels > 0.9)[[1, -2]] - white.first_frame) == [0, 44]
    jumps = np.flatnonzero(np.abs(np.diff(levels)) > 0.1)
    assert np.diff(jumps).min() / manifest.fps >= 0.2


def test_mixed_sizes_rates_stills_and_decimal_commas(cli, tmp_path):
    grey = np.full((15, 21, 3), 0.5)
    write_frames(tmp_path / "slow.mkv", (Frame(i / 12.5, grey) for i in range(10)), fps=12.5)
    write_frames(tmp_path / "tall.png", [Frame(0, np.ones((40, 10, 3)))], fps=1)
    table = tmp_path / "rows.csv"
    table.write_text("path;yaw;mass\nslow.mkv;1,234;70,125\ntall.png;-2,5;\n")
    assert cli("replay", "join", table, tmp_path / "show.mp4")[0] == 0
    manifest = ReplayManifest.load(tmp_path / "show.json")
    assert (manifest.fps, sorted(clip.frames for clip in manifest.clips)) == (25, [20, 25])

    veilcam.cut_recording(tmp_path / "show.mp4", tmp_path / "show.json", out=tmp_path / "out")
    cut = load_dataset(tmp_path / "out", require=())
    assert ([row.yaw for row in cut.rows], cut.decimal_marks) == ([1.234, -2.5], ",")
    still = pixels_of(cut.rows[1].path)
    assert still.shape == (25, 16, 22, 3)
    assert still[:, :, 10].min() > 0.9 > 0.1 > still[:, :, :7].max()


def test_left_out_clips_are_reported_and_only_an_earlier_cut_is_replaced(show, tmp_path):
    folder, manifest, _ = show
    part, out = tmp_path / "part.mp4", tmp_path / "out"
    write_frames(part, read_frames(folder / "show.mp4", end=22), fps=30)
    for _ in range(2):
        with pytest.warns(veilcam.InputWarning, match="3 of 4 clips are left out"):
            cut = veilcam.cut_recording(part, folder / "show.json", out=out)
    assert [clip.row for clip in cut.clips] == [manifest.clips[0].row]
    assert len(cut.left_out) == 3
    (out / "notes.txt").write_text("mine")
    with pytest.raises(veilcam.InputError, match=r"notes\.txt"):
        veilcam.cut_recording(part, folder / "show.json", out=out)


def test_an_edited_table_is_not_replaced(show, tmp_path):
    video, manifest, table = show[0] / "show.mp4", show[0] / "show.json", tmp_path / "labels.csv"
    veilcam.cut_recording(video, manifest, out=tmp_path)
    edited = table.read_bytes().replace(b"ann", b"Anne")
    table.write_bytes(edited)
    os.utime(table, (table.stat().st_mtime + 60,) * 2)
    with pytest.raises(veilcam.InputError, match=r"labels\.csv: was changed"):
        veilcam.cut_recording(video, manifest, out=tmp_path)
    assert table.read_bytes() == edited
    table.unlink()
    assert len(veilcam.cut_recording(video, manifest, out=tmp_path).clips) == 4


def test_bad_input_exits_with_2_and_writes_nothing(show, cli, tmp_path):
    folder, manifest, _ = show
    data, video, stored = folder / "data", folder / "show.mp4", folder / "show.json"
    (tmp_path / "newer.json").write_text(json.dumps({"format": 2}))
    (tmp_path / "mine.json").write_text("{}")
    (tmp_path / "late.csv").write_text(f"path,start,end\n{data / 'night.npy'},0.51,0.52\n")
    shutil.copy(video, tmp_path / "camera.mp4")
    write_frames(tmp_path / "still.png", [Frame(0, np.ones((4, 4, 3)))], fps=1)
    write_frames(tmp_path / "brief.mp4", read_frames(video, end=12), fps=30)
    before = sorted(tmp_path.iterdir())

    def cut(recording, manifest, out=tmp_path / "out"):
        return "cut", recording, "--manifest", manifest, "--out", out

    for arguments, message in [
        (("join", data, tmp_path / "show.png"), "not a video's name"),
        (("join", data, data / "long.mkv"), "would replace the input"),
        (("join", data, tmp_path / "mine.mp4"), "would replace this file"),
        (("join", data, tmp_path / "camera.mp4"), "did not write it"),
        (("join", data, folder / "show.mkv"), f"describes {manifest.video}"),
        (("join", tmp_path / "late.csv", tmp_path / "new.mp4"), "has no frames"),
        (cut(video, video), "not a manifest"),
        (cut(video, tmp_path / "mine.json"), "damaged"),
        (cut(video, tmp_path / "newer.json"), "newer veilcam"),
        (cut(tmp_path / "none.mp4", stored), "no such file"),
        (cut(video, stored, folder), "would replace the input"),
        (cut(data / "night.npy", stored), "shows no mark"),
        (cut(tmp_path / "still.png", stored), "shows no mark"),
        (cut(tmp_path / "brief.mp4", stored), "no whole clip"),
    ]:
        status, _, said = cli("replay", *arguments)
        assert (status, message in said) == (2, True), said
    assert sorted(tmp_path.iterdir()) == before
