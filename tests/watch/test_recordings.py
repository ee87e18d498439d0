"""The starter model on rendered footage, through simulated film."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.formats import LiveSettings
from veilcam.media import Frame, write_frames
from veilcam.watch import STARTER


def told(source, **options):
    return [f"{event.label} {event.type}" for event in veilcam.run_watch(source, **options)]


def test_the_starter_is_small_and_carries_its_figures():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) <= 5_000_000
    settings = LiveSettings.load(STARTER / "watch.json")
    assert set(settings.events) == {"fall", "fight", "presence"}
    assert settings.down.enabled and not settings.events["fight"].rule.enabled
    assert settings.figures and settings.leakage["scores"]["subject"].interval


def test_a_fall_is_a_json_line_soon_after_the_landing(cli, fall, video, tmp_path):
    status, out, _ = cli("watch", video(fall), "--simulate", "film:layers=10", "--json")
    [alarm] = [one for one in map(json.loads, out.splitlines()) if one["label"] == "fall"]
    assert (status, alarm["type"], alarm["kind"]) == (0, "start", "alarm")
    assert 2 < alarm["time"] < 3.7 and 0.5 <= alarm["score"] <= 1
    assert not (tmp_path / "state").exists()


def test_torch_is_not_imported(covered_fall):
    command = [sys.executable, "-X", "importtime", "-m", "veilcam", "watch", covered_fall]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "fall\tstart" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported and "torch" not in imported


def test_the_install_for_watch_alone_raises_alarms(covered_fall, trained, watching, hook):
    python = os.environ.get("VEILCAM_WATCH_PYTHON") or pytest.skip("it is not installed")
    python = str(Path(python).absolute())
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 1
    alone = watching(covered_fall, "--webhook", hook.url, python=python)
    assert alone.process.wait() == 0
    assert alone.raised("fall")[0]["id"] in [body["id"] for body in hook.of("start")]
    for option in (("--simulate", "film"), ("--model", trained)):
        refused = watching(covered_fall, *option, python=python)
        assert refused.process.wait() == 2 and "takes torch" in refused.said


@pytest.mark.parametrize("minutes", [1.5, pytest.param(10, marks=pytest.mark.slow)])
def test_minutes_of_lying_still_end_nothing(minutes, fall_to_the_floor, filmed, video):
    pictures = filmed(fall_to_the_floor + [fall_to_the_floor[-1]] * 75)
    drawn = np.random.default_rng(0).integers(40, size=round(450 * minutes))
    lying = [pictures[-1 - index] for index in drawn]
    events = list(veilcam.run_watch(video(pictures + lying), no_movement_minutes=minutes / 2))
    assert [event.type for event in events] == ["start"] * 4
    assert [event.label for event in events] == ["presence", "fall", "person-down", "no-movement"]
    assert [event.time for event in events[2:]] == pytest.approx([34, 6 + 30 * minutes], abs=3)


@pytest.mark.parametrize("model", ["starter", "trained"])
def test_changes_of_light_raise_nothing(fall, video, model, request):
    room = fall[0]
    lamp = (room * np.linspace(0.3, 1, 128, dtype=np.float32)[:, None]).clip(0, 1)
    infrared = np.repeat(room[..., :1] ** 0.7, 3, 2)
    looks = [room, 0.4 * room, room, lamp, room, infrared, room, 0.85 * room]
    clip = video([look for look in looks for _ in range(27)])
    folder = None if model == "starter" else request.getfixturevalue(model)
    events = list(veilcam.run_watch(clip, model=folder, simulate="film:layers=10"))
    # A model without a label for nothing gives some label throughout; none may follow a change.
    assert [event for event in events if event.kind != "activity" and event.time > 3.5] == []
    assert model == "trained" or not events


def test_a_zone_hides_only_the_falls_in_it(covered_fall):
    elsewhere, floor = [(0, 0, 1, 0.5), (0, 0, 0.3, 1), (0.8, 0, 1, 1)], (0.3, 0.5, 0.8, 1)
    assert told(covered_fall, ignore=elsewhere) == ["presence start", "fall start"]
    assert told(covered_fall, ignore=[floor]) == ["presence start"]


def test_without_film_nothing_is_analysed_until_it_is_back(fall, filmed, video):
    covered = filmed([fall[0]] * 30 + fall)
    dark = [np.zeros_like(fall[0])] * 25
    events = list(veilcam.run_watch(video(covered[:20] + fall + dark + covered)))
    assert [(event.label, event.type) for event in events] == [
        ("film-removed", "start"),
        ("film-removed", "end"),
        ("presence", "start"),
        ("fall", "start"),
    ]
    assert events[0].time < 20 / 7.5 + 1.5
    assert events[1].time > (20 + len(fall) + 25) / 7.5


def test_a_reference_from_set_up_catches_thinner_film(cli, fall, filmed, video):
    thick, thin = (video(filmed(fall, f"film:layers={layers}")) for layers in (20, 5))
    assert "film-removed start" not in told(thin, name="hall")
    assert cli("watch", thick, "--set-up", "--name", "hall")[0] == 0
    assert "film-removed start" not in told(thick, name="hall")
    assert told(thin, name="hall") == ["film-removed start"]
    status, _, err = cli("watch", video(fall), "--set-up", "--name", "hall")
    assert status == 2 and "Add film" in err


def test_a_noisy_sensor_is_not_taken_for_a_sharp_picture(fall, filmed, video):
    noisy = filmed([0.3 * fall[0]] * 48, "film:layers=10,electrons=60")
    assert told(video(noisy)) == ["noisy start"]


@pytest.mark.parametrize("fault", ["dark", "blocked", "frozen"])
def test_a_camera_that_cannot_see_says_so_and_says_when_it_can(fall, filmed, tmp_path, fault):
    good = filmed([fall[0]] * 25)
    noise = np.random.default_rng(0).normal(0, 0.002, (100, 96, 128, 3))
    bad = {"dark": np.abs(noise), "blocked": 0.4 + noise, "frozen": [good[-1]] * 100}[fault]
    pictures = np.concatenate([good, bad, good]).astype(np.float32)
    np.save(tmp_path / "clip.npy", pictures[:, ::2, ::2].repeat(4, 0))  # at 30 frames a second
    assert told(tmp_path / "clip.npy") == [f"{fault} start", f"{fault} end"]


def test_a_camera_too_slow_to_analyse_says_so(fall, filmed, tmp_path):
    pictures = filmed([fall[0]] * 8)
    write_frames(tmp_path / "slow.mp4", map(Frame, range(8), pictures), fps=1)
    assert told(tmp_path / "slow.mp4") == ["slow start"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_alerts_go_out_though_nothing_can_be_printed(covered_fall, hook):
    command = [sys.executable, "-m", "veilcam", "watch", covered_fall, "--webhook", hook.url]
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(command, stdout=full).returncode
    assert [body["label"] for body in hook.of("start")] == ["presence", "fall"]


def test_scores_leave_only_on_request_and_come_with_their_leakage(cli, covered_fall, hook):
    _, out, err = cli("watch", covered_fall, "--json", "--webhook", hook.url)
    assert "scores" not in out + err and not hook.of("scores")
    _, out, err = cli("watch", covered_fall, "--json", "--scores", "--webhook", hook.url)
    leak = LiveSettings.load(STARTER / "watch.json").leakage["scores"]["subject"]
    assert f"named people {leak.value:.0%}" in err
    lines = [line for line in map(json.loads, out.splitlines()) if line["type"] == "scores"]
    assert set(lines[0]["scores"]) == {"fall", "person-down", "presence"}
    assert hook.of("scores")


def test_the_card_tells_the_truth_about_real_falls(real_data):
    """`score` decodes and films the clips in its own way, so it checks the benchmark's figures."""
    found = veilcam.score_model(real_data / "urfall", simulate="film:layers=10").events["fall"]
    figures = LiveSettings.load(STARTER / "watch.json").figures
    claimed = figures["development; falls; Good light, urfall alone"]
    (caught, falls, *_), (alarmed, daily, *_) = (
        claimed["Falls caught"],
        claimed["Daily clips alarmed"],
    )
    assert (found.events, found.other_rows) == (falls, daily)
    assert found.chosen.caught == pytest.approx(caught, abs=2)
    assert found.chosen.rows_alarmed == pytest.approx(alarmed, abs=1)
