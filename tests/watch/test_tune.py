"""`tune`: its rule on hand-made scores, and whole runs on models whose errors are planted."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import onnx
import pytest
import torch

import veilcam
from veilcam.deploy.starter._train import new_starter, save_with_export, starter_output
from veilcam.deploy.tuning import _features, _last_layers, _reference, _search
from veilcam.deploy.tuning._choice import Reference, Trial, best_threshold, with_new_weights
from veilcam.formats import ClearedAlarm, ClearedAlarms, LiveSettings, Rule, Signal, checksum
from veilcam.media import Frame, write_frames
from veilcam.synth.episodes import STATES
from veilcam.watch import STARTER, CameraSettings, LiveModel

BEFORE = Trial(
    0.7, frozenset("ab"), (), (1, 2, 3), events=2, hours=1, reference=Reference(120, 100, 4)
)


def trial(threshold, false_alarms, caught="ab", rendered=(100, 4), **others):
    changes = {"caught": frozenset(caught), "reference": Reference(120, *rendered), **others}
    return replace(BEFORE, threshold=threshold, false_alarms=false_alarms, **changes)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (trial(0.9, (), caught="a", missed=(9,)), "lose 1 of the true alarms"),
        (trial(0.9, (), caught="ac"), "lose 1 of the true alarms"),
        (trial(0.9, (), rendered=(94, 0)), "lose 6 of the 100 rendered"),
        (trial(0.9, (), rendered=(100, 5)), "more false alarms in the rendered"),
        (trial(0.9, (1,)), "no threshold that was tried"),
    ],
)
def test_the_least_change_that_does_no_harm_is_chosen(other, reason):
    modest = trial(0.8, (1,), rendered=(95, 2))
    best, why = best_threshold(BEFORE, [other, modest, trial(0.75, (1, 2))])
    assert best is modest and reason in why


def test_rendered_falls_that_earlier_runs_lost_are_counted():
    higher = trial(0.8, (), rendered=(99, 0))
    assert [best_threshold(BEFORE, [higher], lost)[0] for lost in (4, 5)] == [higher, BEFORE]


def test_a_lower_threshold_needs_ordinary_life_and_no_new_false_alarm():
    before, lower = replace(BEFORE, missed=(8, 9)), trial(0.6, (1, 2, 3), caught="abcd")
    assert best_threshold(before, [lower])[0] is lower
    assert best_threshold(before, [replace(lower, false_alarms=(1, 2, 3, 4))])[0] is before
    assert "30 minutes" in best_threshold(replace(before, hours=0.1), [lower])[1]


def test_without_falls_to_check_on_no_threshold_rises():
    before = replace(BEFORE, reference=None)
    best, why = best_threshold(before, [replace(before, threshold=0.9, false_alarms=())])
    assert best is before and "5 labelled events" in why


def test_new_weights_must_win_on_footage_that_they_did_not_learn():
    def choose(new, rival=BEFORE):
        return with_new_weights(
            {"fall": BEFORE}, {"fall": rival}, {"fall": [new]}, {3}, {"fall": 0}
        )

    assert choose(trial(0.7, (1,))) == {"fall": trial(0.7, (1,))}
    assert "make 1 errors, where the old ones make 1" in choose(trial(0.7, (3,)))
    assert "make 0 errors, where the old ones make 0" in choose(trial(0.7, ()), trial(0.8, (1,)))
    assert "more errors in all" in choose(trial(0.7, (1, 2)), trial(0.8, (3,)))
    assert "lose 1 of the true alarms" in choose(trial(0.7, (), caught="b"))
    assert "lose 10 of the 100" in choose(trial(0.7, (), rendered=(90, 0)))


def clip(path, levels, *, down=False, sharp=False):
    """A blob crosses a dim slope at 5 frames a second, with each frame's mean at its level."""
    random, (rows, columns) = np.random.default_rng(len(path.name)), np.indices((96, 128))
    frames = []
    for number, level in enumerate(levels):
        along = 20 + 4 * (number % 15)
        y, x = (along, 64) if down else (48, along)
        grey = 0.1 * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 300) + columns / 1500
        grey = grey + 0.2 * sharp * ((rows // 3 + columns // 3) % 2)
        grey = random.normal(grey - grey.mean() + level, 0.003).astype(np.float32)
        frames.append(Frame(number / 5, np.stack([grey] * 3, -1)))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_frames(path, frames, fps=5)
    return path


def scoring(path, score):
    """A clip to which the model `by_brightness` gives this score for a second."""
    return clip(path, [0.3] * 10 + [0.4 + np.log(score / (1 - score)) / 20] * 5)


@pytest.fixture(scope="module")
def by_brightness(tmp_path_factory):
    """An export whose score for a fall is sigmoid(20 * (the frame's mean - 0.4))."""
    folder = tmp_path_factory.mktemp("export")
    graph = """<ir_version: 8, opset_import: ["" : 17]>
    step (float[48,64] frame, float[48,64] empty, float[1] memory)
        => (float[2] probabilities, float[3,12,16] maps, float[1] kept)
    <float middle = {0.4}, float[2] slopes = {0, 20}, int64[3] shape = {3, 12, 16}> {
        mean = ReduceMean <keepdims = 0> (frame)
        above = Sub (mean, middle)
        logits = Mul (above, slopes)
        probabilities = Softmax (logits)
        maps = ConstantOfShape (shape)
        kept = Identity (memory)
    }"""
    onnx.save(onnx.parser.parse_model(graph), folder / "model.onnx")
    live_settings(["ordinary", "fall"], checksum(folder / "model.onnx")).save(folder / "watch.json")
    return folder


def live_settings(labels, network_checksum=""):
    changes = {
        "labels": labels,
        "events": {
            "fall": Signal(labels=["fall"], rule=Rule(threshold=0.7, min_s=0.3, alarm=True))
        },
        "checksums": {"model.onnx": network_checksum},
        "streaming": True,
        "frames": 26,
        "max_fps": 5,
        "min_fps": 3,
        "step_s": 0.2,
        "hop_s": 0.01,
        "sharpest": 0.7,
        "down": None,
        "leaving": None,
    }
    return LiveSettings.load(STARTER / "watch.json").model_copy(update=changes)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Five falls that score 0.89, and a stoop that scores 0.77."""
    folder = tmp_path_factory.mktemp("anns-bedroom")
    for number in range(5):
        scoring(folder / "falls" / f"{'x' * (number + 1)}.mp4", 0.89)
    scoring(folder / "stoop" / "ann.mp4", 0.77)
    return folder


def falls_raised(model, video):
    events = veilcam.run_watch(video, model=model)
    return sum((event.label, event.type) == ("fall", "start") for event in events)


def test_a_false_alarm_is_tuned_away_and_the_falls_stay(cli, by_brightness, clips, tmp_path):
    out, stoop, fall = tmp_path / "tuned", clips / "stoop/ann.mp4", clips / "falls/x.mp4"
    status, said, err = cli("tune", clips, "--model", by_brightness, "--out", out)
    assert status == 0 and "falls: is taught as fall" in err and "stoop: is taught as no" in err
    assert "false alarms 1 0" in " ".join(said.split()) and said.endswith(f"{out}\n")
    assert [falls_raised(model, stoop) for model in (by_brightness, out)] == [1, 0]
    assert falls_raised(out, fall) == 1
    live = LiveSettings.load(out / "watch.json")
    assert live.events["fall"].rule.threshold == 0.794 and not (live.measured or live.figures)
    assert live.tuned[0].events["fall"].after.caught == 5
    assert sorted(file.name for file in out.glob("[!.]*")) == ["model.onnx", "watch.json"]
    for private in ("anns-bedroom", "stoop", "ann.mp4", str(tmp_path)):
        assert not any(private.encode() in file.read_bytes() for file in out.iterdir())
    again = veilcam.tune_model(clips, model=out, out=tmp_path / "again")
    assert [run.changed for run in again.tuned] == ["thresholds", "nothing"]
    (out / "watch.json").write_text((out / "watch.json").read_text() + "\n")
    assert cli("tune", clips, "--model", by_brightness, "--out", out)[0] == 2


def test_it_declines_where_the_false_alarm_outscores_a_fall(cli, by_brightness, clips, tmp_path):
    data, out = shutil.copytree(clips, tmp_path / "clips"), tmp_path / "tuned"
    scoring(data / "falls/weak.mp4", 0.73)
    status, said, _ = cli("tune", data, "--model", by_brightness, "--out", out, "--json")
    report = json.loads(said)
    assert (status, report["changed"]) == (0, "nothing")
    assert "but lose 1 of the true alarms" in report["notes"][0]
    written, given = (LiveSettings.load(folder / "watch.json") for folder in (out, by_brightness))
    assert written.model_copy(update={"tuned": []}) == given
    assert falls_raised(out, data / "falls/weak.mp4") == 1


def monitor(folder, model, source, *alarms, more=""):
    """A settings file, and the state in which it has cleared alarms of (peak, marked, weights)."""
    (folder / "state").mkdir(exist_ok=True)
    common = {"id": "", "label": "fall", "camera": "camera", "at": datetime.now(UTC)}
    cleared = [
        ClearedAlarm(**common, peak=peak, false_alarm=marked, model=checksum(weights))
        for peak, marked, weights in alarms
    ]
    ClearedAlarms(alarms=cleared).save(folder / "state/cleared.json")
    text = f"state = 'state'\n[[camera]]\nsource = '{source}'\nmodel = '{model}'\n{more}"
    (folder / "home.toml").write_text(text)
    return folder / "home.toml"


def test_marked_alarms_raise_the_threshold_but_not_past_one_that_may_be_true(
    by_brightness, clips, tmp_path
):
    own, other = by_brightness / "model.onnx", by_brightness / "watch.json"
    alarms = [(0.81, True, own), (0.86, True, own), (0.85, False, own), (0.99, True, other)]
    stated = "events.fall.threshold = 0.7"
    file = monitor(tmp_path, by_brightness, "unused.mp4", *alarms, more=stated)
    with pytest.warns(UserWarning) as warned:
        [tuning] = veilcam.tune_model(clips, settings=file, out=tmp_path / "tuned").tuned
    fall, said = tuning.events["fall"], " ".join(str(warning.message) for warning in warned)
    assert (fall.before.marked, fall.after.marked, fall.after.threshold) == (2, 1, 0.832)
    assert "silenced 1 of the alarms that were cleared" in tuning.notes[0]
    assert "other weights raised them" in said and "wins over the model's" in said


def test_a_camera_is_watched_for_some_hours_in_its_zones(cli, by_brightness, tmp_path):
    day = clip(tmp_path / "day.mp4", [0.3] * 20 + [0.47] * 5)
    found = []
    for seconds, zones in ((3, ""), (9, ""), (9, "ignore = [[0, 0.1, 1, 0.9]]")):
        file = monitor(tmp_path, by_brightness, day, more=zones)
        _, said, err = cli(
            "tune", file, "--hours", seconds / 3600, "--out", tmp_path / "t", "--json"
        )
        found.append(json.loads(said)["events"]["fall"]["before"]["false_alarms"])
    assert found == [0, 1, 0] and "is taken as ordinary life, free of fall" in err
    assert "has been marked as false" in cli("tune", file, "--out", tmp_path / "t")[2]


def test_footage_that_would_mislead_is_refused(cli, by_brightness, clips, tmp_path):
    sharp = clip(tmp_path / "day/monday.mp4", [0.3] * 15, sharp=True)
    for data, reason in ((sharp.parent, "add --simulate"), (clips / "falls", "speaks of an alarm")):
        status, _, err = cli("tune", data, "--model", by_brightness, "--out", tmp_path / "tuned")
        assert status == 2 and reason in err and not (tmp_path / "tuned").exists()


def test_nothing_in_a_folder_of_falls_is_taken_as_harmless(cli, by_brightness, clips, tmp_path):
    def tune(data, *more):
        return cli("tune", data, "--model", by_brightness, "--out", tmp_path / "tuned", *more)

    falls, other = tmp_path / "falls", tmp_path / "fall-monitor/monday"
    for folder in (falls / "forward", falls / "backward", other):
        scoring(folder / f"{folder.name}.mp4", 0.89)
    for data in (clips / "falls/x.mp4", falls / "forward", falls):
        status, _, err = tune(data)
        assert status == 2 and "speaks of an alarm" in err
    assert tune(falls, "--label", "fall=forward,backward")[0] == tune(other)[0] == 0


def test_calibration_refuses_clear_footage_and_the_starter(cli, trained, scenes, tmp_path):
    for model, reason in ((trained, "looks like clear footage"), (STARTER, "calibrated already")):
        status, _, err = cli("export", model, "--out", tmp_path / "live", "--calibrate", scenes)
        assert status == 2 and reason in err


def test_rendered_falls_show_what_a_higher_threshold_loses(monkeypatch):
    monkeypatch.setattr(_reference, "EPISODES", 3)
    tried = {"fall": [0.05, 0.999_999_9]}
    [found] = _reference.reference_outcomes(
        CameraSettings(source="-"), [(LiveModel(STARTER), tried)]
    )
    low, high = found.values()
    assert low.events == high.events == 3 and low.caught > high.caught == high.false_alarms == 0


def test_a_fall_passed_off_as_ordinary_life_is_not_unlearned(covered_fall, tmp_path, monkeypatch):
    monkeypatch.setattr(_reference, "EPISODES", 1)
    data = shutil.copy(covered_fall, tmp_path / "monday.mp4")
    [tuning] = veilcam.tune_model(data, out=tmp_path / "tuned").tuned
    assert tuning.events["fall"].before.false_alarms == falls_raised(tmp_path / "tuned", data) == 1
    assert (tmp_path / "tuned/weights.safetensors").exists()


def test_fine_tuning_learns_the_room_and_keeps_what_it_rehearses(monkeypatch):
    network = new_starter(0, 1).network.cpu().eval()
    draw = torch.Generator().manual_seed(0)
    size = network.fusion[0].in_features
    rehearsed, fall, stoop = (
        torch.randn(size, generator=draw) + 0.1 * torch.randn(50, 2, size, generator=draw)
        for _ in range(3)
    )
    monkeypatch.setattr(_last_layers, "_rehearsal", lambda *_: rehearsed)
    known = _features.logits_of(network, rehearsed).softmax(1)
    before = {name: value.clone() for name, value in network.state_dict().items()}
    moments = {
        _features.Subject(None, event): _features.Moments(torch.ones(50), features)
        for event, features in (("fall", fall), (None, stoop))
    }
    _last_layers.fine_tune(network, moments, ["fall"], steps=150, episodes=1)
    kept, falls, stoops = (
        _features.logits_of(network, each).softmax(1) for each in (rehearsed, fall, stoop)
    )
    assert falls[:, STATES.index("fall")].min() > 0.8 > 0.05 > stoops[:, STATES.index("fall")].max()
    torch.testing.assert_close(kept, known, atol=0.03, rtol=0)
    changed = [name for name, new in network.state_dict().items() if not new.equal(before[name])]
    assert {name.partition(".")[0] for name in changed} == {"fusion", "classes"}


def mistaken_model(folder, videos):
    """A causal network with random convolutions, taught that the last second of each is a fall."""
    model = new_starter(0, 1)
    network, features = model.network.eval(), []
    for video in videos:
        frames = veilcam.media.read_frames(video, longest_side=64)
        grey = np.stack([pixels.mean(-1) for _, pixels in frames])
        features.append(_features.pooled_features(network, grey, grey[:1], None)[0])
    features = torch.cat(features)
    states = [STATES.index("fall" if number >= 10 else "moving") for number in range(15)]
    targets = torch.tensor(states * len(videos), device=features.device)
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(300):
        optimiser.zero_grad()
        logits = _features.logits_of(network, features)
        torch.nn.functional.cross_entropy(logits, targets).backward()
        optimiser.step()
    save_with_export(model, live_settings(list(STATES)), starter_output(folder, "starter"))
    return folder


@pytest.mark.slow
def test_new_weights_remove_a_false_alarm_that_no_threshold_can(tmp_path, monkeypatch):
    levels = [0.3] * 15
    falls = [clip(tmp_path / f"clips/fall/{'x' * n}.mp4", levels, down=True) for n in range(1, 8)]
    walks = [clip(tmp_path / f"clips/walk/{'x' * n}.mp4", levels) for n in range(1, 6)]
    new_fall, new_walk = (
        each.pop().rename(tmp_path / f"{len(each)}.mp4") for each in (falls, walks)
    )
    model, out = mistaken_model(tmp_path / "model", [falls[0], walks[0]]), tmp_path / "tuned"
    # Such a network knows nothing of rendered people.
    monkeypatch.setattr(_search, "reference_outcomes", lambda _, candidates: [{}] * len(candidates))
    [tuning] = veilcam.tune_model(tmp_path / "clips", model=model, out=out, episodes=1).tuned
    fall = tuning.events["fall"]
    assert (tuning.changed, fall.before.held_out_errors, fall.after.held_out_errors) == (
        "weights",
        2,
        0,
    )
    assert [falls_raised(each, new_walk) for each in (model, out)] == [1, 0]
    assert falls_raised(out, new_fall) == 1
    assert veilcam.predict(out, new_fall)
