"""Export and calibration for `watch`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import veilcam
from veilcam.data import load_dataset
from veilcam.deploy._calibrate import fitted
from veilcam.deploy._export import live_settings
from veilcam.formats import LiveSettings, Signal
from veilcam.media import sharpness, windows
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.footage import Footage
from veilcam.watch import LiveModel

SINGLE_PIXEL = "single-pixel:patterns=200,basis=hadamard,size=32"


def table(folder, *rows):
    lines = ["path,label,start,end", *(",".join(map(str, row)) for row in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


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


def test_a_captured_model_takes_its_limit_on_sharpness_from_its_footage(
    fall, filmed, video, tmp_path
):
    covered = filmed(fall)
    rows = [(video(covered[start:]), label, "", "") for start, label in enumerate("aabb")]
    veilcam.train(table(tmp_path, *rows), "captured", out=tmp_path / "m", measure=False, steps=1)
    limit = live_settings(ActionModel.load(tmp_path / "m"), {}).sharpness_limit
    assert 1.4 * sharpness(*covered[:2]) < limit < 0.56 < sharpness(*fall[:2])
