"""Six summary numbers trip the control where brightness gives the answer away, and only there."""

import numpy as np
import pytest
from PIL import Image

import veilcam


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.parametrize("planted", [False, True])
def test_brightness_that_follows_the_answer(planted, backbones, tmp_path):
    lines = ["path,split,abnormal"]
    for number in range(16):
        abnormal = number % 2
        level = 60 + planted * 100 * abnormal + number // 2
        Image.fromarray(np.full((32, 32), level, np.uint8)).save(tmp_path / f"{number}.png")
        lines.append(f"{number}.png,{'train' if number < 12 else 'test'},{abnormal}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    options = {"backbone": str(backbones["smolvlm"]), "size": 64, "steps": 1, "pretrained": False}
    results = veilcam.run_study(tmp_path, "clean", out=tmp_path / "out", task="describe", **options)
    utility = results.settings[0].utility
    assert utility.static_control == (1 if planted else 0.5)
    assert utility.still_gives_label_away is planted
    assert ("give the answer away" in " ".join(results.warnings)) is planted
