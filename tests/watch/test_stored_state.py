import shutil
from pathlib import Path

import pytest

import veilcam

STORED = Path(__file__).parents[1] / "stored" / "watch-state"


def test_alerts_that_a_release_could_not_deliver_arrive(tmp_path, hook, fall, filmed, video):
    shutil.copytree(STORED, tmp_path / "state")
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
