import numpy as np
import pytest

from veilcam.core.errors import InputError
from veilcam.data import Row, _stills, read_stills
from veilcam.media import Frame, probe, write_frames


def record(path, count):
    """Frame i is grey at i / 200."""
    frames = [Frame(i / 10, np.full((8, 12, 3), i / 200, np.float32)) for i in range(count)]
    write_frames(path, frames, fps=10)
    return path


def numbers(path, starts):
    rows = [Row(1, path, "g", start=start) for start in starts]
    return [round(still.mean() * 200) for still in read_stills(rows)]


@pytest.mark.parametrize("name", ["a.mkv", "a.npy", "frames"])
def test_any_order_of_rows_gets_its_frames(tmp_path, name):
    path = record(tmp_path / name, 120)
    fps = probe(path).fps
    wanted = [*np.random.default_rng(0).integers(0, 120, 15), 0, 0, 119]
    assert numbers(path, [number / fps for number in wanted]) == wanted
    assert numbers(path, [None, 0.5 / fps]) == [0, 1]
    assert numbers(path, [119.5 / fps]) == [119]
    for starts in ([121 / fps], [119 / fps, 121 / fps]):
        with pytest.raises(InputError, match="ends before"):
            numbers(path, starts)


def test_consecutive_rows_open_a_video_once(tmp_path, monkeypatch):
    path = record(tmp_path / "a.mkv", 60)
    opened, read = [], _stills.read_frames
    monkeypatch.setattr(_stills, "read_frames", lambda *a, **k: opened.append(a) or read(*a, **k))
    assert numbers(path, np.arange(0, 60, 2) / 10) == list(range(0, 60, 2))
    assert len(opened) == 1


def test_images_are_shrunk_and_not_shared(tmp_path):
    first, second = read_stills([Row(1, record(tmp_path / "a.png", 1), "g")] * 2, longest_side=6)
    assert (first.shape, first.dtype) == ((4, 6, 3), np.float32)
    assert not np.shares_memory(first, second)
    with pytest.raises(InputError, match="no path"):
        next(read_stills([Row(1, None, "g")]))
