"""The still-frame control trips where brightness gives the answer away, and only there."""

import numpy as np
import pandas as pd
import pytest

import veilcam
from veilcam.audit import ATTACKERS

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]


@pytest.fixture(autouse=True)
def few_attackers(monkeypatch):
    attackers = {name: ATTACKERS[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: attackers)


def study(folder, footage, columns, **options):
    for number, frames in enumerate(footage):
        np.save(folder / f"{number}.npy", frames.astype(np.float32))
    paths = [f"{number}.npy" for number in range(len(footage))]
    pd.DataFrame({"path": paths, **columns}).to_csv(folder / "labels.csv", index=False)
    options |= {"steps": 2, "folds": 2, "pretrained": False, "workers": 1}
    results = veilcam.run_study(folder / "labels.csv", "captured", out=folder / "out", **options)
    return results.settings[0].utility, " ".join(results.warnings)


@pytest.mark.parametrize("planted", [False, True])
def test_a_room_for_each_action(planted, tmp_path, no_audit):
    action = np.arange(16) % 2
    clips = np.full((16, 5, 12, 16, 3), 0.3)
    clips += planted * 0.3 * action.reshape(-1, 1, 1, 1, 1)
    for frame in range(1, 5):  # the movement, which starts after the first frame
        clips[action == 0, frame, 2 * frame] = clips[action == 1, frame, :, 2 * frame] = 1
    columns = {"label": np.array(["sit", "walk"])[action], "subject": np.arange(16) // 4}
    utility, warnings = study(tmp_path, clips, columns)
    assert utility.static_control == pytest.approx(1 if planted else 0.5)
    assert utility.still_gives_label_away is planted
    assert ("A still frame gives the label away" in warnings) is planted


@pytest.mark.parametrize("planted", [False, True])
def test_brightness_that_follows_the_gaze(planted, tmp_path, no_audit):
    side = np.arange(120) % 2
    images = 0.3 + 0.05 * np.random.default_rng(0).random((120, 1, 16, 16, 3))
    images += planted * 0.3 * side.reshape(-1, 1, 1, 1, 1)
    columns = {"yaw": 20 * side - 10, "pitch": 0, "subject": np.arange(120) // 30}
    utility, warnings = study(tmp_path, images, columns, task="gaze")
    assert utility.baseline == pytest.approx(10, abs=0.1)
    assert utility.static_control == pytest.approx(0 if planted else 10, abs=2)
    assert utility.still_gives_label_away is planted
    assert ("Six summary numbers give the gaze away" in warnings) is planted
