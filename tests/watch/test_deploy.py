"""Export, calibration, scoring and training for `watch`."""

import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import veilcam
from veilcam.data import load_dataset
from veilcam.deploy._calibrate import fitted, quietest_needed
from veilcam.deploy._export import live_settings
from veilcam.deploy._fit import probabilities_over_time
from veilcam.deploy._labelled_clips import SHAPE, LabelledClip
from veilcam.formats import LiveSettings, Rule, Signal
from veilcam.media import sharpness, windows
from veilcam.optics import create_optic
from veilcam.synth.episodes import STATES, draw_episode
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.footage import Footage
from veilcam.watch import STARTER, Camera, CameraSettings, LiveModel

SINGLE_PIXEL = "single-pixel:patterns=200,basis=hadamard,size=32"


def table(folder, *rows):
    lines = ["path,label,start,end", *(",".join(map(str, row)) for row in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def streamed(folder, clip):
    camera = Camera(CameraSettings(source=str(clip)), LiveModel(folder), None)
    seen = map(camera.observe, camera.source.frames(threading.Event()))
    return np.array([one.probabilities for one in seen if one.probabilities is not None])


def test_streaming_on_onnx_gives_what_training_saw(covered_fall, tmp_path):
    [row] = load_dataset(table(tmp_path, (covered_fall, "fall", "", ""))).rows
    clip = Footage(row, create_optic("captured"), SHAPE, 0).input
    expected = probabilities_over_time(ActionModel.load(STARTER), LabelledClip(clip, None))
    assert np.ptp(expected, axis=0).max() > 0.8
    np.testing.assert_allclose(streamed(STARTER, covered_fall), expected, atol=0.02)


@pytest.mark.parametrize("kind", [pytest.param("mspnet", marks=pytest.mark.slow), "tsm"])
def test_models_on_a_backbone_export_too(kind, scenes, tiny_backbone, tmp_path):
    options = {
        "mspnet": {"backbone": tiny_backbone("siglip"), "align": True},
        "tsm": {
            "backbone": "test_resnet",
            "pretrained": False,
            "resolution": 32,
            "without": ["ifns"],
        },
    }[kind]
    folder, out = tmp_path / "model", tmp_path / "live"
    veilcam.train(
        scenes, "film:layers=10", out=folder, model=kind, measure=False, steps=1, **options
    )
    settings = veilcam.export_model(folder, out=out)
    assert settings.events["fall"].rule.alarm and not settings.events["walk"].rule.alarm
    assert str(Path(veilcam.__file__).parent).encode() not in (out / "model.onnx").read_bytes()
    row = load_dataset(scenes).rows[0]
    events = veilcam.run_watch(row.path, model=out, simulate="film:layers=10", scores=True)
    shares = next(one.scores for one in events if one.type == "scores")
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)


def test_an_export_is_calibrated_on_request_and_replaces_nothing_else(
    cli, trained, scenes, tmp_path
):
    assert cli("export", trained, "--out", trained)[0] == 2
    assert cli("export", trained, "--out", scenes)[0] == 2
    out = tmp_path / "live"
    assert cli("export", trained, "--out", out, "--calibrate", scenes, "--simulate")[0] == 0
    settings = LiveSettings.load(out / "watch.json")
    assert settings.calibration == "18 rows" and settings.events["walk"].slope != 1

    model = ActionModel.load(trained)
    clip = Footage(load_dataset(scenes).rows[0], model.optic, model.architecture, 0).input
    window = next(windows(clip, settings.window_s, 1))
    expected = model.window_scores(clip)[0]
    np.testing.assert_allclose(LiveModel(out).probabilities(window), expected, atol=1e-3)


def test_raw_readings_on_standard_input_give_what_the_model_gives(scenes, watching, tmp_path):
    dark = np.linspace(5, 9, 200)
    np.save(tmp_path / "dark.npy", dark[None])
    spec, folder, out = (
        f"{SINGLE_PIXEL},dark={tmp_path / 'dark.npy'}",
        tmp_path / "m",
        tmp_path / "e",
    )
    veilcam.train(scenes, spec, out=folder, measure=False, steps=30)
    settings, row = veilcam.export_model(folder, out=out), load_dataset(scenes).rows[0]
    model = ActionModel.load(folder)
    footage = Footage(row, model.optic, model.architecture, 0)
    lines = [" ".join(map(str, [time, *(values + dark)])) for time, values in footage.record()]
    watch = watching("-", "--model", out, "--scores", "--port", 0, stdin=subprocess.PIPE, text=True)
    watch.process.communicate("\n".join(["time,values", *lines[:3], "1 2 nan", *lines[3:]]))
    assert watch.process.returncode == 0 and "frame 5 of standard input" in watch.said

    first = next(one for one in watch.events if one["type"] == "scores")
    so_far = [frame for frame in footage.input if frame.time < first["time"] + 1e-3]
    expected = dict(zip(settings.labels, model.window_scores(so_far)[0], strict=True))
    assert first["scores"] == pytest.approx(expected, abs=0.02)

    again = watching("-", "--model", out, "--scores", "--port", 0, stdin=subprocess.PIPE, text=True)
    again.process.communicate("\n".join(lines * 2))  # as if the device had started again
    times = [one["time"] for one in again.events if one["type"] == "scores"]
    assert times == sorted(times) and times[-1] > float(lines[-1].split()[0])

    wrong = watching("-", "--model", out, "--port", 0, stdin=subprocess.PIPE, text=True)
    wrong.process.communicate("1 2 3\n" * 9)
    assert wrong.process.returncode == 2 and "not 200 finite numbers" in wrong.said


def test_calibration_finds_a_planted_slope_and_offset():
    random = np.random.default_rng(0)
    odds = random.normal(0, 3, 20_000)
    there = random.random(len(odds)) < expit(0.5 * odds - 1)
    shares = np.column_stack([expit(odds), expit(-odds)])
    signal = fitted(Signal(labels=["a"]), ["a", "b"], shares, there)
    assert (signal.slope, signal.offset) == pytest.approx((0.5, -1), abs=0.05)


def test_the_threshold_is_the_lowest_that_is_quiet_enough():
    ordinary = [(np.arange(3), np.full(3, peak)) for peak in (0.1, 0.62, 0.72, 0.92)]
    assert quietest_needed(Rule(), ordinary, 0.25).threshold == 0.75
    assert quietest_needed(Rule(), ordinary, 0).threshold == 0.93


def test_the_starter_is_made_by_its_command(cli, covered_fall, tmp_path):
    out = tmp_path / "starter"
    assert cli("starter", "--out", out, "--episodes", 6, "--steps", 2, "--seed", 1)[0] == 0
    made, shipped = (LiveSettings.load(folder / "watch.json") for folder in (out, STARTER))
    fitted_or_measured = {
        "events",
        "calibration",
        "checksums",
        "measured",
        "leakage",
        "leakage_data",
        "seed",
        "sensor",  # the shipped one was made before this was recorded
        "sharpest",
        "version",
    }
    assert made.sharpest == pytest.approx(shipped.sharpest, abs=0.005)
    assert made.model_dump(exclude=fitted_or_measured) == shipped.model_dump(
        exclude=fitted_or_measured
    )
    assert streamed(out, covered_fall).shape[1] == len(STATES)


@pytest.mark.parametrize("number", range(8))
def test_only_episodes_with_an_alarm_demand_one(number):
    episode = draw_episode(3, number)
    right = episode.truth(7.5, 2.15)
    assert right.any(1).all()
    assert right[:, STATES.index("fall")].any() == (episode.kind == "fall")
    assert right[:, STATES.index("fight")].any() == (episode.kind in ("fight", "assault"))


def test_a_captured_model_takes_its_limit_on_sharpness_from_its_footage(
    fall, filmed, video, tmp_path
):
    covered = filmed(fall)
    rows = [(video(covered[start:]), label, "", "") for start, label in enumerate("aabb")]
    veilcam.train(table(tmp_path, *rows), "captured", out=tmp_path / "m", measure=False, steps=1)
    limit = live_settings(ActionModel.load(tmp_path / "m"), {}).sharpness_limit
    assert 1.4 * sharpness(*covered[:2]) < limit < 0.56 < sharpness(*fall[:2])
