import json
import shutil
from pathlib import Path

import pytest

import veilcam
from veilcam.formats import LiveSettings

STORED = Path(__file__).parents[1] / "stored"


def test_alerts_that_a_release_could_not_deliver_arrive(tmp_path, hook, fall, filmed, video):
    shutil.copytree(STORED / "watch-state", tmp_path / "state")
    empty_room = video(filmed([fall[0]] * 8))
    (tmp_path / "home.toml").write_text(
        f'state = "state"\nkeep_days = 36500\n[[camera]]\nname = "hall"\nsource = "{empty_room}"\n'
        f'[[webhook]]\nurl = "{hook.url}"\n'
    )
    assert not [
        event for event in veilcam.run_watch(tmp_path / "home.toml") if event.label == "fall"
    ]
    [stored] = [body for body in hook.of("start") if body["label"] == "fall"]
    assert (stored["camera"], stored["at"][:10]) == ("hall", "2026-12-30")
    assert stored["score"] == pytest.approx(1, abs=0.15)


def test_the_released_starter_still_catches_a_fall(cli, covered_fall):
    status, out, err = cli("watch", covered_fall, "--model", STORED / "starter", "--json")
    events = [json.loads(line) for line in out.splitlines()]
    assert (status, [event["label"] for event in events]) == (0, ["presence", "fall"])
    assert 2 < events[1]["time"] < 3.7 and "raises no person-down" in err


def test_the_released_starter_keeps_its_scores():
    assert "urfall, odd" in [
        scores.data for scores in LiveSettings.load(STORED / "starter/watch.json").measured
    ]


def test_a_released_export_scores_as_its_model_does_when_exported_now(covered_fall):
    def scores(model):
        found = veilcam.run_watch(covered_fall, model=STORED / model, scores=True)
        return [item.scores for item in found if item.type == "scores"]

    released = scores("export")
    assert len(released) == 3
    assert released == [pytest.approx(window, abs=1e-3) for window in scores("mspnet-small")]
