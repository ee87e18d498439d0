import numpy as np
import pytest
from PIL import Image

from veilcam.core.errors import InputError, InputWarning, noting_warnings
from veilcam.media import frame_files, probe, read_frames

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")


def folder_of(folder, names):
    names = [name if name.endswith((".jpg", ".exr")) else f"{name}.png" for name in names]
    for name in names:
        (folder / name).touch()
    return names


@pytest.mark.parametrize(
    "names",
    [
        "1 02 3 010 11",
        "frame-1 frame-2 frame-10",
        "-10 -2 -1 0 1 2 10",
        "t-2 t-1 t0 t1",
        "t_-002 t_-001 t_+000 t_+001",
        "frame--2 frame--1 frame-0 frame-1",
        "0 0.05 0.1 0.25 0.5 1 1.125 10.0",
        "t=-0.5 t=-0.25 t=0.0 t=0.25",
        "0.05 0.10 0.5",
        "1.8 1.9 1.10 1.11 2.1",
        "1305031102.175304 1305031102.2 1305031103.01",
        "2024-12-31_23-59-59 2025-01-01_00-00-00 2025-01-01_00-00-01",
        "2024-01-01_00-00-01 2024-01-01_23-00-00",
        "2024-1-9_9-5-59 2024-1-9_9-6-0 2024-1-9_9-6-1",
        "20240101_120000_1 20240101_120000_2 20240101_120001_1",
        "09.59.58 09.59.59 10.00.00",
        "cam1_9 cam1_10 cam1_11",
        "1_t0.0 2_t0.04 10_t0.36",
        "IMG_9998 IMG_9999 IMG_0001 IMG_0002",
        "000 100 900",
        "1.jpg 2 3.jpg",
        "Frame1 frame2 FRAME3",
        "9_walk 10_walk 11_fall 12_lie",
        "xa xb xc",
        "x_1 x_2",
    ],
)
def test_true_order(tmp_path, names):
    expected = folder_of(tmp_path, names.split())
    assert [file.name for file in frame_files(tmp_path)] == expected


@pytest.mark.parametrize("seed", range(20))
def test_any_rising_numbers_keep_their_order(tmp_path, seed):
    rng = np.random.default_rng(seed)
    numbers = np.unique([0, *rng.integers(-300, 300, 12)]) / rng.choice([1, 8, 100])
    style = rng.choice(["{:g}", "t{:.3f}", "cam2_{:+09.3f}s", "frame {}"])
    expected = folder_of(tmp_path, map(style.format, numbers.tolist()))
    assert [file.name for file in frame_files(tmp_path)] == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("left_1 left_2 left_3 right_1 right_2", "several sequences"),
        ("1_rgb 1_depth 2_rgb 2_depth", "several sequences"),
        ("1_001 1_002 2_001 2_002", "several sequences"),
        ("001_0 001_1 002_0 002_1", "several sequences"),
        ("20240101_1_001 20240101_1_002 20240101_2_001", "several sequences"),
        ("20240101_120000_cam1 20240101_120000_cam2 20240101_120001_cam1", "several sequences"),
        ("1 1.jpg 2", "same number"),
        ("1 01 2", "same number"),
        ("first second third", "no order"),
        ("8371_1 1234_2 5012_3", "two orders"),
        ("31-01-2024_1 01-02-2024_1", "day or month first"),
        ("235958 235959 000000", "started again"),
        ("23-59-59 00-00-00", "started again"),
        ("IMG_9990 IMG_0005", "started again"),
        ("t_-2 t_-1", "minus sign"),
        ("img-1 img2 img-3", "minus sign"),
    ],
)
def test_an_ambiguous_order_is_refused(tmp_path, names, cause):
    folder_of(tmp_path, names.split())
    with pytest.raises(InputError, match=cause):
        probe(tmp_path)


def test_what_is_left_out_is_listed_but_not_shared(tmp_path):
    frames = folder_of(tmp_path, ["f1", "f2", "f4", "f5"])
    others = folder_of(tmp_path, ["ann", "f3.exr", "f2 (copy)"])
    with pytest.warns(InputWarning, match="left out"), noting_warnings() as notices:
        assert [file.name for file in frame_files(tmp_path)] == frames
    [notice] = notices
    assert all(name in notice.details and name not in notice.message for name in others)


def test_optical_flow_is_not_part_of_the_clip(tmp_path):
    for number in (1, 2, 3):
        Image.new("L", (4, 3), number).save(tmp_path / f"img_{number:05}.png")
        for axis in "xy":
            Image.new("L", (4, 3), 128).save(tmp_path / f"flow_{axis}_{number:05}.png")
    with pytest.warns(InputWarning, match="optical flow"):
        assert [round(f.pixels.max() * 255) for f in read_frames(tmp_path)] == [1, 2, 3]
