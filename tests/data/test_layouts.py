import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.io import savemat

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import load_dataset, read_stills

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")
GAZE = ("yaw", "pitch")


def save_day(path, count, seed=0):
    """Returns the images (sample, eye, 36, 60) and their yaw and pitch (sample, eye, 2)."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 256, (count, 2, 36, 60), np.uint8)
    angles = rng.uniform(-40, 40, (count, 2, 2))
    yaw, pitch = np.moveaxis(np.radians(angles), -1, 0)
    gaze = -np.stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], -1)
    path.parent.mkdir(parents=True, exist_ok=True)
    eyes = enumerate(("left", "right"))
    savemat(path, {"data": {e: {"image": images[:, i], "gaze": gaze[:, i]} for i, e in eyes}})
    return images, angles


@pytest.mark.parametrize("count", [1, 2, 3, 36])
def test_mpiigaze_samples(tmp_path, count):
    images, angles = save_day(tmp_path / "Data/Normalized/p03/day01.mat", count, seed=count)
    images[:, 1] = images[:, 1, :, ::-1]
    angles[:, 1, 0] *= -1
    rows = load_dataset(tmp_path, require=GAZE).rows
    assert_allclose([(row.yaw, row.pitch) for row in rows], angles.reshape(-1, 2))
    assert [row.time for row in rows] == [index // 2 for index in range(2 * count)]
    assert {(r.subject, r.group, r.recording) for r in rows} == {("p03", "p03/day01", "p03/day01")}
    stills = np.stack(list(read_stills(rows)))
    assert stills.dtype == np.float32
    assert_allclose(stills * 255, images.reshape(-1, 36, 60, 1).repeat(3, 3), atol=1e-3)
    assert next(read_stills(rows, 30)).shape == (18, 30, 3)


def test_mpiigaze_faults(tmp_path):
    for day in ("p00/day01", "p01/day01"):
        save_day(tmp_path / f"{day}.mat", 2)
    assert len({row.group for row in load_dataset(tmp_path, require=GAZE).rows}) == 2
    with pytest.raises(InputError, match="no label"):
        load_dataset(tmp_path)
    (tmp_path / "p00/day02.mat").write_bytes((tmp_path / "p00/day01.mat").read_bytes()[:900])
    savemat(tmp_path / "p01/day03.mat", {"other": 1})
    (tmp_path / "p01/day04.mat").write_text("not a matrix")
    with pytest.raises(InputError, match=r"(?s)day02.*day03.*day04"):
        load_dataset(tmp_path, require=GAZE)


def save_sequence(frames, labels):
    frames.mkdir(parents=True)
    labels.mkdir(exist_ok=True)
    for number in (2, 10):
        Image.new("L", (8, 5), number).save(frames / f"{number:03}.png")
    (labels / f"{frames.name}.txt").write_text("010,0,-0.5,0.8660254\n002,0.6,0.0,0.6\n011,0,0,1\n")


def test_openeds_parts_and_subjects(tmp_path):
    for part, name in (("train", "0012"), ("validation", "7000")):
        save_sequence(tmp_path / part / "sequences" / name, tmp_path / part / "labels")
    (tmp_path / "subjects.csv").write_text("Sequence;Subject\n12;007\n7000;bo\n")
    rows = load_dataset(tmp_path, require=GAZE).rows
    assert [(row.group, row.recording, row.time, row.subject, row.split) for row in rows[1:3]] == [
        ("0012", "0012", 10, "007", "train"),
        ("7000", "7000", 2, "bo", "val"),
    ]
    assert_allclose([(row.yaw, row.pitch) for row in rows], [(45, 0), (0, -30)] * 2)
    assert [round(still.max() * 255) for still in read_stills(rows)] == [2, 10, 2, 10]
    (tmp_path / "subjects.csv").write_text("sequence,subject\n12,a\n")
    with pytest.warns(InputWarning, match="such as 7000"):
        load_dataset(tmp_path, require=GAZE)
    (tmp_path / "subjects.csv").write_text("sequence,subject\n12,a\n0012,b\n")
    with pytest.raises(InputError, match="line 3: sequence 0012 has two subjects"):
        load_dataset(tmp_path, require=GAZE)


def test_openeds_without_subjects(tmp_path):
    save_sequence(tmp_path / "0001", tmp_path)
    with pytest.warns(InputWarning, match="subjects.csv .*sequence,subject"):
        rows = load_dataset(tmp_path, require=GAZE).rows
    assert [(row.subject, row.split) for row in rows] == [(None, None)] * 2
    (tmp_path / "0001.txt").write_text("002,0,0,1\n010,0,0\n")
    with pytest.raises(InputError, match=r"0001\.txt, line 2"):
        load_dataset(tmp_path, require=GAZE)


def test_classes_with_notes_are_not_openeds(tmp_path):
    save_sequence(tmp_path / "1", tmp_path)
    (tmp_path / "1.txt").write_text("people walking")
    assert [row.label for row in load_dataset(tmp_path).rows] == ["1", "1"]
