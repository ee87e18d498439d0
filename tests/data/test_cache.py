import numpy as np
import pytest

import veilcam
from veilcam.core.cache_folder import cache_folder
from veilcam.core.errors import warn
from veilcam.data import Row, cached, decoded
from veilcam.media import Frame


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))


def frames(calls):
    calls.append(1)
    warn("the tail is damaged")
    for index in range(100):
        yield Frame(index / 10, np.full((3, 5), index / 100, np.float32))


def test_a_clip_is_made_once_and_keeps_its_warnings():
    calls = []
    for _ in range(2):
        with pytest.warns(veilcam.InputWarning, match="tail"):
            clip = cached("clip", lambda: frames(calls))
    assert calls == [1]
    np.testing.assert_allclose(clip.read(70, 72).pixels[:, 0, 0], [0.7, 0.71], atol=1e-5)
    assert [frame.time for frame in clip] == [index / 10 for index in range(100)]


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.parametrize("suffix", [".frames", ".json"])
def test_a_truncated_entry_is_made_again(suffix):
    calls = []
    file = cached("clip", lambda: frames(calls)).file.with_suffix(suffix)
    file.write_bytes(file.read_bytes()[:50])
    assert len(list(cached("clip", lambda: frames(calls)))) == 100
    assert calls == [1, 1]


def test_an_edited_recording_is_decoded_again(tmp_path):
    row = Row(line=1, path=tmp_path / "clip.npy", group="a")
    for count in (2, 3):
        np.save(row.path, np.zeros((count, 40, 80, 3), np.float32))
        assert decoded(row, 20, 30).read(0, 9).pixels.shape == (count, 10, 20, 3)


def test_clearing_removes_the_frames_and_nothing_beside_them(tmp_path, cli):
    cached("clip", lambda: [Frame(0, np.zeros((1, 1)))])
    (tmp_path / "cache" / "mine.txt").write_text("keep")
    status, out, _ = cli("cache", "--clear")
    assert (status, out) == (0, f"{cache_folder()}\t0 MB\n")
    assert [file.name for file in (tmp_path / "cache").rglob("*")] == ["mine.txt"]
