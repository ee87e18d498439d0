import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam.core.errors import InputError
from veilcam.media import Frame, probe, read_frames, sidecar_path, write_frames

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")

VIDEOS = [".mp4", ".mov", ".avi", ".webm", ".mkv"]


def flat(times, colour=(0.8, 0.3, 0.1), size=(16, 16)):
    return [Frame(time, np.full((*size, 3), colour, np.float32)) for time in times]


def untouchable():
    pytest.fail("a frame was consumed")
    yield


@pytest.mark.parametrize("suffix", VIDEOS)
@pytest.mark.parametrize("size", [(32, 48), (33, 47), (1, 1)])
def test_video_keeps_size_colour_and_rate(tmp_path, suffix, size):
    path = tmp_path / f"é: 50%d{suffix}"
    written = write_frames(path, flat(np.arange(8) / 20, size=size), fps=20)
    frames = list(read_frames(path))
    assert written == pytest.approx(np.arange(8) / 20)
    assert [frame.time for frame in frames] == pytest.approx(written)
    np.testing.assert_allclose(frames[-1].pixels, flat([0], size=size)[0].pixels, atol=2 / 255)
    assert (probe(path).fps, probe(path).duration) == pytest.approx((20, 0.4))
    with av.open(f"file:{path}") as container:
        assert [stream.type for stream in container.streams] == ["video"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sampled_from(VIDEOS), st.lists(st.floats(0.002, 3), min_size=1, max_size=8))
def test_uneven_times_read_back_as_written(tmp_path_factory, suffix, gaps):
    times = np.cumsum(gaps)
    path = tmp_path_factory.getbasetemp() / f"uneven{suffix}"
    written = write_frames(path, flat(times), fps=30)
    assert [frame.time for frame in read_frames(path)] == pytest.approx(written)
    if suffix != ".avi":
        assert written == pytest.approx(times - times[0], abs=6e-4)


@pytest.mark.parametrize("suffix", VIDEOS)
def test_a_faint_moving_shape_survives(tmp_path, suffix):
    x = np.arange(96)
    truth = np.array([np.exp(-(((x - 10 - 6 * i) / 8) ** 2)) * 3 / 255 for i in range(12)])
    grain = np.random.default_rng(0).normal(0, 0.002, (12, 64, 96))
    frames = [Frame(i / 25, 0.6 + truth[i] + grain[i]) for i in range(12)]
    write_frames(tmp_path / f"a{suffix}", frames, fps=25)
    read = np.array([f.pixels.mean(axis=(0, 2)) for f in read_frames(tmp_path / f"a{suffix}")])
    assert np.corrcoef(np.diff(read, axis=0).flat, np.diff(truth, axis=0).flat)[0, 1] > 0.95


@pytest.mark.parametrize("name", ["a.mkv", "a.png", "a.TIF", "a", "a.npy"])
def test_lossless_formats_keep_sixteen_bits(tmp_path, name):
    pixels = np.random.default_rng(0).random((9, 11, 3), np.float32)
    assert write_frames(tmp_path / name, [Frame(3.0, pixels)], fps=30) == [0]
    (frame,) = read_frames(tmp_path / name)
    np.testing.assert_allclose(frame.pixels, pixels, atol=0.51 / 65535)


def test_jpeg_and_clipping(tmp_path):
    write_frames(tmp_path / "a.jpg", flat([0], (1.5, 0.5, -1)), fps=30)
    (frame,) = read_frames(tmp_path / "a.jpg")
    np.testing.assert_allclose(frame.pixels[0, 0], [1, 0.5, 0], atol=0.01)


@pytest.mark.parametrize("channels", [1, 3])
def test_array_is_what_numpy_loads(tmp_path, channels):
    array = np.random.default_rng(0).random((1001, 2, 3, channels), np.float32)
    write_frames(tmp_path / "a.npy", map(Frame, range(1001), array), fps=1)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)


@pytest.mark.parametrize("name", ["a.npy", "a.mp4"])
def test_memory_does_not_grow_with_length(tmp_path, name):
    tracemalloc.start()
    try:
        write_frames(tmp_path / name, (flat([t], size=(64, 64))[0] for t in range(300)), fps=1)
        assert sum(1 for _ in read_frames(tmp_path / name)) == 300
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 64 * 64 * 3 * 4 * 60


def test_an_image_holds_one_frame(tmp_path):
    with pytest.raises(InputError, match="Name a folder"):
        write_frames(tmp_path / "a.png", flat([0, 1]), fps=1)
    assert not list(tmp_path.iterdir())


def test_unknown_suffix(tmp_path):
    with pytest.raises(InputError, match=r"cannot write \.xyz"):
        write_frames(tmp_path / "a.xyz", untouchable(), fps=1)


def test_a_folder_of_unknown_frames_is_kept(tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    write_frames(folder, flat([0, 1]), fps=1)
    assert sorted(file.name for file in folder.iterdir()) == ["000000.png", "000001.png"]
    with pytest.raises(InputError, match="holds other files"):
        write_frames(folder, untouchable(), fps=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.npy"])
def test_failure_leaves_the_old_output(tmp_path, name):
    def interrupted():
        yield from flat([0, 1, 2])
        raise KeyboardInterrupt

    write_frames(tmp_path / name, flat([0]), fps=1)
    with pytest.raises(KeyboardInterrupt):
        write_frames(tmp_path / name, interrupted(), fps=1)
    with pytest.raises(InputError, match="no frames to write"):
        write_frames(tmp_path / name, [], fps=1)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]
    assert len(list(read_frames(tmp_path / name))) == 1


@pytest.mark.parametrize(
    ("output", "sidecar"),
    [("d/out.npy", "d/out.json"), ("a.b.MP4", "a.b.json"), ("take.2", "take.2.json")],
)
def test_sidecar_path(output, sidecar):
    assert sidecar_path(Path(output)) == Path(sidecar)
