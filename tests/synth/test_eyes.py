"""The rendered eye, its gaze, and the folder that `synth_eyes` writes."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from veilcam.core.errors import InputError
from veilcam.data import load_dataset
from veilcam.synth import is_rendered, synth, synth_eyes
from veilcam.synth.eyes._appearance import Fit, Light, draw_eye
from veilcam.synth.eyes._gaze import Habits, scanpath
from veilcam.synth.eyes._render import VIEW_MM, EyeRenderer

EYE = replace(draw_eye(np.random.default_rng(0)), iris_colour=np.array([0, 0, 0.5]))
WIDTH, HEIGHT = 300, 180
PIXEL_MM = VIEW_MM[0] / WIDTH


def tiny(folder, **changes):
    return synth_eyes(folder, **{"people": 2, "takes": 2, "seconds": 0.5} | changes)


def rows(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def dark_centre(picture):
    """Right and up from the picture's centre, in pixels."""
    down, right = np.argwhere(picture.max(axis=-1) < 20).mean(axis=0)
    return np.array([right - (picture.shape[1] - 1) / 2, (picture.shape[0] - 1) / 2 - down])


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (20, 0), (-35, 0), (0, 15), (12, -15)])
def test_the_pupil_moves_as_radius_times_sine(yaw, pitch):
    eye = replace(EYE, upper_lid_mm=10, lower_lid_mm=10, skin_colour=np.ones(3))
    glint_aside = Light(up=2)
    picture = EyeRenderer(eye, Fit(1, -0.5), glint_aside, WIDTH, HEIGHT).still(yaw, pitch)
    # The pupil's rim lies on the sphere, so its centre is a little inside.
    radius_mm = np.sqrt(eye.radius_mm**2 - eye.pupil_mm**2)
    yaw, pitch = np.radians([yaw, pitch])
    expected = radius_mm * np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch)]) + (1, -0.5)
    assert dark_centre(picture) * PIXEL_MM == pytest.approx(expected, abs=0.03)


def test_the_upper_lid_follows_pitch():
    eye = replace(EYE, skin_colour=np.array([1.0, 0, 0]))
    renderer = EyeRenderer(eye, Fit(), Light(), WIDTH, HEIGHT)
    down, up = (np.argmax(renderer.still(0, p)[:, WIDTH // 2, 2] > 0) for p in (-15, 15))
    pupil_rise_mm = 2 * eye.radius_mm * np.sin(np.radians(15))
    assert (down - up) * PIXEL_MM == pytest.approx(0.8 * pupil_rise_mm, abs=0.15)


def test_gaze_keeps_its_habits_and_each_take_has_an_offset():
    habits = Habits(np.array([5.0, -3.0]), np.array([3.0, 2.0]), fixation_s=0.4)
    times_s = np.arange(6000) / 100
    takes = np.stack([scanpath(np.random.default_rng(n), habits, times_s) for n in range(20)])
    assert takes.mean(axis=(0, 1)) == pytest.approx(habits.centre_deg, abs=1.2)
    assert takes.std(axis=1).mean(axis=0) == pytest.approx(habits.spread_deg, rel=0.1)
    assert (takes.mean(axis=1).std(axis=0) > 1).all()
    moving = np.linalg.norm(np.diff(takes, axis=1), axis=-1) > 0.8
    saccades = (moving[:, 1:] & ~moving[:, :-1]).sum(axis=1).mean()
    assert saccades == pytest.approx(60 / 0.43, rel=0.15)


def test_gaze_stays_in_range_without_piling_up_on_the_border():
    habits = Habits(np.array([8.0, 6.0]), np.array([9.0, 7.0]), fixation_s=0.2)
    path = np.abs(scanpath(np.random.default_rng(0), habits, np.arange(2000) / 10))
    assert (path <= (20, 15)).all()
    assert (path == (20, 15)).mean() < 0.01


def test_the_table_lists_every_still_with_its_take_and_time(tmp_path):
    table = tiny(tmp_path, width=50, height=40)
    found = rows(table)
    assert list(found[0]) == ["path", "subject", "group", "recording", "time", "yaw", "pitch"]
    assert [(r["subject"], r["group"], r["recording"], float(r["time"])) for r in found] == [
        (person, f"{person}-{take}", f"{person}-{take}", index / 10)
        for person in ("p01", "p02")
        for take in ("01", "02")
        for index in range(5)
    ]
    assert sorted(tmp_path.rglob("*.png")) == [tmp_path / row["path"] for row in found]
    with Image.open(tmp_path / "p02-01/000004.png") as still:
        assert (still.mode, still.size) == ("RGB", (50, 40))
    assert len(load_dataset(table, require=("yaw", "pitch")).rows) == 20
    assert is_rendered(tmp_path)
    assert json.loads((tmp_path / "synth.json").read_text())["task"] == "gaze"


def test_the_labels_are_where_the_pupil_is(tmp_path):
    found = rows(tiny(tmp_path, people=1, takes=1, seconds=8, fps=3, width=120, height=72))
    centres = np.array([dark_centre(np.array(Image.open(tmp_path / r["path"]))) for r in found])
    for seen, column in zip(centres.T, ("yaw", "pitch"), strict=True):
        assert np.corrcoef(seen, [float(row[column]) for row in found])[0, 1] > 0.95


def test_a_take_depends_on_the_seed_and_not_on_the_rest(tmp_path):
    def stills(name, **changes):
        found = contents(tiny(tmp_path / name, **changes).parent)
        return {path: data for path, data in found.items() if path.suffix == ".png"}

    first = stills("first")
    assert len(set(first.values())) == 20
    assert first.items() <= stills("more", people=3, takes=3, seconds=1).items()
    assert not first.items() & stills("other", seed=1).items()


def test_either_kind_of_run_is_replaced_but_no_other_file(tmp_path):
    tiny(tmp_path)
    synth(tmp_path, people=1, actions=["empty"], fps=1, width=16, height=16)
    tiny(tmp_path, people=1, takes=1)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"p01-01", "labels.csv", "synth.json", ".veilcam-manifest-synth"}
    (tmp_path / "p01-01/000005.png").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds other files, such as p01-01/000005"):
        tiny(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"people": 0}, "people is 0"),
        ({"seconds": 0.1}, "two frames"),
        ({"seconds": 86_400}, "3456000 stills is over the limit"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        tiny(tmp_path / "eyes", **changes)
    assert not list(tmp_path.iterdir())
